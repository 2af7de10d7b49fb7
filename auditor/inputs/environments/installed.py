"""Judge the files of the environments in some folders, and sum up what is amiss with each of their packages."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache, partial

from auditor.engine.simulation import Simulation
from auditor.facts.base import Evidence, Fact
from auditor.facts.environments import GoneLibraryFact, OptionalPartFact
from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.containers.contents import Binary, Contents
from auditor.inputs.containers.folders import Folder, Place
from auditor.inputs.containers.gathering import RootContents
from auditor.inputs.containers.ledger import Ledger
from auditor.inputs.containers.python_packages import PythonPackages
from auditor.inputs.environments.optional import OptionalPart
from auditor.inputs.environments.records import InstalledPackage
from auditor.inputs.environments.roles import Judged, Roles
from auditor.inputs.named import NamedInputs
from auditor.model.scenario import Environment, Scenario
from auditor.text.printable import decoded

_SYSTEM_SOFTWARE = "usr/"


class InstalledFiles:
    """Whether a part is optional depends on the rest of its package, so such parts are held back until the end."""

    def __init__(self, system: RootContents, inputs: NamedInputs, python_packages: PythonPackages) -> None:
        self._engine = engine = system.engine
        self._environments = system.environments
        self._python_packages = python_packages
        self._found = system.found
        self._named = tuple(f"{top}/" for top in system.tops)
        self.environment_of = self._place(system.contents.binaries)
        self._members: dict[Environment, list[Binary]] = defaultdict(list)
        for binary, environment in self.environment_of.items():
            self._members[environment].append(binary)
        self._roles = cache(
            lambda each: Roles(engine, inputs, python_packages, each, partial(self._every_binary, each))
        )
        self.held: dict[Binary, tuple[Simulation, OptionalPart, InstalledPackage]] = {}
        self._working: set[InstalledPackage | None] = set()
        self.facts: dict[str, list[Fact]] = defaultdict(list)
        """By the name of each environment."""

    def judge(self, binary: Binary, scenario: Scenario) -> Judged:
        return self._roles(self.environment_of[binary]).judge(binary, scenario)

    def lets_through(self, binary: Binary, judged: Judged, is_entry_point: bool) -> bool:
        """Take note of any binary that has been judged. False for a part that is held back."""
        if binary not in self.environment_of:
            return True
        roles, (simulation, optional) = self._roles(self.environment_of[binary]), judged
        if optional and (package := roles.package_of(binary)):
            self.held[binary] = simulation, optional, package
            self._working.update([package] * optional.may_work)
            return False
        if is_entry_point or simulation.scenario.installed_as == "module":
            self._working.update(roles.records.owner(each.path) for each in simulation.outline.files)
        return True

    def release(self) -> Iterator[tuple[Binary, Simulation, str | None]]:
        """Each part that was held back, with the reason to leave it out. If all of a package fails, there is none."""
        for binary, (simulation, part, package) in self.held.items():
            if not part.is_guarded and package not in self._working:
                yield binary, simulation, None
                continue
            environment, lacks = self.environment_of[binary], tuple(map(decoded, part.lacks))
            self.facts[environment.name].append(
                OptionalPartFact(
                    evidence=_about(environment, package, binary.member.path, loadable=True),
                    package=package.name,
                    name=decoded(os.path.basename(binary.member.path)),
                    lacks=lacks,
                    lacks_a_host=not any(map(is_named_as_library, lacks)),
                    lacks_only_a_path=part.may_work,
                )
            )
            yield binary, simulation, f"an optional part of {package.name} that cannot load"

    def note_gone_libraries(self, reported: Container[str]) -> None:
        """Those in the named folders, apart from the names that are ``reported`` as missing already."""
        for environment in self._members:
            gone = list(self._roles(environment).records.gone_libraries(self._named))
            # A library has several names, of which a process asks for one.
            explained = {package for path, package in gone if _is_one_of(os.path.basename(path), reported)}
            imported = self._python_packages.needed_among([path for path, _ in gone])
            self.facts[environment.name] += [
                GoneLibraryFact(
                    evidence=_about(environment, package, path, loadable=False),
                    package=package.name,
                    name=decoded(os.path.basename(path)),
                    path=self._engine.machine.root.display(path),
                    is_imported=path in imported,
                )
                for path, package in gone
                if package not in explained
            ]

    def emptied_environments(self) -> Iterator[Environment]:
        """Those that have no binary at all, though their packages have installed libraries."""
        for environment in (each for each in self._found if each not in self._members):
            if any(self._roles(environment).records.gone_libraries(self._named)):
                yield environment

    def _place(self, binaries: list[Binary]) -> dict[Binary, Environment]:
        found = ((each, each.container.environment or self._environments.around(each.member.path)) for each in binaries)
        return {binary: environment for binary, environment in found if environment}

    def _every_binary(self, environment: Environment) -> list[Binary]:
        """The host of a plug-in may lie outside the named folders. Of a whole system, only its own software is read."""
        if self._engine.machine.root.will_be_elsewhere(environment.path):
            return self._members[environment]
        is_system = self._engine.catalog.environments[environment.kind].is_root
        top = f"{environment.path.rstrip('/')}/{_SYSTEM_SOFTWARE * is_system}"
        if top.startswith(self._named):
            return self._members[environment]
        folder = Folder(top, self._environments, iter, Place("", top), passed_over=self._named)
        others = self._place(Contents([folder], self._engine.machine, Ledger()).binaries)
        return self._members[environment] + [binary for binary, found in others.items() if found is environment]


def _about(environment: Environment, package: InstalledPackage, path: str, loadable: bool) -> Evidence:
    """The package is the cause, so that its files make one finding."""
    name = decoded(os.path.basename(path))
    return Evidence(cause=(f"{environment.path}/{package.name}",), unloaded=(path,) * loadable, details=(name,))


def _is_one_of(name: str, names: Container[str]) -> bool:
    """Whether it is there whole, or without some numbers at its end."""
    return name in names or (name.rpartition(".")[2].isdigit() and _is_one_of(name.rpartition(".")[0], names))
