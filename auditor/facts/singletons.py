"""``GNU_UNIQUE`` variables, of which the loader keeps one for the whole process despite ``RTLD_LOCAL``."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.catalog.families import Family
from auditor.elf.file import ElfFile
from auditor.elf.symbols import STT_TLS, Reference
from auditor.facts.base import Evidence, Fact, FamilyName, Texts, symbol_names
from auditor.facts.subject import Subject, name_of
from auditor.loader.mapped import Mapped


class Singleton(Fact, frozen=True, kw_only=True):
    """Writable unique variables, in one family, that a file gets from outside its scope."""

    kind = "singleton"

    family: Annotated[FamilyName, "The family of the symbols."]
    symbols: Annotated[Texts, "Their names."]
    consumer: Annotated[str, "The name of the file that has its own copy, and does not use it."]
    provider: Annotated[str, "The name of the file whose copy it gets."]
    related: Annotated[bool, "Whether a library that both link defines them too, so that they are meant to be one."]

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        if len(subject.process.groups) < 2:
            return
        for consumer in subject.process.objects:
            for (provider, family, related), references in _shared(subject, consumer).items():
                symbols = symbol_names(references)
                yield cls(
                    evidence=Evidence(
                        cause=(provider,), others=(consumer,), symbols=symbols, details=(name_of(consumer),)
                    ),
                    family=family.name,
                    symbols=symbols,
                    consumer=name_of(consumer),
                    provider=name_of(provider),
                    related=related,
                )


def _shared(subject: Subject, consumer: Mapped) -> dict[tuple[Mapped, Family, bool], list[Reference]]:
    grouped: dict[tuple[Mapped, Family, bool], list[Reference]] = {}
    if not consumer.links.unique:
        return grouped
    process = subject.process
    scope = set(process.scope(consumer))
    for file, references in consumer.links.providers.items():
        if (provider := process.by_file[file]) in scope:
            continue
        common = set(consumer.closure()).intersection(provider.closure())
        for reference in sorted(references, key=lambda reference: reference.symbol.name):
            if _is_writable(file, name := reference.symbol.name):
                related = any(member.file.symbols.export(name) for member in common)
                grouped.setdefault((provider, subject.recogniser.family_of(name), related), []).append(reference)
    return grouped


def _is_writable(file: ElfFile, name: str) -> bool:
    if not (symbol := file.symbols.export(name)):
        return False
    holders = [*file.segments.loads, *filter(None, [file.segments.get("PT_GNU_RELRO")])]
    return symbol.type == STT_TLS or all(
        segment.writable and segment.type == "PT_LOAD"
        for segment in holders
        if 0 <= symbol.value - segment.address < segment.memory_size
    )
