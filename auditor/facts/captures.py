"""References that a global load or a preload takes away from their own closure."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from auditor.catalog.families import Family, Nature
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, FamilyName, Texts
from auditor.facts.exports import is_home
from auditor.facts.moves import Move, are_shipped_together, have_one_name
from auditor.loader.mapped import Mapped
from auditor.runtimes.builds import Definitions

_ENOUGH_TO_COMPARE = 8
"""Fewer functions may well have the same sizes in two builds."""


class CaptureFact(Fact, frozen=True, kw_only=True):
    """One file's references to strong definitions, in one family, that an outsider answers instead."""

    kind = "capture"

    family: Annotated[FamilyName, "The family of the symbols."]
    nature: Annotated[Nature, "That family's nature."]
    symbols: Annotated[Texts, "Their names."]
    consumer: Annotated[str, "The name of the file that refers to them."]
    provider: Annotated[str, "The name of the file that answers."]
    provider_is_home: Annotated[bool, "Whether that is the family's own library."]
    provider_is_linked: Annotated[bool, "Whether the consumer links that file anyway."]
    between_runtimes: Annotated[bool, "Whether both are runtimes of one kind, or one is and the other holds a copy."]
    between_copies: Annotated[bool, "Whether both are copies of one library, with the same version of each symbol."]
    same_build: Annotated[bool, "Whether many of the symbols move, and each has the same size in both files."] = False
    mixes_safely: Annotated[bool, "Whether the family, or the one whose library they are taken from, does."] = False
    shipped_together: Annotated[bool, "Whether one file links the other, or one Python package brings in both."] = False
    by: Annotated[Literal["global", "preload"], "How it got ahead."]
    rightful: Annotated[str, FOR_MESSAGES, "The name of the file that would have answered."]
    embedder: Annotated[
        str, FOR_MESSAGES, "The name of one of the two that is some other library with the code inside it."
    ]
    intruder: Annotated[str, FOR_MESSAGES, "The name of the global load or preload that brought it in."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        for move in analysis.moves if analysis.intruders else ():
            intruder = analysis.intruders.get(move.provider)
            # A file that becomes global only with the consumer's own load is ahead by link order.
            if intruder and (intruder.found_via == "preload" or move.provider not in move.consumer.groups[0].members):
                yield from cls._of(analysis, move, intruder)

    @classmethod
    def _of(cls, analysis: Analysis, move: Move, intruder: Mapped) -> Iterator[Self]:
        consumer, provider, rightful, _ = move
        strong = [each for each in analysis.definitions_of(move) if each.is_strong]
        by_family: dict[Family, list[Definitions]] = {}
        for each in strong:
            by_family.setdefault(each.family, []).append(each)
        for family, definitions in by_family.items():
            symbols = tuple(each.name for each in definitions)
            yield cls(
                evidence=Evidence(
                    cause=(provider, rightful),
                    others=(consumer,),
                    symbols=symbols,
                    details=(f"{family.name} {name_of(consumer)}",),
                ),
                family=family.name,
                nature=family.nature,
                symbols=symbols,
                consumer=name_of(consumer),
                rightful=name_of(rightful),
                provider=name_of(provider),
                provider_is_home=is_home(provider, family),
                provider_is_linked=provider in consumer.closure(),
                between_runtimes=are_runtimes(analysis, provider, rightful),
                between_copies=have_one_name(provider, rightful) and all(each.share_a_version for each in definitions),
                same_build=are_one_build(strong),
                mixes_safely=family.mixes_safely or is_home_of_safe_family(analysis, rightful),
                shipped_together=intruder.found_via != "preload" and are_shipped_together(provider, rightful),
                embedder=embedder(analysis, family, provider, rightful),
                by="preload" if intruder.found_via == "preload" else "global",
                intruder=name_of(intruder),
            )


def are_one_build(definitions: list[Definitions]) -> bool:
    return len(definitions) >= _ENOUGH_TO_COMPARE and not any(each.differ for each in definitions)


def are_runtimes(analysis: Analysis, provider: Mapped, rightful: Mapped) -> bool:
    ours, theirs = (analysis.recogniser.judged_identities(mapped.file) for mapped in (provider, rightful))
    return any(kind in theirs and not (identity.static and theirs[kind].static) for kind, identity in ours.items())


def is_home_of_safe_family(analysis: Analysis, mapped: Mapped) -> bool:
    return any(family.mixes_safely and is_home(mapped, family) for family in analysis.catalog.families)


def embedder(analysis: Analysis, family: Family, *files: Mapped) -> str:
    """The first of some files that is neither a runtime nor the family's own library."""
    for mapped in files:
        if not analysis.recogniser.as_runtime(mapped.file) and not is_home(mapped, family):
            return name_of(mapped)
    return ""
