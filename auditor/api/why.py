"""Explain one symbol or library."""

from collections.abc import Iterable

from auditor.api.check import Path, names_of, simulate_targets
from auditor.api.collector import collector_paused
from auditor.api.session import Session
from auditor.errors import UsageError
from auditor.explain.libraries import explain_libraries
from auditor.explain.symbols import explain_symbols, symbol_finder
from auditor.model.explanation import Explanation, ProcessAnswer
from auditor.options import checked_text
from auditor.printable import decoded


@collector_paused()
def why(name: str, *targets: Path | Iterable[Path], **options: object) -> Explanation:
    """``name`` is a symbol or a library, and may be a glob. The targets and keywords are those of `audit`."""
    if not (name := checked_text(name)):
        raise UsageError("name the symbol or library to explain")
    work = simulate_targets(Session.of(options), names_of(targets))
    names_in = symbol_finder(name)
    answers = (
        ProcessAnswer(
            target=subject.scenario.name,
            libraries=tuple(explain_libraries(subject, name)),
            symbols=tuple(explain_symbols(subject, names_in)),
        )
        for subject in (simulation.subject for simulation in work.simulations)
    )
    processes = tuple(answer for answer in answers if answer.libraries or answer.symbols)
    if not processes and not work.errors:
        raise UsageError(f"no loaded library is called {name!r}, and none defines or refers to such a symbol")
    return Explanation(name=decoded(name), processes=processes, errors=tuple(work.errors))
