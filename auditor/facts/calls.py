"""Calls to runtimes."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.catalog.families import Family
from auditor.facts.base import Evidence, Fact, FamilyName, Texts, Threadings, TraitNames, Vendor, Vendors, symbol_names
from auditor.facts.runtimes import threading_words
from auditor.facts.subject import Subject, name_of
from auditor.loader.mapped import Mapped
from auditor.model import Integers
from auditor.runtimes.instances import Instance
from auditor.runtimes.threads import requested


class Calls(Fact, frozen=True, kw_only=True):
    """The BLAS, LAPACK or OpenMP calls that one file makes to one provider."""

    kind = "calls"

    family: Annotated[FamilyName, "The family of the symbols."]
    symbols: Annotated[Texts, "Their names."]
    consumer: Annotated[str, "The name of the file that calls."]
    consumer_traits: Annotated[TraitNames, "Its traits."]
    provider: Annotated[str, "The name of the file that answers."]
    provider_path: Annotated[str, "Its real path."]
    provider_traits: Annotated[TraitNames, "Its traits."]
    vendor: Annotated[Vendor, "The vendor of the runtime that answers."]
    threading: Annotated[Threadings, "Its threading."]
    integers: Annotated[Integers, "Its integer width."]
    interface_traits: Annotated[TraitNames, "The traits of its file that sets the calling convention."]
    one_thread: Annotated[bool, "Whether a variable holds it to one thread."]
    split: Annotated[bool, "Whether the consumer's calls of this family go to more than one runtime."]
    own: Annotated[bool, "Whether the consumer's own closure would have chosen the same runtime."]
    displaced: Annotated[Vendors, "The vendors of the other runtimes in that closure that could have answered."]
    displaced_name: Annotated[Texts, "The names of their main files."]
    displaced_path: Annotated[Texts, "The real paths of those files."]
    linked: Annotated[str, "The name of the file that the consumer's own closure would have chosen."]
    linked_integers: Annotated[Integers, "The integer width behind that file."]
    linked_traits: Annotated[TraitNames, "The traits of the file that sets the calling convention behind it."]
    partners: Annotated[Texts, "The main files of the other runtimes of this kind that the consumer calls."]
    partner_vendors: Annotated[Vendors, "Their vendors."]

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        answering: dict[tuple[Mapped, Family], dict[Instance, None]] = {}
        called: dict[Mapped, dict[Instance, None]] = {}
        for calls in subject.inventory.calls:
            if calls.runtime:
                called.setdefault(calls.consumer, {})[calls.runtime] = None
                answering.setdefault((calls.consumer, calls.family), {})[calls.runtime] = None
        for calls in subject.inventory.calls:
            runtime, symbols = calls.runtime, symbol_names(calls.references)
            sharing = answering.get((calls.consumer, calls.family), {})
            involved = [each.main for each in (*sharing, *calls.displaced)] or [calls.provider]
            interface, integers = _interface(subject, calls.provider, calls.family)
            linked_interface, linked_integers = _interface(subject, calls.linked, calls.family)
            partners = [
                each
                for each in called.get(calls.consumer, ())
                if each.kind == calls.family.runtime and each is not runtime
            ]
            setting = requested(runtime, subject.process.env) if runtime else None
            yield cls(
                evidence=Evidence(
                    cause=tuple(involved),
                    others=(calls.consumer, calls.provider),
                    symbols=symbols,
                    details=(name_of(calls.consumer),),
                ),
                family=calls.family.name,
                symbols=symbols,
                consumer=name_of(calls.consumer),
                consumer_traits=subject.traits(calls.consumer),
                provider=name_of(calls.provider),
                provider_path=subject.path(calls.provider),
                provider_traits=subject.traits(calls.provider),
                vendor=runtime.vendor if runtime else "unknown",
                threading=threading_words(runtime, runtime.threading_part) if runtime else ("unknown",),
                integers=integers,
                interface_traits=subject.traits(interface),
                one_thread=setting is not None and setting[1] == 1,
                split=len(sharing) > 1,
                own=calls.own,
                displaced=tuple(other.vendor for other in calls.displaced),
                displaced_name=tuple(name_of(other.main) for other in calls.displaced),
                displaced_path=tuple(subject.path(other.main) for other in calls.displaced),
                linked=name_of(calls.linked),
                linked_integers=linked_integers,
                linked_traits=subject.traits(linked_interface),
                partners=tuple(name_of(partner.main) for partner in partners),
                partner_vendors=tuple(partner.vendor for partner in partners),
            )


def _interface(subject: Subject, called: Mapped, family: Family) -> tuple[Mapped, Integers]:
    if not (runtime := subject.inventory.held_by(called, family.runtime)):
        return called, "unknown"
    interface = runtime.interface_behind(called)
    return interface, runtime.members[interface].integers or "unknown"
