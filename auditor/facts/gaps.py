"""What a runtime that is made of several files lacks."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.base import Evidence, Fact, Parts, Texts, Vendor
from auditor.facts.subject import Subject, name_of
from auditor.facts.unmet import MissingSymbol


class Gap(Fact, frozen=True, kw_only=True):
    """The parts of a runtime refer to something that is not loaded, or cannot open one of their own."""

    kind = "gap"

    vendor: Annotated[Vendor, "The runtime's vendor."]
    parts: Annotated[Parts, "Which of its parts are loaded."]
    lacks: Annotated[Texts, "The files that it cannot open or, if there are none, the symbols."]
    unopened: Annotated[Texts, "Those files."]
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
            yield cls(
                evidence=Evidence(cause=(*unopened, *unmet), others=(runtime.main,), symbols=symbols),
                vendor=runtime.vendor,
                parts=tuple(parts.values()),
                lacks=tuple(unopened) or symbols,
                unopened=tuple(unopened),
                consumers=tuple(map(name_of, unmet)),
                openmp_consumers=tuple(
                    fact.consumer for facts in unmet.values() for fact in facts if fact.family == "openmp"
                ),
            )


def _is_explained(fact: MissingSymbol) -> bool:
    # What a runtime opens by itself is bound lazily, and names much that is never called. Its threads are started.
    return fact.host_may_supply or fact.library_missing or (fact.self_opened and fact.family != "openmp")
