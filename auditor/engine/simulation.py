"""One simulated process, and the plain values of it that a worker can hand over."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Self

from msgspec import Struct

from auditor.facts.analysis import Analysis
from auditor.loader.machine import Machine
from auditor.model import Process
from auditor.model.scenario import Scenario
from auditor.policy.matches import Match


class LoadedFile(NamedTuple):
    path: str
    opened_as: str
    certain: bool


class Miss(NamedTuple):
    """A library that a process asks for and does not get."""

    name: str
    is_sure: bool
    """Whether it is sure to ask, and cannot do without."""
    refused: str | None
    """The path of the file that the loader refuses, if the search ended on one."""


class Outline(Struct, frozen=True):
    """What the rest of an audit needs to know of one process."""

    scenario: Scenario
    files: list[LoadedFile]
    misses: list[Miss]
    kinds_of_runtime: set[str]
    runtimes_and_callers: dict[str, str]
    """The real path of each, under the path that the report gives it."""

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        inventory = analysis.inventory
        in_use = [each.main for each in inventory.runtimes] + [each.consumer for each in inventory.calls]
        misses = [
            Miss(
                name=os.path.basename(each.name),
                is_sure=each.certain,
                refused=each.tried[-1] if each.refused else None,
            )
            for each in analysis.process.map.failures
        ]
        return cls(
            scenario=analysis.scenario,
            files=[LoadedFile(each.path, each.opened_as, each.certain) for each in analysis.process.objects],
            misses=misses,
            kinds_of_runtime={runtime.kind for runtime in inventory.runtimes},
            runtimes_and_callers={analysis.path(mapped): mapped.path for mapped in in_use},
        )


class Digest(Struct, frozen=True):
    """All that a report takes from one process."""

    outline: Outline
    matches: list[list[Match]]
    """For each way that it can go."""
    process: Process


class Simulation:
    """One scenario, played in each way that it can go. ``machine`` is where, and so where to try changes to it."""

    digest: Digest | None = None
    """If it has been judged already."""

    def __init__(self, analysis: Analysis, alternatives: dict[str, Analysis], machine: Machine) -> None:
        self.scenario = analysis.scenario
        self.machine = machine
        self.variants = {"": analysis, **alternatives}
        """All the ways, each under a sentence that says when. The usual one needs none."""

    @property
    def analysis(self) -> Analysis:
        """The process as it goes when code is called as soon as it is loaded."""
        return self.variants[""]

    @property
    def alternatives(self) -> dict[str, Analysis]:
        return {proviso: analysis for proviso, analysis in self.variants.items() if proviso}

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.analysis)

    def with_alternatives(self, more: dict[str, Analysis]) -> "Simulation":
        return Simulation(self.analysis, self.alternatives | more, self.machine)


class Digested(Simulation):
    """A process that a worker has simulated and judged. It is simulated again only if more than that is needed."""

    def __init__(self, digest: Digest, machine: Machine, simulate_again: Callable[[], Simulation]) -> None:
        self.digest = digest
        self.outline = digest.outline
        self.scenario = digest.outline.scenario
        self.machine = machine
        self._simulate_again = simulate_again

    @cached_property
    def variants(self) -> dict[str, Analysis]:  # type: ignore[override]
        return self._simulate_again().variants
