"""Explain one symbol or library."""

from collections.abc import Sequence

from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.errors import UsageError
from auditor.explain.libraries import explain_libraries
from auditor.explain.symbols import explain_symbols, symbol_finder
from auditor.inputs.targets import simulate_targets
from auditor.model.explanation import Explanation, ProcessAnswer
from auditor.text.printable import decoded


def explain(
    engine: Engine, name: str, targets: Sequence[str], imports: Sequence[str], python: str | None
) -> Explanation:
    if not name:
        raise UsageError("name the symbol or library to explain")
    batch = _simulate(engine, targets, imports, python)
    names_in = symbol_finder(name)
    answers = (
        ProcessAnswer(
            target=analysis.scenario.name,
            libraries=tuple(explain_libraries(analysis, name)),
            symbols=tuple(explain_symbols(analysis, names_in)),
        )
        for analysis in (simulation.analysis for simulation in batch.simulations)
    )
    processes = tuple(answer for answer in answers if answer.libraries or answer.symbols)
    if not processes and not batch.errors:
        raise UsageError(f"no loaded library is called {name!r}, and none defines or refers to such a symbol")
    return Explanation(name=decoded(name), processes=processes, errors=tuple(batch.errors))


def _simulate(engine: Engine, targets: Sequence[str], imports: Sequence[str], python: str | None) -> Batch:
    if not imports and python is None:
        return simulate_targets(engine.with_jobs(1), targets)  # Workers hand back no bindings.
    from auditor.inputs.python.audit import ImportRequest, simulate_modules

    if targets:
        raise UsageError("imports describe the whole process, so they go with no other target")
    return simulate_modules(engine, ImportRequest(modules=imports, python=python))
