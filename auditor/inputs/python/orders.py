"""Find the import orders that can differ from each other, without trying them all.

Each module is simulated alone. Two modules that cannot affect each other can be swapped wherever they are adjacent,
so it is enough to try one order for each way of arranging the pairs that can.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

from auditor.elf.file import ElfFile
from auditor.elf.symbols import STB_GLOBAL
from auditor.facts.analysis import Analysis
from auditor.inputs.python.trials import Trial
from auditor.loader.binding import References
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.loader.scope import Scope
from auditor.model.scenario import Load, SetVariable
from auditor.runtimes.opening import openings
from auditor.text.globs import words

Pair = tuple[str, str]


class Footprint:
    """What one import is certain to leave in a process."""

    def __init__(self, analysis: Analysis) -> None:
        process, steps, recogniser = analysis.process, analysis.scenario.steps, analysis.recogniser
        self._process = process
        self._runtimes = {(each.kind, each.main.file) for each in analysis.inventory.runtimes if each.main.certain}
        self._shared_state = {
            name for each in analysis.catalog.families for part in each.shared_state for name in part.symbols
        }
        self._judged = cache(self._judged_references)
        self._recogniser = recogniser
        self._variables = {step.name for step in steps if isinstance(step, SetVariable)}
        self._loaded = {each.file: each for each in process.objects if each.groups[0].load and each.certain}
        self._globals = [mapped.file for mapped, group in process.global_scope.items() if group.load]
        self._openings = {file: found for file, each in self._loaded.items() if (found := openings(recogniser, each))}
        called = {step.path for step in steps if isinstance(step, Load) and step.first_use == "now"}
        first_loads = (self._loaded[file].groups[0].load for file in self._openings)
        self._undecided = any(load and load.path not in called for load in first_loads)
        """Whether a runtime that opens more files may be first called only after other imports."""

    def overlaps(self, later: "Footprint") -> bool:
        """Whether both set one variable, or load files of one name, differently, so that their order decides."""
        named, own = self._process.map.named, self._loaded
        names = ((name, file) for file, mapped in later._loaded.items() for name in (mapped.name, file.soname) if name)
        return (
            any(self._process.env[name] != later._process.env[name] for name in self._variables & later._variables)
            or any((taken := named(name)) and taken.file is not file for name, file in names)
            or any(named(failure.name) for failure in later._process.map.failures)
            or any(self._judged(own[file]) != later._judged(later._loaded[file]) for file in own.keys() & later._loaded)
        )

    def _judged_references(self, mapped: Mapped) -> set[object]:
        """The strong references that are unmet, are met by a runtime or by a global file, or share state.

        Which copy of an inline C++ function a file gets also depends on the order, and harms nothing.
        """
        links = mapped.bindings
        rows: list[tuple[ElfFile | None, References]] = [(None, links.unmet)]
        for provider, references in links.providers.items():
            is_intruder = provider in self._globals and self._process.by_file[provider] not in mapped.closure()
            judged = [references] if is_intruder else self._recogniser.runtime_calls(references).values()
            rows += [(provider, each) for each in judged]
        for name in self._shared_state:
            shared = mapped.file.symbols.references_to(name)
            rows += [(links.provider_of(each, mapped.file), frozenset([each])) for each in shared]
        strong = {(provider, each) for provider, row in rows for each in row if each.symbol.binding == STB_GLOBAL}
        return {*strong, *(opened.file for opened in mapped.opens if mapped.file in self._openings)}

    def adds_up_with(self, other: "Footprint") -> bool:
        """Whether, in either order, the two bring runtimes that compete, or both take static TLS."""
        ours, theirs = self._runtimes - other._runtimes, other._runtimes - self._runtimes
        kinds = {kind for kind, _ in ours} & {kind for kind, _ in theirs}
        return bool(kinds) or (self._takes_static_tls(other) and other._takes_static_tls(self))

    def _takes_static_tls(self, other: "Footprint") -> bool:
        return any(file.dynamic.has_flag("DF_STATIC_TLS") for file in self._loaded.keys() - other._loaded)

    def steers(self, later: "Footprint", even_inline: bool) -> bool:
        """Whether this module changes what a runtime of the later one opens, or takes over references of its files."""
        theirs = (mapped for file, mapped in later._loaded.items() if file not in self._loaded)
        return self._steers_a_runtime(later) or any(
            self._captures(mapped, later._process, even_inline) for mapped in theirs
        )

    def _steers_a_runtime(self, later: "Footprint") -> bool:
        for file, found in later._openings.items():
            if any(opening.variable in self._variables for opening in found):
                return True
            probed = (name for opening in found for choice in opening.choices for name in words(choice.loaded))
            if (
                self._undecided or later._undecided
                if file in self._loaded
                else any(map(self._process.map.named, probed))
            ):
                return True
        return False

    def _captures(self, mapped: Mapped, process: SimulatedProcess, even_inline: bool) -> bool:
        if not self._globals:
            return False
        host, rest = ([each.file for each in files] for files in (process.groups[0].members, process.scope(mapped)))
        after = process.binder.bind(mapped.file, Scope([*host, *self._globals, *rest])).providers
        before = mapped.bindings.providers
        taken = (
            each for file in self._globals for each in after.get(file, frozenset()) - before.get(file, frozenset())
        )
        return any(even_inline or each.symbol.binding == STB_GLOBAL for each in taken)


def footprints_of(trials: Sequence[Trial]) -> dict[str, Footprint]:
    """By module, from trials of one module each."""
    return {trial.order[0]: Footprint(trial.simulations[0].analysis) for trial in trials if trial.simulations}


def interacting(footprints: Mapping[str, Footprint], even_inline: bool) -> list[Pair]:
    """The pairs whose order can matter. Two modules that both steer a third compete for it.

    A captured inline function counts only with ``even_inline``, since only a real run can show that it does harm.
    """
    steered = _steered(footprints, even_inline)
    return [
        (one, other)
        for one, other in combinations(footprints, 2)
        if _affect_each_other(footprints, steered, one, other) or steered[one] & steered[other]
    ]


def may_conflict(footprints: Mapping[str, Footprint], is_real: bool) -> Iterator[Pair]:
    """The orders of two modules that can have a finding, in a process of their own, which neither has alone.

    Where reading shows that two only add up, one order stands for both.
    """
    steered = _steered(footprints, is_real)
    for pair in combinations(footprints, 2):
        if _affect_each_other(footprints, steered, *pair):
            yield from (pair, pair[::-1])
        elif footprints[pair[0]].adds_up_with(footprints[pair[1]]):
            yield from (pair, pair[::-1]) if is_real else [pair]


def _steered(footprints: Mapping[str, Footprint], even_inline: bool) -> dict[str, set[str]]:
    return {
        name: {other for other in footprints if other != name and footprint.steers(footprints[other], even_inline)}
        for name, footprint in footprints.items()
    }


def _affect_each_other(footprints: Mapping[str, Footprint], steered: Mapping[str, set[str]], *pair: str) -> bool:
    orders = pair, pair[::-1]
    return any(second in steered[first] or footprints[first].overlaps(footprints[second]) for first, second in orders)


def distinct_orders(modules: Sequence[str], pairs: Sequence[Pair]) -> Iterator[tuple[str, ...]]:
    """One order for each consistent way round of ``pairs``. The first is the order given."""
    pending: list[frozenset[Pair]] = [frozenset()]
    while pending:
        before = pending.pop()
        if pair := next((pair for pair in pairs if pair not in before and pair[::-1] not in before), None):
            pending += [_with(before, *pair[::-1]), _with(before, *pair)]
        else:
            yield _sorted(modules, before)


def _with(before: frozenset[Pair], first: str, second: str) -> frozenset[Pair]:
    """Add a pair to a before-and-after relation, with all the pairs that follow from it."""
    earlier = {first, *(one for one, other in before if other == first)}
    later = {second, *(other for one, other in before if one == second)}
    return before | {(one, other) for one in earlier for other in later}


def _sorted(modules: Sequence[str], before: frozenset[Pair]) -> tuple[str, ...]:
    order, rest = [], list(modules)
    while rest:
        order.append(next(name for name in rest if not any((other, name) in before for other in rest)))
        rest.remove(order[-1])
    return tuple(order)
