"""Repeat the audit of a process with a change, and see which findings go and which come."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.errors import AuditError
from auditor.facts.analysis import Analysis
from auditor.loader.mapped import Mapped
from auditor.model import SEVERITIES, Finding
from auditor.model.scenario import Load, Observations, Scenario
from auditor.repair.ideas import PRELOAD, SEARCH_PATH, Idea
from auditor.repair.intent import keeps_intent
from auditor.repair.outcome import Outcome
from auditor.runtimes.opening import openings

_COST_OF_A_PROCESS = 12
"""What a trial costs apart from its files, counted in files."""
_COST_OF_A_FAULT = 3
_RESERVED_FOR_THE_PLAN = 0.2
_MAY_SWAP_A_RUNTIME = ("undo", "order", "package")
"""These put back or choose what a process gets. Any other cure must leave it doing the maths as it was meant to."""


class Allowance:
    """How many more files may be simulated. It counts work and not time, so that a report is the same everywhere."""

    def __init__(self, files: int) -> None:
        self._reserve = int(files * _RESERVED_FOR_THE_PLAN)
        self._left = files - self._reserve

    @property
    def is_left(self) -> bool:
        return self._left > 0

    def spend(self, analysis: Analysis, times: int = 1) -> bool:
        """False if nothing is left for another trial of a process."""
        if not self.is_left:
            return False
        self._left -= times * (len(analysis.process.objects) + _COST_OF_A_PROCESS)
        return True

    def spend_on_findings(self, count: int) -> None:
        self._left -= count * _COST_OF_A_FAULT

    def up_to_half(self) -> Callable[[Analysis], bool]:
        """As `spend`, for a search that must leave some for the proof of what it finds."""
        floor = self._left // 2
        return lambda analysis: self._left > floor and self.spend(analysis)

    def open_reserve(self) -> None:
        self._left, self._reserve = max(self._left, 0) + self._reserve, 0


class Result(NamedTuple):
    """What a change does to one process."""

    gone: frozenset[str] = frozenset()
    """The fingerprints of the faults that it removes."""
    left: frozenset[str] = frozenset()
    """Those of the faults that stay."""
    gained: tuple[Finding, ...] = ()
    """The errors and warnings that it brings."""
    is_false: bool = False
    """Whether it only silences findings: by losing a library, or the runtime that was meant to be used."""

    def removes(self, finding: Finding) -> bool:
        faults = [each.fingerprint for each in finding.occurrences]
        return self.left.isdisjoint(faults) and not self.gone.isdisjoint(faults)

    def harms(self, finding: Finding) -> bool:
        """Whether it brings something at least as bad as a finding."""
        level = SEVERITIES.index(finding.severity)
        return self.is_false or any(SEVERITIES.index(each.severity) <= level for each in self.gained)


class Prover:
    """Tries each change on each process once."""

    def __init__(self, engine: Engine, allowance: Allowance) -> None:
        self.allowance = allowance
        self._engine = engine.without_variables()
        self._results: dict[Hashable, Result | None] = {}
        self._before: dict[Analysis, Outcome] = {}
        self._unobserved = cache(self._as_if_never_run)

    def engine_of(self, simulation: Simulation) -> Engine:
        """One that plays a scenario where the process was played, with only the scenario's own variables."""
        return replace(self._engine, machine=simulation.machine)

    def attempt(self, simulation: Simulation, ideas: Sequence[Idea]) -> Result | None:
        """None if the allowance is used up, or the change cannot be simulated."""
        analysis = simulation.analysis
        key = analysis, *(_identity(idea, analysis.scenario) for idea in ideas)
        if key not in self._results:
            # Reading imports again costs more than simulating them.
            if not self.allowance.spend(analysis, times=1 + 2 * any(idea.cure.order for idea in ideas)):
                return None
            try:
                self._results[key] = self._compare(simulation, ideas)
            except (AuditError, OSError):  # The file to change may lie in the root of another process.
                self._results[key] = None
        return self._results[key]

    def _compare(self, simulation: Simulation, ideas: Sequence[Idea]) -> Result:
        engine, scenario = self.engine_of(simulation), simulation.scenario
        for idea in ideas:
            scenario = idea.change(scenario)
            engine = engine.on(idea.change_files(engine.machine.root)) if idea.change_files else engine
        if simulation.analysis not in self._before:
            self._before[simulation.analysis] = _outcome(engine, simulation)
        before = self._before[simulation.analysis]
        after = _outcome(engine, _replay(engine, _with_new_choices(simulation.analysis, scenario)))
        # A real run's crash helps to tell that a fault is still there, but says nothing of a process that never ran.
        known = before.findings.keys() | self._unobserved(before).findings
        left = frozenset(after.findings.keys() | self._unobserved(after).findings)
        self.allowance.spend_on_findings(len(left))
        gone = frozenset(before.findings.keys() - left)
        new = (finding for key, finding in self._unobserved(after).findings.items() if key not in known)
        is_strict = any(idea.cure.kind not in _MAY_SWAP_A_RUNTIME for idea in ideas)
        return Result(
            gone=gone,
            left=left,
            gained=tuple(dict.fromkeys(each for each in new if each.severity != "note")),
            is_false=_loses_a_library(before, after) or bool(gone and is_strict and not keeps_intent(before, after)),
        )

    def _as_if_never_run(self, outcome: Outcome) -> Outcome:
        analysis = outcome.analysis
        if analysis.scenario.observed.status in (None, 0):
            return outcome
        scenario = replace(analysis.scenario, observed=Observations())
        plain = Analysis(scenario, analysis.process, analysis.recogniser)
        return _outcome(self._engine, Simulation(plain, outcome.simulation.alternatives, outcome.simulation.machine))


