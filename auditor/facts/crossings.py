"""Calls from code on one OpenMP runtime into code on another."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.elf.symbols import SHN_UNDEF
from auditor.facts.base import Evidence, Fact, Texts, TraitNames, symbol_names
from auditor.facts.subject import Subject, name_of
from auditor.loader.mapped import Mapped
from auditor.runtimes.instances import Instance


class Crossing(Fact, frozen=True, kw_only=True):
    """One file calls another, and their OpenMP calls go to different runtimes."""

    kind = "crossing"

    symbols: Annotated[Texts, "What it calls."]
    consumer: Annotated[str, "The name of the file that calls."]
    consumer_traits: Annotated[TraitNames, "Its traits."]
    consumer_runtime: Annotated[str, "The name of its OpenMP runtime."]
    provider: Annotated[str, "The name of the file that is called."]
    provider_traits: Annotated[TraitNames, "Its traits."]
    provider_runtime: Annotated[str, "The name of its OpenMP runtime."]
    openmp_preload: Annotated[str, "The path of a loaded OpenMP runtime that could take the calls of all the others."]

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        if len(subject.inventory.of_kind("openmp")) < 2:
            return
        runtime_of: dict[Mapped, Instance] = {
            calls.consumer: calls.runtime
            for calls in subject.inventory.calls
            if calls.runtime and calls.runtime.kind == "openmp"
        }
        for consumer, outer in runtime_of.items():
            for file, references in consumer.links.providers.items():
                provider = subject.process.by_file[file]
                if (inner := runtime_of.get(provider, outer)) is outer:
                    continue
                # A template that both instantiate is no call from one to the other.
                if symbols := symbol_names(each for each in references if each.symbol.section == SHN_UNDEF):
                    consumer_runtime, provider_runtime = subject.names_apart(outer.main, inner.main)
                    yield cls(
                        evidence=Evidence(
                            cause=(outer.main, inner.main),
                            others=(consumer, provider),
                            symbols=symbols,
                            details=(f"{name_of(consumer)} {name_of(provider)}",),
                        ),
                        symbols=symbols,
                        consumer=name_of(consumer),
                        consumer_traits=subject.traits(consumer),
                        consumer_runtime=consumer_runtime,
                        provider=name_of(provider),
                        provider_traits=subject.traits(provider),
                        provider_runtime=provider_runtime,
                        openmp_preload=subject.openmp_preload,
                    )
