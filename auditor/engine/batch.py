"""What an input hands to the engine to be judged."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from auditor.facts.analysis import Analysis
from auditor.facts.base import Fact
from auditor.loader.machine import Machine
from auditor.loader.root import Root
from auditor.model import Owner, Unaudited
from auditor.model.scenario import Environment


class Simulation(Struct, frozen=True):
    """One scenario, played in each way that it can go."""

    analysis: Analysis
    """The process as it goes when code is called as soon as it is loaded."""
    alternatives: dict[str, Analysis]
    """Other ways that it can go, each under a sentence that says when."""
    machine: Machine
    """Where it was played, and so where to try changes to it."""

    @property
    def variants(self) -> dict[str, Analysis]:
        """All the ways. The usual one needs no sentence."""
        return {"": self.analysis, **self.alternatives}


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

    def by_environment(self) -> dict[Environment, list[Simulation]]:
        """The processes of each of those, and then of any environment that a named file or folder lies in."""
        members: dict[Environment, list[Simulation]] = {environment: [] for environment in self.environments}
        for simulation in self.simulations:
            if environment := simulation.analysis.scenario.environment:
                members.setdefault(environment, []).append(simulation)
        return members

    def kinds_nearby(self) -> dict[str, frozenset[str]]:
        """For each container, the kinds of runtime in its processes, and in those of the containers beside it."""
        kinds: dict[str, set[str]] = {}
        for analysis in (simulation.analysis for simulation in self.simulations):
            held = kinds.setdefault(analysis.scenario.container, set())
            held.update(runtime.kind for runtime in analysis.inventory.runtimes)
        holders = [name for name, held in kinds.items() if held]
        return {
            name: frozenset(
                kind for other in holders if other == name or self.is_beside(name, other) for kind in kinds[other]
            )
            for name in kinds
        }
