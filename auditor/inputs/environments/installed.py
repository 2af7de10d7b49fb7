"""Judge the files of the environments in some folders, and sum up what is amiss with each of their packages."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache

from auditor.engine.batch import Simulation
from auditor.engine.engine import Engine
from auditor.facts.base import Evidence, Fact
from auditor.facts.environments import GoneLibraryFact, OptionalPartFact
from auditor.inputs.containers.contents import Binary
from auditor.inputs.containers.python_packages import PythonPackages
from auditor.inputs.environments.optional import OptionalPart
from auditor.inputs.environments.records import InstalledPackage
from auditor.inputs.environments.roles import Roles
from auditor.inputs.named import NamedInputs
from auditor.model.scenario import Environment, Scenario
from auditor.text.printable import decoded


class InstalledFiles:
    """Whether a part is optional depends on the rest of its package, so such parts are held back until the end."""

    def __init__(
        self, engine: Engine, inputs: NamedInputs, python_packages: PythonPackages, binaries: Sequence[Binary]
    ) -> None:
        self._display = engine.machine.root.display
        self.environment_of = {
            binary: environment
            for binary in binaries
            if (environment := binary.container.environment or inputs.environments.around(binary.member.path))
        }
        self._members: dict[Environment, list[Binary]] = defaultdict(list)
        for binary, environment in self.environment_of.items():
            self._members[environment].append(binary)
        self._roles = cache(lambda each: Roles(engine, inputs, python_packages, each, self._members[each]))
        self.held: dict[Binary, tuple[Simulation, OptionalPart]] = {}
        self._working: set[InstalledPackage | None] = set()
        self.facts: dict[str, list[Fact]] = defaultdict(list)
        """By the name of each environment."""

    def simulate(self, binary: Binary, scenario: Scenario, is_entry_point: bool) -> Simulation | None:
        """None for a part that is held back."""
        roles = self._roles(self.environment_of[binary])
        simulation, optional = roles.judge(binary, scenario)
        if optional:
            self.held[binary] = simulation, optional
            self._working.update([optional.package] * optional.may_work)
            return None
        if is_entry_point or simulation.analysis.scenario.installed_as == "module":
            self._working.update(roles.records.owner(mapped.path) for mapped in simulation.analysis.process.objects)
        return simulation

    def release(self) -> Iterator[tuple[Binary, Simulation, str | None]]:
        """Each part that was held back, with the reason to leave it out. If all of a package fails, there is none."""
        for binary, (simulation, part) in self.held.items():
            if not part.is_guarded and part.package not in self._working:
                yield binary, simulation, None
                continue
            environment, lacks = self.environment_of[binary], tuple(map(decoded, part.lacks))
            self.facts[environment.name].append(
                OptionalPartFact(
                    evidence=_about(environment, part.package, binary.member.path, loadable=True),
                    package=part.package.name,
                    name=decoded(os.path.basename(binary.member.path)),
                    lacks=lacks,
                )
            )
            yield binary, simulation, f"an optional part of {part.package.name} that cannot load"

    def note_gone_libraries(self, folders: Sequence[str], reported: Container[str]) -> None:
        """Those in some real ``folders``, apart from the names that are ``reported`` as missing already."""
        starts = tuple(f"{folder.rstrip('/')}/" for folder in folders)
        for environment in self._members:
            gone = [each for each in self._roles(environment).records.gone_libraries() if each[0].startswith(starts)]
            # A library has several names, of which a process asks for one.
            explained = {package for path, package in gone if _is_one_of(os.path.basename(path), reported)}
            self.facts[environment.name] += [
                GoneLibraryFact(
                    evidence=_about(environment, package, path, loadable=False),
                    package=package.name,
                    name=decoded(os.path.basename(path)),
                    path=self._display(path),
                )
                for path, package in gone
                if package not in explained
            ]


def _about(environment: Environment, package: InstalledPackage, path: str, loadable: bool) -> Evidence:
    """The package is the cause, so that its files make one finding."""
    name = decoded(os.path.basename(path))
    return Evidence(cause=(f"{environment.path}/{package.name}",), unloaded=(path,) * loadable, details=(name,))


def _is_one_of(name: str, names: Container[str]) -> bool:
    """Whether it is there whole, or without some numbers at its end."""
    return name in names or (name.rpartition(".")[2].isdigit() and _is_one_of(name.rpartition(".")[0], names))
