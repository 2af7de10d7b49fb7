"""Audit the targets part by part. The report is the same whoever does each part, and in whatever order."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from auditor.engine.batch import Batch, EnvironmentToAudit, Overlaps
from auditor.engine.engine import Engine
from auditor.engine.inventory import with_inventory
from auditor.errors import TargetError
from auditor.inputs.targets import Part, part_for, sort_targets
from auditor.model import Report, Unaudited
from auditor.parts.outcome import Outcome, merged
from auditor.policy.baselines import Entry
from auditor.text.printable import decoded

_NO_BINARIES = "nothing to audit: no environment in it holds a library or program"

Task = Callable[[Engine], Outcome]
Elsewhere = Callable[[Sequence[Task]], list[Outcome]]
"""Has an executor's workers do tasks."""


def audit_targets(engine: Engine, names: Sequence[str], elsewhere: Elsewhere | None) -> Report:
    parts, folders = sort_targets(engine, names, may_split=True)
    auditor = _PartAuditor(engine, folders, elsewhere)
    outcomes = auditor.audit_with_environments(parts)
    errors = [error for outcome in outcomes for error in outcome.report.errors]
    errors = errors or _empty_folders(auditor.environments.values(), outcomes)
    if errors and engine.options.write_baseline:
        outcomes = auditor.with_nothing_accepted(parts, outcomes)
    engine, outcomes = auditor.with_each_entry_spent_once(parts, outcomes)
    closing = engine.report(Batch(engine.machine.root, (), errors), [outcome.tally for outcome in outcomes])
    return with_inventory(
        engine,
        merged([outcome.report for outcome in outcomes], closing),
        [*names, *(f"pid {each}" for each in engine.options.pids)],
        [scenario for outcome in outcomes for scenario in outcome.scenarios],
        [environment for outcome in outcomes for environment in outcome.environments],
        [auditor.overlaps, *(outcome.overlaps for outcome in outcomes)],
    )


class _PartAuditor:
    def __init__(self, engine: Engine, folders: frozenset[str], elsewhere: Elsewhere | None) -> None:
        self._engine = engine
        self._folders = folders
        self._elsewhere = elsewhere
        self.environments: dict[str, EnvironmentToAudit] = {}
        """Those that have been set apart, by real path."""
        self.overlaps = Overlaps()

    def audit_with_environments(self, parts: list[Part]) -> list[Outcome]:
        """Also audits each environment that is found on the way, and adds it to ``parts``."""
        outcomes: list[Outcome] = []
        while waiting := parts[len(outcomes) :]:
            outcomes += (latest := self.audit(waiting))
            for environment in (each for outcome in latest for each in outcome.set_apart):
                if first := self.environments.get(environment.real_path):
                    self.overlaps.first_names[environment.name] = first.name
                else:
                    self.environments[environment.real_path] = environment
                    parts.append(part_for(environment))
        return outcomes

    def audit(self, parts: Sequence[Part], accepts_all: bool = True) -> list[Outcome]:
        """``accepts_all`` is false once it is known that a baseline which was asked for will not be written."""
        tasks = [partial(_audit_part, part, self._folders, accepts_all) for part in parts]
        if self._elsewhere:
            sent = iter(self._elsewhere([task for task, part in zip(tasks, parts, strict=True) if not part.is_local]))
            done = [None if part.is_local else next(sent) for part in parts]
        else:
            done = self._in_forks(tasks)
        return [outcome or task(self._engine) for task, outcome in zip(tasks, done, strict=True)]

    def with_nothing_accepted(self, parts: list[Part], outcomes: list[Outcome]) -> list[Outcome]:
        """No baseline will be written after all. Only the parts that were complete had counted on one."""
        complete = [part for part, outcome in zip(parts, outcomes, strict=True) if not outcome.report.errors]
        again = iter(self.audit(complete, accepts_all=False))
        return [outcome if outcome.report.errors else next(again) for outcome in outcomes]

    def with_each_entry_spent_once(self, parts: list[Part], outcomes: list[Outcome]) -> tuple[Engine, list[Outcome]]:
        """Each part had the whole baseline. One that took an entry which is spent already is audited without it.

        The engine has the entries that are left.
        """
        engine, settled = self._engine, []
        spent: Counter[Entry] = Counter()
        for part, outcome in zip(parts, outcomes, strict=True):
            if not engine.baseline.can_spare(outcome.tally.spent_entries, spent):
                outcome = Outcome.of(replace(engine, baseline=engine.baseline.without(spent)), part, self._folders)
            spent.update(outcome.tally.spent_entries)
            settled.append(outcome)
        return replace(engine, baseline=engine.baseline.without(spent)), settled

    def _in_forks(self, tasks: Sequence[Task]) -> list[Outcome | None]:
        """Any cores that are left over go to the entry points within each part."""
        if len(tasks) < 2:
            return [None] * len(tasks)
        from auditor.engine.forks import in_forks

        engine = self._engine
        workers = min(engine.jobs, len(tasks))
        each = replace(engine.with_jobs(engine.jobs // workers), progress=iter)
        return in_forks([partial(task, each) for task in tasks], workers, engine.progress)


def _empty_folders(environments: Iterable[EnvironmentToAudit], outcomes: Sequence[Outcome]) -> list[Unaudited]:
    """One environment may have no binaries, but not all those of a named folder."""
    audited = {scenario.folder for outcome in outcomes for scenario in outcome.scenarios}
    named = dict.fromkeys(each.named_folder for each in environments)
    empty = [name for name in named if os.path.abspath(name) not in audited]
    if empty and not audited:
        raise TargetError(empty[0], _NO_BINARIES)
    return [Unaudited(target=decoded(name), message=_NO_BINARIES) for name in empty]


def _audit_part(part: Part, folders: frozenset[str], accepts_all: bool, engine: Engine) -> Outcome:
    if not accepts_all:
        engine = replace(engine, options=replace(engine.options, write_baseline=None))
    return Outcome.of(engine, part, folders)
