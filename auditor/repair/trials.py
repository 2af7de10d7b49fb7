"""Try out a repair in simulation: with a revised target, changed surroundings, or a copy in the target's place."""

from collections.abc import Callable

from msgspec.structs import replace

from auditor.elf.editing import Revision
from auditor.elf.file import ElfFile
from auditor.engine.engine import Engine
from auditor.errors import UsageError
from auditor.facts.analysis import Analysis
from auditor.model.scenario import Load, Scenario, Step
from auditor.repair.outcome import Outcome
from auditor.repair.preview import Overlay, Previews
from auditor.text.printable import decoded


class Trials:
    """``path`` is the target's name in the engine's root. No trial touches a real file.

    ``may_try`` is asked before each trial of the process, which comes to nothing if it says no.
    """

    def __init__(
        self, engine: Engine, scenario: Scenario, path: str, may_try: Callable[[Analysis], bool] = lambda _: True
    ) -> None:
        self._may_try = may_try
        self._root = root = Overlay(engine.machine.root)
        self._path = path
        self.file = root.open(path).file
        self.mode = root.open(path).mode
        self.preview = Previews(self.file).of
        # All variables move into the scenario, where a trial can change them.
        self.scenario = engine.simulate(scenario).analysis.scenario
        self._engine = engine.without_variables().on(root)
        if not (original := self._outcome(self.scenario, self.file)):
            raise UsageError(f"{root.display(path)} is not loaded in {scenario.name}")
        self.original = original

    def attempt(self, revision: Revision, scenario: Scenario | None = None) -> Outcome | None:
        """The process with the target revised where it lies. None if that no longer loads the target."""
        if not self._may_try(self.original.analysis):
            return None
        file = self.preview(revision)
        self._root.substitute(self._path, file)
        return self._outcome(scenario or self.scenario, file)

    def attempt_copy(self, file: ElfFile, path: str, name: str) -> Outcome | None:
        """The process that opens ``file`` at ``path`` wherever it opened the target."""
        groups = [group for group in self.original.process.groups if group.root is self.original.target]
        old = {self.original.target.path, *(group.load.path if group.load else group.root.name for group in groups)}

        def moved(given: str | None) -> str | None:
            return path if given in old else given

        def step_moved(step: Step) -> Step:
            return replace(step, path=moved(step.path), caller=moved(step.caller)) if isinstance(step, Load) else step

        scenario = self.scenario
        steps = tuple(map(step_moved, scenario.steps))
        self._root.add(path, file, self.mode)
        places = {"program": moved(scenario.program), "target": moved(scenario.target), "steps": steps}
        return self._outcome(replace(scenario, name=decoded(name), **places), file)

    def _outcome(self, scenario: Scenario, file: ElfFile) -> Outcome | None:
        simulation = self._engine.simulate(scenario)
        target = simulation.analysis.process.by_file.get(file)
        return Outcome(self._engine, simulation, target) if target else None
