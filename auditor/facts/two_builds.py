"""Two files that define the same things, and the evidence of whether it harms the process that both are in use."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from auditor.catalog.families import OTHER
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, Texts
from auditor.facts.captures import are_one_build, are_runtimes, embedder, is_home_of_safe_family
from auditor.facts.doubles import Double, find_doubles
from auditor.facts.moves import Move, are_loaded_together, are_one_package, are_shipped_together, have_one_name
from auditor.loader.mapped import Mapped
from auditor.runtimes.builds import Definitions, overlap

By = Literal["global", "preload", "program", "link-order", "reused-name", "plug-in"]


class TwoBuildsFact(Fact, frozen=True, kw_only=True):
    """Code that was linked against one file gets another's definitions of the same names, for some or all of its uses.

    The two files are not shipped together: neither links the other, and no one Python package, or packaged file in an
    environment, brings in both. The counts are of strong definitions, outside the families that are harmless, mix
    safely or are a runtime's interface.
    """

    kind = "two-builds"

    by: Annotated[
        By,
        "How the other got in: by an earlier global load, as a preload or the program itself, by link order, behind a "
        "library of a name that was loaded already, or as the opener of a plug-in.",
    ]
    provider: Annotated[str, "The name of the file that gets in."]
    rightful: Annotated[str, "The name of the file that the code was linked against."]
    consumers: Annotated[Texts, "The names of the files whose references are concerned."]
    symbols: Annotated[Texts, "The names of those references, the most telling first."]
    overlap: Annotated[int, "The percentage of the rightful file's exports that the provider has too."]
    same_name: Annotated[bool, "Whether their names differ only in a version or a hash."]
    fragile: Annotated[bool, "Whether some are of a fragile family, and no shared symbol version covers them."] = False
    same_build: Annotated[bool, "Whether many symbols move, and each has the same size in both files."] = False
    differing: Annotated[int, "How many of those that move have another size in the provider."] = 0
    differing_cxx: Annotated[int, "How many of those are C++ functions, whose objects may be laid out otherwise."] = 0
    kept: Annotated[int, "The most references that one consumer still has to the rightful file."] = 0
    resized: Annotated[Texts, "The variables that move to one of another size."] = ()
    doubled: Annotated[Texts, "The variables of which code that works together uses two copies."] = ()
    between_runtimes: Annotated[
        bool, "Whether both are runtimes of one kind, or one is and the other holds a copy."
    ] = False
    at_crash: Annotated[
        bool, "Whether a recorded run crashed between the two, and their code differs, if only in inline functions."
    ] = False
    rightful_bypassed: Annotated[bool, "Whether nothing can call the rightful file any more."] = False
    failed_there: Annotated[bool, "Whether a recorded run failed, and a consumer came in with its last load."] = False
    intruder: Annotated[str, FOR_MESSAGES, "The import, load or preload that brought in the provider."]
    victim: Annotated[str, FOR_MESSAGES, "The import or load that brought in the first consumer."]
    reused: Annotated[str, FOR_MESSAGES, "The path of the library whose name was loaded already."] = ""
    embedder: Annotated[str, FOR_MESSAGES, "The name of one of the two that has a known family's code inside it."] = ""

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        pairs: dict[tuple[Mapped, Mapped], list[Move]] = {}
        for move in analysis.moves:
            pairs.setdefault((move.provider, move.rightful), []).append(move)
        for (provider, rightful), moves in pairs.items():
            is_tested = are_shipped_together(provider, rightful) or _are_packaged_together(analysis, provider, rightful)
            if not is_tested and (fact := cls._of_moves(analysis, moves)):
                yield fact
        for double in find_doubles(analysis):
            if not are_one_package(double.ours, double.theirs):
                yield cls._of_double(analysis, double)

    @classmethod
    def _of_moves(cls, analysis: Analysis, moves: list[Move]) -> Self | None:
        _, provider, rightful, _ = moves[0]
        by_consumer = {move.consumer: analysis.definitions_of(move) for move in moves}
        everything = list({each.name: each for moved in by_consumer.values() for each in moved}.values())
        counted = [] if is_home_of_safe_family(analysis, rightful) else list(filter(_counts, everything))
        at_crash = _is_at_crash(analysis, moves, everything)
        if not (telling := sorted(counted or filter(_may_crash, everything * at_crash), key=_least_telling)):
            return None
        fragile = {
            each.family: None for each in counted if each.family.nature == "fragile" and not each.share_a_version
        }
        names = {each.name for each in telling if not fragile or each.family in fragile}
        details = {
            f"{each.family.name} {name_of(consumer)}": consumer
            for consumer, moved in by_consumer.items()
            for each in moved
            if each.name in names
        }
        consumers = tuple(dict.fromkeys(details.values()))
        differing = [each for each in counted if each.differ]
        symbols = tuple(each.name for each in telling)
        provider_name, rightful_name = analysis.names_apart(provider, rightful)
        intruder, victim = analysis.origins_apart(analysis.intruders.get(provider, provider), consumers[0])
        return cls(
            evidence=Evidence(cause=(provider, rightful), others=consumers, symbols=symbols, details=tuple(details)),
            by=_how_ahead(analysis, provider, consumers[0]),
            provider=provider_name,
            rightful=rightful_name,
            consumers=tuple(map(name_of, consumers)),
            symbols=symbols,
            overlap=overlap(rightful.file, provider.file),
            same_name=have_one_name(rightful, provider),
            fragile=bool(fragile),
            same_build=are_one_build(counted),
            differing=len(differing),
            differing_cxx=sum(each.is_cxx_function for each in differing),
            kept=max(
                len(each.bindings.providers.get(rightful.file, ())) * (each is not rightful) for each in consumers
            ),
            resized=tuple(each.name for each in differing if each.is_variable),
            between_runtimes=are_runtimes(analysis, provider, rightful),
            at_crash=at_crash,
            rightful_bypassed=rightful not in analysis.reachable,
            failed_there=not analysis.last_load_of_failed_run.isdisjoint(consumers),
            intruder=intruder,
            victim=victim,
            embedder=embedder(analysis, family, provider, rightful)
            if (family := next(iter(fragile), OTHER)).home
            else "",
        )

    @classmethod
    def _of_double(cls, analysis: Analysis, double: Double) -> Self:
        consumer, partner, ours, theirs, variables = double
        provider_name, rightful_name = analysis.names_apart(theirs, ours)
        intruder, victim = analysis.origins_apart(partner, consumer)
        return cls(
            evidence=Evidence(
                cause=(theirs, ours), others=(partner, consumer), symbols=variables, details=(name_of(consumer),)
            ),
            by="plug-in" if partner is theirs else "reused-name",
            provider=provider_name,
            rightful=rightful_name,
            consumers=(name_of(consumer),),
            symbols=variables,
            overlap=overlap(ours.file, theirs.file),
            same_name=have_one_name(ours, theirs),
            doubled=variables,
            between_runtimes=are_runtimes(analysis, theirs, ours),
            intruder=intruder,
            victim=victim,
            reused="" if partner is theirs else analysis.path(partner),
        )


def _are_packaged_together(analysis: Analysis, first: Mapped, second: Mapped) -> bool:
    """Whether a distribution's own file links both. Two releases of one library are a mix that nobody has tested."""
    return analysis.scenario.is_packaged and are_loaded_together(first, second) and not have_one_name(first, second)


