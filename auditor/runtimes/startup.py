"""How runtimes start: in which order, with which variables, and whether they pin the main thread."""

import re
from collections.abc import Mapping

from auditor.catalog.signatures import Condition
from auditor.loader.process import SimulatedProcess
from auditor.model.scenario import Scenario, SetVariable
from auditor.runtimes.evidence import passes
from auditor.runtimes.loaded import LoadedRuntime


class Startup:
    """The circumstances in which each runtime of a process starts."""

    def __init__(self, scenario: Scenario, process: SimulatedProcess) -> None:
        self._scenario = scenario
        self._process = process

    def env(self, runtime: LoadedRuntime) -> Mapping[str, str]:
        """The variables as the runtime reads them. One that starts at load misses those that are set later."""
        if not runtime.signature.starts_at_load:
            return self._process.env
        load = runtime.main.groups[0].load
        env = self._scenario.env_at_start
        for step in self._scenario.steps if load else ():
            if step is load:
                break
            if isinstance(step, SetVariable) and (step.override or step.name not in env):
                env[step.name] = step.value
        return env

    def holds(self, condition: Condition, runtime: LoadedRuntime) -> bool:
        env = self.env(runtime)

        def matches(name: str, pattern: str) -> bool:
            return name in env and re.match(pattern, env[name]) is not None

        return (
            all(matches(*each) for each in condition.when.items())
            and not any(matches(*each) for each in condition.unless.items())
            and passes(condition.if_, runtime.main.file)
        )

    def pinning_variables(self, runtime: LoadedRuntime) -> tuple[str, ...]:
        """The variables that make it pin the main thread to one core, if any do."""
        case = next((case for case in runtime.signature.pinning if self.holds(case, runtime)), None)
        return tuple(case.when) if case and case.pins else ()

    def confines(self, pinner: LoadedRuntime, other: LoadedRuntime) -> bool:
        """Whether ``pinner``, once it has started, can leave ``other`` with one core.

        New threads inherit the mask of the main thread, so starting first only saves a runtime that places its own.
        """
        escape = other.signature.ignores_pinning
        if not self.pinning_variables(pinner) or (escape and self.holds(escape, other)):
            return False
        return not (self.pinning_variables(other) and self.starts_before(other, pinner))

    def starts_before(self, first: LoadedRuntime, second: LoadedRuntime) -> bool:
        """Whether ``first`` has surely started by the time that ``second`` does."""
        if not first.signature.starts_at_load:
            return False
        ours, theirs = (self._process.groups.index(runtime.main.groups[0]) for runtime in (first, second))
        if ours != theirs or not second.signature.starts_at_load:
            return ours <= theirs
        if not self._process.main.file.is_program and "preload" in (first.main.found_via, second.main.found_via):
            return first.main.found_via == "preload"  # Some host opens the library, after the preloads have started.
        # Constructors run in the reverse order of loading, except that a file's needs come before it.
        if second.main in first.main.closure():
            return False
        objects = self._process.objects
        return first.main in second.main.closure() or objects.index(first.main) > objects.index(second.main)
