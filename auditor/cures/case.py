"""One finding in the process that has it."""

import os
from functools import cached_property

from msgspec.structs import replace

from auditor.engine.owners.lookup import owners_of
from auditor.engine.owners.records import Records
from auditor.engine.simulation import Simulation
from auditor.loader.mapped import Mapped
from auditor.loader.root import Root
from auditor.model import Finding, Owner


class Case:
    def __init__(self, finding: Finding, simulation: Simulation, records: Records) -> None:
        self.finding = finding
        self.simulation = simulation
        self.analysis = simulation.analysis
        self.scenario = simulation.scenario
        self.root: Root = simulation.machine.root
        self.records = records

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

    @cached_property
    def is_python(self) -> bool:
        """Whether imports make its loads, so that its user cannot move them one by one."""
        roots = (group.root for group in self.analysis.process.groups if group.load)
        return self.analysis.has_known_host and any(root.file.is_python_module(root.path) for root in roots)

    def owner_of(self, mapped: Mapped) -> Owner | None:
        path = self.analysis.path(mapped)
        if path in self.finding.objects:
            return next((each for each in self.finding.owners if each.path == path), None)
        return None if self.analysis.package_of(mapped) else owners_of([mapped.path], self.records).get(mapped.path)

    @cached_property
    def owners(self) -> list[Owner]:
        """Those of the files that are broken or gone where the loader looks for a missing name, and of its own."""
        root = self.root
        failures = (each for each in self.analysis.process.map.failures if each.name in self.missing)
        places = (os.path.split(path) for each in failures for path in each.tried)
        paths = dict.fromkeys(f"{root.real(folder)}/{name}" for folder, name in places if root.is_folder(folder))
        found = owners_of((root.real(path) if root.is_file(path) else path for path in paths), self.records)
        lost = [owner if root.is_file(path) else replace(owner, is_changed=True) for path, owner in found.items()]
        return [*lost, *self.finding.owners]

    def is_own_build(self, mapped: Mapped) -> bool:
        """Whether no package manager owns a file, and it is no part of the system."""
        return not self.owner_of(mapped) and not self.analysis.process.platform.is_system(mapped.path)
