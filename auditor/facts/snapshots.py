"""What only a running process or a core dump shows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal

from msgspec.structs import replace

from auditor.facts.analysis import Analysis, F
from auditor.facts.audit import FactOfAudit
from auditor.facts.base import FOR_MESSAGES, Fact, Texts
from auditor.runtimes.budget import Budget

Change = Literal["replaced", "deleted", "overwritten"]


class _RealBudget(Budget, frozen=True, kw_only=True):
    each_has: int

    @property
    def threads(self) -> int:
        return self.workers * self.each_has


class RealAnalysis(Analysis):
    """That of a real process, of which more is known than a simulation shows."""

    seen: Sequence[Fact] = ()
    """The facts that its reader has found."""

    def facts(self, kind: type[F]) -> list[F]:
        return [fact for fact in self.seen if isinstance(fact, kind)] or super().facts(kind)

    @cached_property
    def budget(self) -> Budget | None:
        """No pool is larger than the process, whatever its variables say. A call may have made it smaller."""
        predicted, threads = super().budget, self.scenario.observed.threads
        if not predicted or not threads:
            return predicted
        demands = tuple(replace(each, threads=min(each.threads, threads)) for each in predicted.demands)
        return _RealBudget(workers=predicted.workers, cores=predicted.cores, demands=demands, each_has=threads)


class SnapshotFact(FactOfAudit, frozen=True, kw_only=True):
    """The state of a running process or a core dump. Each has exactly one."""

    kind = "snapshot"

    target: Annotated[str, "What the report calls it."]
    running: Annotated[bool, "False for a core dump."]
    threads: Annotated[int, "How many threads it really has."]
    busy_threads: Annotated[int, "How many of them are running or waiting for a core, if it is running."]
    cores: Annotated[int, "How many cores its affinity and quota give it, if it is running."]
    oversubscribed: Annotated[bool, "Whether it has more busy threads than cores."]
    signal: Annotated[str, "If it crashed, the name of the signal. One that another process sent does not count."]
    on_stack: Annotated[Texts, "If it crashed, the names of the files whose code was on the stack, innermost first."]


class ChangedFileFact(FactOfAudit, frozen=True, kw_only=True):
    """A file that has changed on disk since a process loaded it."""

    kind = "changed-file"

    name: Annotated[str, "Its name."]
    path: Annotated[str, FOR_MESSAGES, "The path that it was loaded by."]
    change: Annotated[Change, "Whether that path leads to another file or to none, or the file itself was written to."]
