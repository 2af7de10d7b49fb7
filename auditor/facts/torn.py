"""Functions and variables that only work together, and that one caller gets from two files."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, FamilyName, Texts
from auditor.facts.moves import are_one_package
from auditor.loader.mapped import Mapped


class TornStateFact(Fact, frozen=True, kw_only=True):
    """A file uses a `shared-state` part of a family, and reaches two copies of it, directly or through the first."""

    kind = "torn-state"

    family: Annotated[FamilyName, "The family."]
    part: Annotated[str, "The name of the part, such as `std::call_once`."]
    consumer: Annotated[str, "The name of the file that uses it."]
    providers: Annotated[Texts, "The names of the files whose copies it reaches."]
    shipped_together: Annotated[bool, "Whether the consumer's own load, or its Python package, brings in every copy."]
    deepbind: Annotated[bool, "Whether the consumer is opened with `RTLD_DEEPBIND`."]
    at_crash: Annotated[bool, "Whether a recorded run crashed in the consumer."]
    intruder: Annotated[
        str, FOR_MESSAGES, "The import, load or preload that brought in the copy that it does not link."
    ]
    victim: Annotated[str, FOR_MESSAGES, "The import or load that brought in the consumer."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        process = analysis.process
        if not analysis.intruders and len(process.groups) < 2:
            return
        for family in analysis.catalog.families:
            for part in family.shared_state:
                holders = [each for each in process.by_file.values() if each.file.symbols.exports_among(part.symbols)]
                if len([each for each in holders if each.file is not process.platform.loader]) > 1:
                    yield from cls._of(analysis, family.name, part.name, part.symbols)

    @classmethod
    def _of(cls, analysis: Analysis, family: str, part: str, names: Texts) -> Iterator[Self]:
        reached = {each: _providers(analysis, each, names) for each in analysis.process.by_file.values()}
        for consumer, direct in reached.items():
            providers = list(dict.fromkeys([*direct, *(further for each in direct for further in reached[each])]))
            if len(providers) < 2 or analysis.process.is_at_start(consumer):
                continue
            own = set(consumer.groups[0].members)
            strangers = [each for each in providers if each not in own and not are_one_package(each, consumer)]
            load = consumer.groups[0].load
            intruder, victim = analysis.origins_apart(strangers[0], consumer) if strangers else ("", "")
            yield cls(
                evidence=Evidence(
                    cause=tuple(providers),
                    others=(consumer,),
                    symbols=tuple(filter(consumer.file.symbols.references_to, names)),
                    details=(f"{part} {name_of(consumer)}",),
                ),
                family=family,
                part=part,
                consumer=name_of(consumer),
                providers=tuple(map(name_of, providers)),
                shipped_together=not strangers,
                deepbind=load is not None and load.mode == "deepbind",
                at_crash=consumer.path in analysis.scenario.observed.crashed_in,
                intruder=intruder,
                victim=victim or analysis.origin_of(consumer),
            )


def _providers(analysis: Analysis, consumer: Mapped, names: Texts) -> list[Mapped]:
    file, bindings = consumer.file, consumer.bindings
    references = (each for name in names for each in file.symbols.references_to(name) if each not in bindings.unmet)
    return list(dict.fromkeys(analysis.process.by_file[bindings.provider_of(each, file)] for each in references))
