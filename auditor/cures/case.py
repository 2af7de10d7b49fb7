"""One finding in the process that has it."""

import os
from functools import cached_property

from auditor.engine.batch import Simulation
from auditor.loader.mapped import Mapped
from auditor.loader.root import Root
from auditor.model import Finding, Owner


class Case:
    def __init__(self, finding: Finding, simulation: Simulation) -> None:
        self.finding = finding
        self.simulation = simulation
        self.analysis = simulation.analysis
        self.scenario = simulation.analysis.scenario
        self.root: Root = simulation.machine.root

    @cached_property
    def files(self) -> list[Mapped]:
        """The loaded files that it is about, the cause first."""
        loaded = {self.analysis.path(each): each for each in self.analysis.process.objects}
        return [loaded[path] for path in self.finding.objects if path in loaded]

    @cached_property
    def missing(self) -> list[str]:
        """The names that it is about, and that the loader does not find."""
        failures = (each for each in self.analysis.process.map.failures if each.needed_by in (None, *self.files))
        names = (each.name for each in failures if os.path.basename(each.name) in self.finding.message)
        return list(dict.fromkeys(names))

    def owner_of(self, mapped: Mapped) -> Owner | None:
        return next((each for each in self.finding.owners if each.path == self.analysis.path(mapped)), None)

    def is_own_build(self, mapped: Mapped) -> bool:
        """Whether no package manager owns a file, and it is no part of the system."""
        return not self.owner_of(mapped) and not self.analysis.process.platform.is_system(mapped.path)
