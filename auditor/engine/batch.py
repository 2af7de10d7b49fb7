"""What an input hands to the engine to be judged."""

import os
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from auditor.engine.simulation import Simulation
from auditor.facts.base import Fact
from auditor.loader.root import Root
from auditor.model import Owner, Unaudited
from auditor.model.scenario import Environment
from auditor.text.printable import decoded


class EnvironmentToAudit(Struct, frozen=True):
    """An environment or system that is a named folder, or lies in one."""

    named_folder: str
    key: str
    """Its path from there, with a slash at the end unless it is empty."""
    real_path: str

    @property
    def name(self) -> str:
        """What reports call it."""
        return decoded(os.path.join(self.named_folder, self.key[:-1]) if self.key else self.named_folder)


class Overlaps(Struct, frozen=True):
    """What is judged only once, though it may lie in several of the folders and packages that were named."""

    first_names: dict[str, str] = {}
    """By each later name of a file, package or environment, the name under which it is audited."""
    loaded_by: dict[str, list[str]] = {}
    """By the name of each binary that is no entry point, the processes that are sure to load it."""


class Batch(Struct, frozen=True):
    """The processes of one report, and the inputs that could not be simulated."""

    root: Root
    """The file system that they were simulated in."""
    simulations: Sequence[Simulation]
    errors: Sequence[Unaudited] = ()
    skipped: Sequence[Unaudited] = ()
    container_facts: Mapping[str, Sequence[Fact]] = {}
    """Facts of no process, under the name of the container, environment or target that they are about."""
    package_owners: Mapping[str, Owner] = {}
    """By the name of each package that is audited without being installed."""
    is_beside: Callable[[str, str], bool] = lambda first, second: False
    """Whether the second of two containers is installed beside the first."""
    environments: Sequence[Environment] = ()
    """Those that were found in the named folders, or are such a folder."""
    set_apart: Sequence[EnvironmentToAudit] = ()
    """The environments in the named folders that are left to be audited by themselves."""
    overlaps: Overlaps = Overlaps()

    def kinds_nearby(self) -> dict[str, frozenset[str]]:
        """For each container, the kinds of runtime in its processes, and in those of the containers beside it."""
        kinds: dict[str, set[str]] = {}
        for simulation in self.simulations:
            kinds.setdefault(simulation.scenario.container, set()).update(simulation.outline.kinds_of_runtime)
        holders = [name for name, held in kinds.items() if held]
        return {
            name: frozenset(
                kind for other in holders if other == name or self.is_beside(name, other) for kind in kinds[other]
            )
            for name in kinds
        }
