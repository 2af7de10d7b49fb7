"""Judge each file of an environment as it is used there: by itself, under its interpreter, or under its host."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.inputs.containers.contents import Binary
from auditor.inputs.containers.python_packages import PythonPackages
from auditor.inputs.environments.interpreters import interpreter_of
from auditor.inputs.environments.lacks import Lacks
from auditor.inputs.environments.optional import OptionalPart, is_left_to_caller, optional_lacks
from auditor.inputs.environments.records import InstalledPackage, PackageRecords
from auditor.inputs.environments.suppliers import Suppliers
from auditor.inputs.named import NamedInputs
from auditor.model.scenario import Environment, InstalledAs, Load, Scenario

_COMMAND_FOLDER = re.compile(r"(?:/usr(?:/local)?)?/s?bin")
_LIBRARY_FOLDER = re.compile(r"(?:/usr(?:/local)?)?/lib\w*(?:/\w+-linux-\w+)?")
_PRIVATE_FOLDER = re.compile(r"(?:/usr(?:/local)?)?/lib\w*/|.*/(?:plugins|qml)(?:/|$)")


class Judged(NamedTuple):
    simulation: Simulation
    optional: OptionalPart | None = None


class Roles:
    """For the files of one environment."""

    def __init__(
        self,
        engine: Engine,
        inputs: NamedInputs,
        python_packages: PythonPackages,
        environment: Environment,
        list_binaries: Callable[[], list[Binary]],
    ) -> None:
        self._engine = engine
        self._inputs = inputs
        self._python_packages = python_packages
        self._environment = environment
        self._suppliers = Suppliers(engine, list_binaries)
        self.records = PackageRecords(inputs.environments.files, environment.path)

    def judge(self, binary: Binary, scenario: Scenario) -> Judged:
        """``scenario`` is the process that the file would get outside any environment."""
        package = self.package_of(binary)
        scenario = replace(self._in_role(binary, scenario), is_packaged=package is not None)
        alone = self._engine.simulate(scenario)
        if (names := Lacks.of(alone.analysis).library_names) and all(map(self._is_nowhere, names)):
            return Judged(alone)  # No import can help, and reading them would take longer than the audit.
        simulation = self._python_packages.in_package(alone, scenario, binary.member)
        if not Lacks.of(simulation.analysis) or self._is_command(binary):
            return Judged(simulation)
        use = self._python_packages.use_of(binary.member)
        if use == "required":
            return Judged(simulation)
        if scenario.installed_as in ("plug-in", "library") and use == "unknown":
            simulation = self._under_its_host(binary, simulation, package)
        elif not binary.file.is_program:
            simulation = self._after_siblings(binary, simulation, package)
        if not (lacks := optional_lacks(simulation.analysis, self.records, package)):
            return Judged(simulation)
        if package:
            may_work = all(map(self._suppliers.has_library, lacks))
            return Judged(simulation, OptionalPart(lacks, is_guarded=use == "guarded", may_work=may_work))
        # Its host may be a program outside the environment.
        return Judged(self._engine.simulate(replace(simulation.scenario, certain=False)))

    def package_of(self, binary: Binary) -> InstalledPackage | None:
        return self.records.owner(binary.member.path) or self.records.owner(binary.real_path)

    def _is_nowhere(self, name: str) -> bool:
        return self.records.is_gone(name) and not self._suppliers.has_library(name)

    def _in_role(self, binary: Binary, scenario: Scenario) -> Scenario:
        path, inputs = binary.member.path, self._inputs
        if binary.file.is_program:
            return replace(scenario, installed_as="program")
        role = self._role_of_library(binary)
        if inputs.host:
            return replace(scenario, installed_as=role)
        if host := inputs.hosts.opener_of(path, self._environment.path):
            load = Load(path=path, mode=host.profile.module_mode)
            return inputs.hosts.run_in(host, replace(scenario, installed_as="module", steps=(*inputs.loads, load)))
        if python := interpreter_of(inputs.environments.files, path):
            role = "module" if binary.file.is_python_module(path) else role
            return replace(scenario, installed_as=role, program=python, steps=(*inputs.loads, Load(path=path)))
        return replace(scenario, installed_as=role)

    def _role_of_library(self, binary: Binary) -> InstalledAs:
        """A library is named and placed so that others can link it. A plug-in waits for a program to open it."""
        name, folder = os.path.basename(binary.member.path), self._folder_of(binary)
        is_in_private_folder = _PRIVATE_FOLDER.match(folder) and not _LIBRARY_FOLDER.fullmatch(folder)
        has_entry_point = self._engine.recogniser.has_trait(binary.file, "plug-in")
        return "plug-in" if is_in_private_folder or has_entry_point or not name.startswith("lib") else "library"

    def _is_command(self, binary: Binary) -> bool:
        return binary.file.is_program and _COMMAND_FOLDER.fullmatch(self._folder_of(binary)) is not None

    def _folder_of(self, binary: Binary) -> str:
        """As if the environment were the root."""
        folder = self._engine.machine.root.real(os.path.dirname(binary.member.path))
        return folder.removeprefix(self._environment.path.rstrip("/"))

    def _after_siblings(self, binary: Binary, simulation: Simulation, package: InstalledPackage | None) -> Simulation:
        """What a package imports on demand comes after the libraries of that package which it links."""

        def is_sibling(other: Binary) -> bool:
            return package is not None and self.records.owner(other.member.path) is package

        return self._suppliers.complete(simulation, binary, is_sibling, by_symbols=False)

    def _under_its_host(self, binary: Binary, simulation: Simulation, package: InstalledPackage | None) -> Simulation:
        """A library that no package vouches for may leave a runtime or an interpreter to its caller, and no more."""
        scenario, lacks = simulation.scenario, Lacks.of(simulation.analysis)
        is_plugin = scenario.installed_as == "plug-in"
        is_trusted = is_plugin or scenario.is_packaged
        by_symbols = is_trusted or all(is_left_to_caller(simulation.analysis, fact) for fact in lacks.symbols)
        completed = self._suppliers.complete(simulation, binary, lambda _: is_trusted, by_symbols)
        is_orphan = is_plugin and lacks.symbols and completed.analysis.is_library_alone
        if is_orphan and (program := self._suppliers.program_named_in(self._folder_of(binary))):
            completed = self._engine.simulate(self._suppliers.under(program, scenario))
        is_wrong_guess = (
            package and Lacks.of(completed.analysis).symbols and not self._is_host_required(completed, package)
        )
        return simulation if is_wrong_guess else completed

    def _is_host_required(self, simulation: Simulation, package: InstalledPackage) -> bool:
        """Whether the program, or a file opened before the target, is of the package or of one that it requires."""
        owners = (self.records.owner(group.root.path) for group in simulation.analysis.process.groups[:-1])
        return any(owner is package or owner in self.records.required_by(package) for owner in owners)
