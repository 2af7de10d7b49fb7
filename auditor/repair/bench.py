"""Audit the target's process with a revised target, changed surroundings or a copy in the target's place."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from auditor.elf.editing import Revision
from auditor.elf.file import ElfFile
from auditor.errors import UsageError
from auditor.facts.subject import Subject
from auditor.model import Finding
from auditor.printable import decoded
from auditor.repair.outcome import Outcome
from auditor.repair.preview import Overlay, Previews
from auditor.scenario import Load, Scenario, Step

Audit = Callable[[Scenario], tuple[Subject, Callable[[], Iterable[Finding]]]]
"""Simulates a scenario in the bench's root, and gives a function that applies every rule to it."""


class Bench:
    """``path`` is the target's name in the root."""

    def __init__(self, root: Overlay, audit: Audit, scenario: Scenario, path: str) -> None:
        self.scenario = scenario
        self.file = root.open(path).file
        self.mode = root.open(path).mode
        self.preview = Previews(self.file).of
        self._root = root
        self._audit = audit
        self._path = path
        subject, judge = audit(scenario)
        if not (target := subject.process.by_file.get(self.file)):
            raise UsageError(f"{root.display(path)} is not loaded in {scenario.name}")
        self.original = Outcome(subject, target, judge)

    def attempt(self, revision: Revision, scenario: Scenario | None = None) -> Outcome | None:
        """The process with the target revised where it lies. None if that no longer loads the target."""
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
        subject, judge = self._audit(scenario)
        target = subject.process.by_file.get(file)
        return Outcome(subject, target, judge) if target else None
