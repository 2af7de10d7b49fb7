"""Play a scenario: start its process, take its steps, and let its runtimes open what they open."""

from collections.abc import Iterator

from msgspec import Struct

from auditor.errors import TargetError
from auditor.loader.machine import SHELL, Machine
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.model import FoundVia
from auditor.model.scenario import FirstUse, Load, Scenario, SetVariable
from auditor.runtimes.dispatch import open_back_ends
from auditor.runtimes.opening import openings, use
from auditor.runtimes.recognition import Recogniser


class Variant(Struct, frozen=True):
    """One way in which a scenario can go."""

    process: SimulatedProcess
    delayed: tuple[Mapped, ...] = ()
    """The files that might have been called at once, and are here first called after the last step."""


def variants(scenario: Scenario, machine: Machine, recogniser: Recogniser) -> Iterator[Variant]:
    """The process as it goes when code is called as soon as it is loaded.

    If it is unknown when a runtime is first called, and that can matter, the other extreme follows.
    """
    early = _Player(scenario, machine, recogniser, unknown_means="now")
    yield Variant(early.process)
    if early.timing_matters:
        late = _Player(scenario, machine, recogniser, unknown_means="later")
        yield Variant(late.process, tuple(late.undecided))


class _Player:
    def __init__(self, scenario: Scenario, machine: Machine, recogniser: Recogniser, unknown_means: FirstUse) -> None:
        self.process = _start(scenario, machine)
        self.undecided: list[Mapped] = []
        self.timing_matters = False
        self._recogniser = recogniser
        self._unknown_means = unknown_means
        self._used: set[Mapped] = set()
        self._is_recorded = scenario.recorded
        self._started = 0
        """How many of the process's files have run their constructors."""
        self._run_constructors()
        steps = scenario.steps
        if not any(isinstance(step, Load) and step.first_use == "later" for step in steps):
            self._use(self.process.objects)
        for step in steps:
            self.timing_matters |= bool(self.undecided)
            if isinstance(step, Load):
                self._load(step, is_target=step is steps[-1] and step.path == scenario.target)
            else:
                self._set(step)
        self._use(self.process.objects)

    def _load(self, load: Load, is_target: bool) -> None:
        process = self.process
        caller = (
            next((mapped for mapped in process.objects if mapped.path == load.caller), None) if load.caller else None
        )
        if not (group := process.dlopen(load, caller)):
            if load.named_in and load.certain and not process.map.failures[-1].refused:
                raise TargetError(load.named_in, f"{load.path}: No such file, and the loader's search finds none")
            return
        self._run_constructors()
        if is_target:
            group.root.found_via = "target"
        if load.first_use == "unknown":
            self.undecided += [mapped for mapped in self._unused(group.members) if mapped not in self.undecided]
        if (self._unknown_means if load.first_use == "unknown" else load.first_use) == "now":
            self._use(group.members)

    def _run_constructors(self) -> None:
        objects = self.process.objects
        while self._started < len(objects) and not self._is_recorded:
            self._started += 1
            open_back_ends(self.process, self._recogniser, objects[self._started - 1])

    def _set(self, step: SetVariable) -> None:
        if step.override or step.name not in self.process.env:
            self.process.env[step.name] = step.value

    def _unused(self, members: list[Mapped]) -> list[Mapped]:
        return [mapped for mapped in members if mapped not in self._used and openings(self._recogniser, mapped)]

    def _use(self, members: list[Mapped]) -> None:
        for opener in () if self._is_recorded else self._unused(members):
            self._used.add(opener)
            use(self.process, self._recogniser, opener)


def _start(scenario: Scenario, machine: Machine) -> SimulatedProcess:
    cwd = scenario.cwd or machine.root.cwd
    if scenario.program:
        via: FoundVia = "target" if scenario.program == scenario.target else "host"
        return machine.start(scenario.program, scenario.env_at_start, cwd, via)
    # The first file tells which loader the host has.
    loads = (step for step in scenario.steps if isinstance(step, Load))
    paths = (load.path for load in loads if load.path.startswith("/") and machine.root.exists(load.path))
    return machine.start_unknown_host(machine.platform_of(next(paths, SHELL)), scenario.env, cwd)