def _identity(idea: Idea, scenario: Scenario) -> Hashable:
    """Two ideas that are worded differently may come to the same."""
    cure = idea.cure_for(scenario)
    return cure.command or cure.order or cure.text


def _outcome(engine: Engine, simulation: Simulation) -> Outcome:
    return Outcome(engine, simulation, simulation.analysis.process.main)


def _loses_a_library(before: Outcome, after: Outcome) -> bool:
    """A load that is allowed to fail takes its findings with it."""
    return any(before.process.map.named(name) for name in after.missing - before.missing)


def _replay(engine: Engine, scenario: Scenario) -> Simulation:
    """A recording holds the loads that files made which may now be gone, such as the plug-ins of a preload."""
    simulation = engine.simulate(scenario)
    loaded: set[str | None] = {None}
    orphans = set()
    for group in simulation.analysis.process.groups if scenario.recorded else ():
        if group.load and group.load.caller not in loaded:
            orphans.add(group.load)
        else:
            loaded.update(each.path for each in group.members)
    steps = tuple(step for step in scenario.steps if step not in orphans)
    return engine.simulate(replace(scenario, steps=steps)) if orphans else simulation


def _with_new_choices(analysis: Analysis, changed: Scenario) -> Scenario:
    """A recording holds what runtimes opened by themselves. With other variables they must choose again."""
    if not changed.recorded:
        return changed
    original, process = analysis.scenario, analysis.process
    openers = [each for each in process.objects if _has_new_choice(analysis, each, original.env, changed.env)]
    if not openers:
        return changed
    own = {each.path for opener in openers for each in (opener, *opener.opens)}
    opened = {each.path for opener in openers for each in opener.opens}
    steps = (
        step
        for step in changed.steps
        if not isinstance(step, Load) or (step.caller not in own and step.path not in opened)
    )
    return replace(changed, steps=tuple(steps), recorded=False)


def _has_new_choice(analysis: Analysis, mapped: Mapped, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
    """Any variable of the loader can change which of its layers a runtime finds."""
    names = [each.variable for each in openings(analysis.recogniser, mapped) if each.variable]
    return bool(names) and any(old.get(name) != new.get(name) for name in (*names, PRELOAD, SEARCH_PATH))
