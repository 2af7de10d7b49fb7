"""Find the files of an environment that have what a plug-in or library leaves to the program that opens it."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property

from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.elf.symbols import Reference
from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.facts.analysis import Analysis
from auditor.inputs.containers.contents import Binary, by_name
from auditor.inputs.environments.lacks import Lacks
from auditor.loader.scope import KeyIndex, Scope
from auditor.model.scenario import Load, Scenario

_MOST_ROUNDS = 4


class Suppliers:
    """Chooses among the binaries of one environment, which are listed only if some file lacks something."""

    def __init__(self, engine: Engine, list_binaries: Callable[[], list[Binary]]) -> None:
        self._engine = engine
        self._binaries = cache(list_binaries)

    def complete(
        self, simulation: Simulation, binary: Binary, may_come_first: Callable[[Binary], bool], by_symbols: bool
    ) -> Simulation:
        """The process with what it lacks loaded first, as far as that helps.

        A library that is not on the file's search path is taken if it ``may_come_first``. With ``by_symbols``, so is
        whichever file defines the symbols that are left.
        """
        for _ in range(_MOST_ROUNDS):
            analysis = simulation.analysis
            lacks = Lacks.of(analysis)
            if suppliers := list(filter(may_come_first, self._named(lacks, binary))):
                scenario = _after(analysis.scenario, [Load(path=each.member.path) for each in suppliers])
            elif by_symbols and (supplier := self._defining(lacks.references, analysis, binary)):
                scenario = self.under(supplier, analysis.scenario)
            else:
                break
            simulation = self._engine.simulate(scenario)
        return simulation

    def has_library(self, name: str) -> bool:
        return name in self._by_name

    def program_named_in(self, folder: str) -> Binary | None:
        """Programs keep their plug-ins in a folder that has their name, or in one just below that."""
        folders = reversed(folder.split("/")[-2:])
        return next((each for name in folders for each in self._by_name.get(name, ()) if each.file.is_program), None)

    def under(self, supplier: Binary, scenario: Scenario) -> Scenario:
        """The scenario in a process that has the supplier in its global scope."""
        if supplier.file.is_program:
            return replace(_after(scenario, []), program=supplier.member.path)
        return _after(scenario, [Load(path=supplier.member.path, mode="global", lazy=True)])

    def _named(self, lacks: Lacks, binary: Binary) -> list[Binary]:
        """The last that is missed comes first, since the others may need it."""
        loaded = {failure.load.path for failure in lacks.libraries if failure.load}
        found = (self._by_name.get(name, ()) for name in reversed(lacks.library_names))
        nearest = (max(choices, key=lambda each: _nearness(each, binary)) for choices in found if choices)
        return [each for each in nearest if each.member.path not in loaded and not each.file.is_program]

    def _defining(self, references: list[Reference], analysis: Analysis, binary: Binary) -> Binary | None:
        """The file that defines most of the references. A few names in common make no host."""
        process, counts = analysis.process, Counter[Binary]()
        for reference in references:
            holders = self._index.holders(reference.symbol.key)
            counts.update(self._by_file[file] for file in holders if process.binder.satisfies(file, reference))
        architecture = binary.file.header.architecture
        opened_first = {group.root.file for group in process.groups[:2]}
        candidates = [
            each
            for each in counts
            if each.file.header.architecture == architecture
            and each.file not in opened_first
            and not (each.file.is_program and analysis.has_known_host)
        ]
        defined = {reference for reference in references if self._index.holders(reference.symbol.key)}
        if not candidates or 2 * len(defined) < len(references):
            return None
        return max(candidates, key=lambda each: (counts[each], _nearness(each, binary), each.member.path))

    @cached_property
    def _by_name(self) -> dict[str, list[Binary]]:
        return by_name(self._binaries())

    @cached_property
    def _by_file(self) -> dict[ElfFile, Binary]:
        return {binary.file: binary for binary in reversed(self._binaries())}

    @cached_property
    def _index(self) -> KeyIndex:
        index = KeyIndex()
        index.use(Scope(self._by_file))
        return index


def _after(scenario: Scenario, loads: list[Load]) -> Scenario:
    """The scenario with more loads before that of its target, and before any others that were added so."""
    assert scenario.target
    if scenario.program == scenario.target:
        return replace(scenario, program=None, steps=(*loads, Load(path=scenario.target)))
    own = [step for step in scenario.steps[:-1] if not isinstance(step, Load) or step.label]
    added = [step for step in scenario.steps[:-1] if isinstance(step, Load) and not step.label]
    return replace(scenario, steps=(*own, *loads, *added, scenario.steps[-1]))


def _nearness(first: Binary, second: Binary) -> int:
    return len(os.path.commonpath((first.member.path, second.member.path)))
