"""The analysis of one simulated process, which all facts are drawn from."""

import os
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from auditor.facts.moves import Move, find_moves, python_package_of
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.model.scenario import Scenario
from auditor.runtimes.budget import Budget
from auditor.runtimes.builds import Definitions
from auditor.runtimes.calls import Inventory
from auditor.runtimes.cores import Cores, read_cores
from auditor.runtimes.opening import choosing_variable, openings
from auditor.runtimes.recognition import Recogniser
from auditor.runtimes.startup import Startup
from auditor.runtimes.threads import Threads
from auditor.text.printable import decoded

if TYPE_CHECKING:
    from auditor.facts.base import Fact

F = TypeVar("F", bound="Fact")


class Analysis:
    """A simulated process, with what the user has declared about it."""

    def __init__(self, scenario: Scenario, process: SimulatedProcess, recogniser: Recogniser) -> None:
        self.scenario = scenario
        self.process = process
        self.recogniser = recogniser
        self.catalog = recogniser.catalog
        self.inventory = Inventory(process, recogniser)
        self.startup = Startup(scenario, process)
        self.threads = Threads(self.inventory, self.startup)
        self._facts: dict[type, list[Any]] = {}
        self.kinds_nearby: frozenset[str] = frozenset()
        """The kinds of runtime that the other processes of its folder or package hold."""

    def among(self, kinds_nearby: frozenset[str]) -> Self:
        """The same process, as one of several that are audited together."""
        analysis = copy(self)
        analysis.kinds_nearby, analysis._facts = kinds_nearby, {}
        return analysis

    def facts(self, kind: "type[F]") -> list[F]:
        """The process's facts of one kind, found once."""
        if kind not in self._facts:
            self._facts[kind] = list(kind.find(self))
        return self._facts[kind]

    @property
    def is_library_alone(self) -> bool:
        return not self.scenario.steps and not self.process.main.file.is_program

    @property
    def has_known_host(self) -> bool:
        return self.scenario.program is not None and self.process.main.file.is_program

    @property
    def settings(self) -> tuple[str, ...]:
        return tuple(f"{name}={value.strip().lower()}" for name, value in self.process.env.items())

    @cached_property
    def budget(self) -> Budget | None:
        if not self.scenario.workers:
            return None
        cores = Cores.exactly(self.scenario.cores) if self.scenario.cores else read_cores()
        return Budget(workers=self.scenario.workers, cores=cores.usable, demands=self.threads.demands(cores))

    @cached_property
    def is_part_alone(self) -> bool:
        """Whether it is one layer of a runtime, which only works beside the others that its users will link."""
        identities = self.recogniser.identities(self.process.main.file).values()
        return self.is_library_alone and any(identity.part.part for identity in identities)

    @cached_property
    def intruders(self) -> dict[Mapped, Mapped]:
        """The files in the global scope that the program did not ask for, each with the root that put it there."""
        process = self.process
        preloads = [mapped for mapped in process.objects if mapped.found_via == "preload"]
        expected = set(process.main.closure()) if preloads and process.main in process.global_scope else set()
        preloaded = {
            member: root for root in preloads for member in root.closure() if member is root or member not in expected
        }
        return {member: group.root for member, group in process.global_scope.items() if group.load} | preloaded

    @cached_property
    def moves(self) -> list[Move]:
        return list(find_moves(self.process))

    @cached_property
    def reachable(self) -> set[Mapped]:
        """The files whose code can be called: each target, host and load, and those that their references bind to."""
        reached = [group.root for group in self.process.groups]
        seen = set(reached)
        for mapped in reached:
            new = {self.process.by_file[file] for file in mapped.bindings.providers} - seen
            seen |= new
            reached += new
        return seen

    @cached_property
    def last_load_of_failed_run(self) -> set[Mapped]:
        """If a recorded run failed, the files of its last load or, in Python, of the last package that it loaded."""
        if self.scenario.observed.status in (None, 0):
            return set()
        groups = self.process.groups[::-1]
        package = next(filter(None, (python_package_of(group.root) for group in groups)), "")
        last = [group for group in groups if python_package_of(group.root) == package] if package else groups[:1]
        return {mapped for group in last for mapped in group.members if mapped.groups[0] is group}

    def definitions_of(self, move: Move) -> list[Definitions]:
        """What the rightful file and the provider each have under the names that move."""
        return self.recogniser.compare_definitions(move.rightful.file, move.provider.file, move.references)

    def origin_of(self, mapped: Mapped) -> str:
        """What brought a file in, in the user's terms: an import, a Python package, a load, a preload or the target."""
        group = mapped.groups[0]
        if group.load and group.load.label:
            return decoded(group.load.label)
        return _origin_by_file(mapped)

    def origins_apart(self, first: Mapped, second: Mapped) -> tuple[str, str]:
        """What brought in each of two files. If one import did both, they are the packages that it imports in turn."""
        origins = self.origin_of(first), self.origin_of(second)
        return origins if origins[0] != origins[1] else (_origin_by_file(first), _origin_by_file(second))

    def preloadable(self, kind: str) -> str:
        """The path of a runtime that could be preloaded to take the calls of all the others of its kind."""
        runtime = self.inventory.able_to_take_all(kind)
        return self.path(runtime.main) if runtime and not self.package_of(runtime.main) else ""

    def package_of(self, mapped: Mapped) -> str:
        """The name of the package that holds a file, if that is audited without being installed."""
        return self.process.platform.root.package_of(mapped.path)

    def is_self_opened(self, mapped: Mapped) -> bool:
        """Whether a runtime opened the file by itself."""
        opener = mapped.needed_by
        return mapped.found_via == "dlopen" and opener is not None and bool(openings(self.recogniser, opener))

    def chosen_by(self, mapped: Mapped) -> str:
        """The variable that decides on a file, if a runtime opened it by itself."""
        opener = mapped.needed_by
        return (opener and self.is_self_opened(mapped) and choosing_variable(self.recogniser, opener, mapped)) or ""

    def names_apart(self, first: Mapped, second: Mapped) -> tuple[str, str]:
        """The names of two files or, if they have the same one, their paths."""
        describe = self.path if name_of(first) == name_of(second) else name_of
        return describe(first), describe(second)

    def path(self, mapped: Mapped) -> str:
        """A file's real path, as reports show it."""
        return self.process.platform.root.display(mapped.path)

    def traits(self, *files: Mapped) -> "Traits":
        return Traits(self.recogniser, files)


class Traits:
    """The traits that all of some files have. Each is tested only when a rule asks for it."""

    def __init__(self, recogniser: Recogniser, files: tuple[Mapped, ...]) -> None:
        self._recogniser = recogniser
        self._files = files

    def __contains__(self, name: str) -> bool:
        return all(self._recogniser.has_trait(mapped.file, name) for mapped in self._files)

    def __iter__(self) -> Iterator[str]:
        return (trait.name for trait in self._recogniser.catalog.traits if trait.name in self)


def name_of(mapped: Mapped) -> str:
    """What people call a file: the last part of the path that it was opened by."""
    return decoded(mapped.opened_as.rpartition("/")[2])


def _origin_by_file(mapped: Mapped) -> str:
    group = mapped.groups[0]
    root = group.root if group.load else mapped.chain()[0]
    if package := python_package_of(root):
        return f"import {decoded(os.path.basename(package)).partition('.')[0]}"
    return name_of(root)