def _counts(definitions: Definitions) -> bool:
    family = definitions.family
    return definitions.is_strong and family.nature not in ("harmless", "runtime") and not family.mixes_safely


def _may_crash(definitions: Definitions) -> bool:
    """An inline function that two compilers have built in different ways can. It seldom does."""
    return definitions.differ and definitions.family.nature != "harmless"


def _least_telling(definitions: Definitions) -> tuple[bool, bool, bool]:
    return not (definitions.differ and definitions.is_variable), definitions.family is OTHER, not definitions.differ


def _is_at_crash(analysis: Analysis, moves: list[Move], everything: list[Definitions]) -> bool:
    """Both sides must be on the stack. What a program starts with, such as the C library, always is."""
    on_stack, (_, provider, rightful, _) = analysis.scenario.observed.crashed_in, moves[0]

    def is_evidence(mapped: Mapped) -> bool:
        is_always_there = analysis.process.is_at_start(mapped) and analysis.process.platform.is_system(mapped.path)
        return mapped.path in on_stack and not is_always_there and not is_home_of_safe_family(analysis, mapped)

    victims = rightful, *(move.consumer for move in moves)
    return is_evidence(provider) and any(map(is_evidence, victims)) and any(map(_may_crash, everything))


def _how_ahead(analysis: Analysis, provider: Mapped, consumer: Mapped) -> By:
    intruder = analysis.intruders.get(provider)
    if intruder and intruder.found_via == "preload":
        return "preload"
    if provider in consumer.groups[0].members and not provider.file.is_program:
        return "link-order"
    return "global" if intruder else "program"
