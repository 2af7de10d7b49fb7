"""Find the import orders that can differ from each other, without trying them all.

Each module is simulated alone. Two modules that cannot affect each other can be swapped wherever they are adjacent,
so it is enough to try one order for each way of arranging the pairs that can.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from auditor.globs import words
from auditor.loader.mapped import Mapped
from auditor.loader.process import Process
from auditor.runtimes.opening import openings
from auditor.runtimes.recognition import Recogniser
from auditor.scenario import Load, SetVariable, Step

Pair = tuple[str, str]


class Footprint:
    """What one import leaves in a process."""

    def __init__(self, process: Process, steps: Sequence[Step], recogniser: Recogniser) -> None:
        self._process = process
        self._variables = {step.name for step in steps if isinstance(step, SetVariable)}
        self._loaded = {mapped.file: mapped for mapped in process.objects if mapped.groups[0].load}
        self._globals = [mapped.file for mapped, group in process.global_scope.items() if group.load]
        self._openings = {
            file: found for file, mapped in self._loaded.items() if (found := openings(recogniser, mapped))
        }
        called = {step.path for step in steps if isinstance(step, Load) and step.first_use == "now"}
        groups = (group for file in self._openings for group in self._loaded[file].groups[:1])
        self._undecided = any(group.load and group.load.path not in called for group in groups)
        """Whether a runtime that opens more files may be first called only after other imports."""

    def affects(self, later: "Footprint") -> bool:
        """Whether importing this module first can change what the later one loads, or how that binds."""
        return (
            any(self._process.env[name] != later._process.env[name] for name in self._variables & later._variables)
            or self._takes_a_name(later)
            or self._steers_a_runtime(later)
            or any(self._rebinds(mapped, later._process) for mapped in later._loaded.values())
        )

    def _takes_a_name(self, later: "Footprint") -> bool:
        named = self._process.map.named
        return any(
            (taken := named(mapped.name)) and taken.file is not file for file, mapped in later._loaded.items()
        ) or any(named(failure.name) for failure in later._process.map.failures)

    def _steers_a_runtime(self, later: "Footprint") -> bool:
        for file, found in later._openings.items():
            probed = (name for opening in found for choice in opening.choices for name in words(choice.loaded))
            if (
                any(opening.variable in self._variables for opening in found)
                or (file in self._loaded and (self._undecided or later._undecided))
                or (file in self._loaded and _opened(self._loaded[file]) != _opened(later._loaded[file]))
                or ((file not in self._loaded or self._undecided) and any(map(self._process.map.named, probed)))
            ):
                return True
        return False

    def _rebinds(self, mapped: Mapped, process: Process) -> bool:
        """A file that both load keeps the bindings of the first. Any other meets this module's global files."""
        alone = mapped.links.providers
        if shared := self._loaded.get(mapped.file):
            return shared.links.providers != alone
        if not self._globals:
            return False
        scope = [member.file for member in (*process.groups[0].members, *process.scope(mapped))]
        scope[len(process.groups[0].members) : 0] = self._globals
        after = process.binder.bind(mapped.file, list(dict.fromkeys(scope))).providers
        return any(after.get(file) != alone.get(file) for file in self._globals)


def _opened(mapped: Mapped) -> list[str]:
    return [opened.path for opened in mapped.opens]


def interacting(footprints: Mapping[str, Footprint]) -> list[Pair]:
    """The pairs whose order can matter: one affects the other, or both affect a third and so compete for it."""
    affected = {
        name: {other for other in footprints if other != name and footprint.affects(footprints[other])}
        for name, footprint in footprints.items()
    }
    return [
        (first, second)
        for first, second in combinations(footprints, 2)
        if second in affected[first] or first in affected[second] or affected[first] & affected[second]
    ]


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
    """The relation, which is transitive, with one more pair and all that follows from it."""
    earlier = {first, *(one for one, other in before if other == first)}
    later = {second, *(other for one, other in before if one == second)}
    return before | {(one, other) for one in earlier for other in later}


def _sorted(modules: Sequence[str], before: frozenset[Pair]) -> tuple[str, ...]:
    order, rest = [], list(modules)
    while rest:
        order.append(next(name for name in rest if not any((other, name) in before for other in rest)))
        rest.remove(order[-1])
    return tuple(order)
