"""What the user has declared, against what the process will do."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.catalog.kinds import RuntimeKind
from auditor.catalog.loading import Catalog
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, Kind, Texts, Vocabulary
from auditor.runtimes.loaded import LoadedRuntime
from auditor.runtimes.threads import OneThread


class ExpectationFact(Fact, frozen=True, kw_only=True):
    """One ``--expect``, held against one runtime that it concerns, or against there being none."""

    kind = "expectation"

    key: Annotated[Annotated[str, Vocabulary.EXPECTATION], "What it is about."]
    role: Annotated[Kind, "The kind of runtime that it concerns."]
    wanted: Annotated[str, "The value declared."]
    actual: Annotated[
        str, "The value found, or `none`. Against `parallel`, a threaded runtime on one thread has `threads=1`."
    ]
    met: Annotated[bool, "Whether the two agree."]
    name: Annotated[str, "The name of the runtime's main file, or else the process's."]
    held_to_one_by: Annotated[str, "Against `parallel`, the setting that holds the runtime to one thread."] = ""
    role_title: Annotated[str, FOR_MESSAGES, "What that kind of runtime is called."]
    variables_to_unset: Annotated[
        Texts, FOR_MESSAGES, "If it is held to one thread, the variables that rule out more."
    ] = ()
    variable_to_set: Annotated[str, FOR_MESSAGES, "In that case, the variable that asks for more."] = ""

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        for key, wanted in analysis.scenario.expect.items():
            yield from cls._of(analysis, _kinds_concerned(analysis.catalog, key), key, wanted)

    @classmethod
    def _of(cls, analysis: Analysis, kinds: list[RuntimeKind], key: str, wanted: str) -> Iterator[Self]:
        inventory, details = analysis.inventory, (f"{key}={wanted}",)
        # Either a dispatcher or its back ends may be what is declared.
        passed_over = {
            each
            for dispatcher, back_ends in inventory.back_ends.items()
            for each in (back_ends if dispatcher.vendor == wanted else [dispatcher])
        }
        in_use = [
            (kind, each)
            for kind in kinds
            for each in inventory.of_kind(kind.name)
            if not inventory.is_idle(each) and each not in passed_over
        ]
        for kind, runtime in in_use:
            is_held = wanted == "parallel" and runtime in analysis.threads.held_to_one
            one = analysis.threads.why_one(runtime) if is_held else OneThread()
            actual = "threads=1" if is_held else _value(runtime, key)
            is_parallel = actual == "pthreads" or actual in analysis.catalog.thread_pools
            yield cls(
                evidence=Evidence(cause=(runtime.main,), details=details),
                key=key,
                role=kind.name,
                role_title=kind.title or kind.name,
                wanted=wanted,
                actual=actual,
                name=name_of(runtime.main),
                met=is_parallel if wanted == "parallel" else actual == wanted,
                held_to_one_by=one.settings,
                variables_to_unset=one.to_unset,
                variable_to_set=one.to_set,
            )
        if not in_use:
            yield cls(
                evidence=Evidence(cause=details),
                key=key,
                role=kinds[0].name,
                role_title=kinds[0].title or kinds[0].name,
                wanted=wanted,
                actual="none",
                name=analysis.scenario.name,
                met=is_met_by_absence(analysis.catalog, key, wanted, analysis.kinds_nearby),
            )


def _value(runtime: LoadedRuntime, key: str) -> str:
    return {"threading": runtime.threading, "integers": runtime.integers}.get(key, runtime.vendor)


def _kinds_concerned(catalog: Catalog, key: str) -> list[RuntimeKind]:
    return [kind for kind in catalog.kinds.values() if key == kind.name or key in kind.expect]


def is_met_by_absence(catalog: Catalog, key: str, wanted: str, kinds_nearby: frozenset[str]) -> bool:
    """Most modules of a package use no runtime, so it is enough that some process of the audit has one."""
    return (
        wanted in ("none", "sequential")
        or any(kind.name in kinds_nearby for kind in _kinds_concerned(catalog, key))
        or (wanted == "parallel" and not kinds_nearby.isdisjoint(catalog.thread_pools))
    )
