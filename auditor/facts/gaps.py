"""What a runtime that is made of several files lacks."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.base import Evidence, Fact, Parts, Texts, Vendor
from auditor.facts.subject import Subject, name_of
from auditor.facts.unmet import MissingSymbol
from auditor.loader.mapped import Mapped
from auditor.runtimes.instances import Instance


class Gap(Fact, frozen=True, kw_only=True):
    """The parts of a runtime refer to something that is not loaded, or cannot open one of their own."""

    kind = "gap"

    vendor: Annotated[Vendor, "The runtime's vendor."]
    parts: Annotated[Parts, "Which of its parts are loaded."]
    lacks: Annotated[Texts, "The files that it cannot open; or else the absent layers; or else the symbols."]
    unopened: Annotated[Texts, "Those files."]
    absent: Annotated[Texts, "The required parts that are not loaded, if it opens none by itself."]
    consumers: Annotated[Texts, "The names of the parts with unmet references."]
    openmp_consumers: Annotated[Texts, "Those of them whose OpenMP calls are unmet."]

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        for runtime in subject.inventory.runtimes:
            parts = {mapped: identity.part.part for mapped, identity in runtime.members.items() if identity.part.part}
            unopened = [
                failure.name
                for failure in subject.process.map.failures
                if failure.needed_by in parts and failure.load and failure.name == failure.load.path
            ]
            unmet = {
                mapped: facts
                for mapped in parts
                if (facts := [fact for fact in MissingSymbol.of(subject, mapped) if not _is_explained(fact)])
            }
            if not unopened and not unmet:
                continue
            symbols = tuple(sorted({name for facts in unmet.values() for fact in facts for name in fact.symbols}))
            required = (part.part for part in runtime.signature.files if part.required and not unopened)
            absent = tuple(part for part in required if part and part not in parts.values())
            openmp_consumers = tuple(
                fact.consumer for facts in unmet.values() for fact in facts if fact.family == "openmp"
            )
            layers = (
                *(f"its {part} layer" for part in absent),
                *(f"an OpenMP runtime that suits {name}" for name in openmp_consumers),
            )
            callers = _unanswered_callers(subject, runtime) if absent else ()
            yield cls(
                evidence=Evidence(cause=(*unopened, *unmet, *callers), others=(runtime.main,), symbols=symbols),
                vendor=runtime.vendor,
                parts=tuple(parts.values()),
                lacks=tuple(unopened) or layers or symbols,
                unopened=tuple(unopened),
                absent=absent,
                consumers=tuple(map(name_of, unmet)),
                openmp_consumers=openmp_consumers,
            )


def _unanswered_callers(subject: Subject, runtime: Instance) -> Iterator[Mapped]:
    """The files that lack nothing but the runtime's interface."""
    for mapped in subject.process.objects:
        facts = [fact for fact in MissingSymbol.of(subject, mapped) if not _is_explained(fact)]
        if facts and all(subject.recogniser.family_of(fact.symbols[0]).runtime == runtime.kind for fact in facts):
            yield mapped


def _is_explained(fact: MissingSymbol) -> bool:
    # What a runtime opens by itself is bound lazily, and names much that is never called. Its threads are started.
    return fact.host_may_supply or fact.library_missing or (fact.self_opened and fact.family != "openmp")
