"""Judge a file of a Python package by how the package uses it, and not only by itself."""

import os
import re
import sys
from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.missing import MissingVersionFact
from auditor.facts.undefined import MissingSymbolFact
from auditor.inputs.containers.base import Member
from auditor.inputs.environments.lacks import Lacks
from auditor.model.scenario import Load, Scenario, Step

if TYPE_CHECKING:
    from auditor.inputs.python.site_packages import PackageImport, SitePackages

_TEST = re.compile(r"(?:^|[/_-])tests?(?:$|[/_-])")

Use = Literal["required", "guarded", "possible", "unknown"]
"""Whether the import of a file's package needs it, carries on without it, may load it, or is not seen to."""


class PythonPackages:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._sites = cache(self._site_packages)
        self._after_import: dict[Hashable, Analysis] = {}

    def site_of(self, member: Member) -> str | None:
        """The folder on ``sys.path`` that a file lies under, if it belongs to a Python package."""
        if site := _site_named_in(member.path):
            return site
        found, folder = None, os.path.dirname(member.path)
        for _ in range(member.key.count("/") + 1):
            if self._engine.machine.root.is_file(f"{folder}/__init__.py"):
                found = os.path.dirname(folder)
            folder = os.path.dirname(folder)
        return found

    def use_of(self, member: Member) -> Use:
        if not (site := self.site_of(member)):
            return "unknown"
        file = self._engine.machine.read(member.path)
        if file.is_program:
            return "unknown"
        if os.path.dirname(member.path) == site and file.is_python_module(member.path):
            return "required"
        package_import = self._sites(site).import_around(member.path)
        if package_import.is_main_library:
            return "required"
        if package_import.optional:
            return "guarded"
        own = package_import.steps[package_import.position : package_import.position + 1]
        return next(("required" if step.certain else "possible" for step in own if isinstance(step, Load)), "unknown")

    def needed_among(self, gone: list[str]) -> set[str]:
        """Those of some deleted files that are modules which their packages cannot do without."""
        sites = filter(None, dict.fromkeys(map(_site_named_in, gone)))
        inside = ((site, [path for path in gone if _site_named_in(path) == site]) for site in sites)
        return {path for site, paths in inside for path in self._sites(site).needed_among(paths)}

    def simulate(self, scenario: Scenario, member: Member) -> Simulation:
        """The file by itself or, if it cannot load that way, as its package would have it."""
        return self.in_package(self._engine.simulate(scenario), scenario, member)

    def in_package(self, alone: Simulation, scenario: Scenario, member: Member) -> Simulation:
        """The same, for a scenario that has been simulated ``alone`` already."""
        if not _cannot_load(alone.analysis) or not (site := self.site_of(member)):
            return alone
        if self._engine.machine.read(member.path).is_program:
            # Packages ship test programs that only ever ran in their build trees, and that no import touches.
            return self._engine.simulate(replace(scenario, certain=False)) if _TEST.search(member.key) else alone
        package_import = self._sites(site).import_around(member.path)
        if package_import.position and self._may_help(package_import, scenario, alone.analysis):
            after_import = self._with_steps(
                scenario, *package_import.steps[: package_import.position], Load(path=member.path)
            )
            if not _cannot_load(after_import.analysis):
                return after_import
            # In an environment the package is there to be imported, so what it supplies is not blamed.
            if (
                scenario.installed_as != "none"
                and Lacks.of(after_import.analysis).size <= Lacks.of(alone.analysis).size
            ):
                alone, scenario = after_import, after_import.scenario
        is_unused = package_import.optional or self._is_spare_standard_module(member.path)
        return self._engine.simulate(replace(scenario, certain=False)) if is_unused else alone

    def _is_spare_standard_module(self, path: str) -> bool:
        """Tools that freeze applications keep copies of Python's own extension modules in a folder of data."""
        folder, name = os.path.dirname(path), os.path.basename(path).partition(".")[0]
        is_standard = name.startswith("_") and name in sys.stdlib_module_names
        return is_standard and not self._engine.machine.root.is_file(f"{folder}/__init__.py")

    def _with_steps(self, scenario: Scenario, *steps: Step) -> Simulation:
        """The process that takes ``steps`` in place of opening the scenario's target."""
        return self._engine.simulate(
            replace(scenario, program=_host_of(scenario), steps=(*scenario.steps[:-1], *steps))
        )

    def _may_help(self, package_import: "PackageImport", scenario: Scenario, alone: Analysis) -> bool:
        """Whether the package's import loads what the file lacks. One simulation answers that for all its files."""
        key = package_import.package, _host_of(scenario), scenario.steps[:-1]
        if key not in self._after_import:
            self._after_import[key] = self._with_steps(scenario, *package_import.steps).analysis
        imported = self._after_import[key].process
        supplied = [bool(imported.map.named(failure.name)) for failure in alone.process.map.failures if failure.fatal]
        return all(supplied) or (scenario.installed_as != "none" and any(supplied))

    def _site_packages(self, folder: str) -> "SitePackages":
        from auditor.inputs.python.site_packages import SitePackages

        return SitePackages(self._engine.machine.root, self._engine.catalog, folder)


def _site_named_in(path: str) -> str | None:
    site, marker, _ = path.rpartition("-packages/")
    return f"{site}-packages" if marker else None


def _host_of(scenario: Scenario) -> str | None:
    return None if scenario.program == scenario.target else scenario.program


def _cannot_load(analysis: Analysis) -> bool:
    """Whether the target's own load fails."""
    process = analysis.process
    last = analysis.scenario.steps[-1] if analysis.scenario.steps else None
    if any(failure.fatal and failure.load is last for failure in process.map.failures):
        return True
    members = {name_of(mapped) for mapped in process.objects if mapped.groups[0].load is last}
    if any(fact.needed_by in members for fact in analysis.facts(MissingVersionFact)):
        return True
    return any(fact.consumer in members and not fact.host_may_supply for fact in analysis.facts(MissingSymbolFact))
