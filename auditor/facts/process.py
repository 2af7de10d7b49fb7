"""The process as a whole: what it is, its variables and its thread budget."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, Texts
from auditor.model.scenario import InstalledAs


class ProcessFact(Fact, frozen=True, kw_only=True):
    """The process. There is always exactly one."""

    kind = "process"

    target: Annotated[str, "What the report calls it."]
    library_alone: Annotated[bool, "Whether it is one library, with no host and no other load."]
    installed_as: Annotated[InstalledAs, "What its target is, if that was found in an environment."] = "none"
    libc: Annotated[Literal["glibc", "musl"], "Whose loader it has."]
    machine: Annotated[str, "Its architecture, such as `x86_64` or `aarch64`."]
    settings: Annotated[
        Texts, "Each variable that affects linking or threads, as `NAME=value` with the value in lower case."
    ]
    untrimmed_settings: Annotated[Texts, "The same, with the blanks around each value kept."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        platform = analysis.process.platform
        yield cls(
            evidence=Evidence(cause=()),
            target=analysis.scenario.name,
            library_alone=analysis.is_library_alone,
            installed_as=analysis.scenario.installed_as,
            libc="musl" if platform.is_musl else "glibc",
            machine=platform.architecture.machine,
            settings=analysis.settings,
            untrimmed_settings=tuple(f"{name}={value.lower()}" for name, value in analysis.process.env.items()),
        )


class BudgetFact(Fact, frozen=True, kw_only=True):
    """The thread budget. There is one if ``--workers`` is given."""

    kind = "budget"

    workers: Annotated[int, "The number of processes."]
    cores: Annotated[int, "The cores that they share."]
    threads: Annotated[int, "The threads of all their pools."]
    pools: Annotated[Texts, FOR_MESSAGES, "Each pool's file and size."]
    oversubscribed: Annotated[
        bool, "Whether there are more threads than cores, and a pool larger than a worker's share."
    ]
    exports: Annotated[Texts, FOR_MESSAGES, "The settings that fit."]
    uncontrolled: Annotated[Texts, FOR_MESSAGES, "The files of the pools that no variable reaches."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        if budget := analysis.budget:
            yield cls(
                evidence=Evidence(cause=tuple(pool.main for pool in budget.pools)),
                workers=budget.workers,
                cores=budget.cores,
                threads=budget.threads,
                pools=tuple(f"{size} in {name_of(pool.main)}" for pool, size in budget.pools.items()),
                oversubscribed=budget.oversubscribed,
                exports=budget.exports,
                uncontrolled=tuple(name_of(each.pool.main) for each in budget.demands if not each.own_variable),
            )
