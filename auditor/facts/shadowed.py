"""A file that is never loaded, because another build has taken its name first."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, Texts
from auditor.facts.captures import is_home_of_safe_family
from auditor.facts.culprits import linked_libraries
from auditor.facts.moves import are_one_package
from auditor.loader.mapped import Mapped
from auditor.loader.search import Found


class ShadowedFact(Fact, frozen=True, kw_only=True):
    """A file's RPATH or RUNPATH leads to one build of a library, but an earlier load has brought in another."""

    kind = "shadowed-library"

    name: Annotated[str, "The name that both have."]
    consumer: Annotated[str, "The name of the file that needs it."]
    differing: Annotated[int, "How many definitions that it uses have another size, and no version in common."]
    resized: Annotated[Texts, "The variables among them."]
    runtime: Annotated[bool, "Whether it is a runtime."]
    mixes_safely: Annotated[bool, "Whether it is the library of a family that does."]
    at_crash: Annotated[bool, "Whether a recorded run crashed in the consumer and the build that it gets."]
    path: Annotated[str, FOR_MESSAGES, "The real path of the build that it gets."]
    own_path: Annotated[str, FOR_MESSAGES, "That of its own."]
    intruder: Annotated[str, FOR_MESSAGES, "The import or load that brought in the first."]
    victim: Annotated[str, FOR_MESSAGES, "The import or load that brought in the consumer."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        process = analysis.process
        for consumer in process.by_file.values() if len(process.groups) > 2 else ():
            for name, library in linked_libraries(process, consumer) if _has_search_path(consumer) else ():
                is_earlier = library.groups[0] is not consumer.groups[0] and not process.is_at_start(library)
                if is_earlier and not are_one_package(library, consumer):
                    own = process.map.search.find(name, consumer)
                    if (
                        isinstance(own, Found)
                        and own.file is not library.file
                        and own.via in ("rpath", "runpath")
                        and not _lacks(analysis, consumer, own)
                    ):
                        yield cls._of(analysis, consumer, library, own)

    @classmethod
    def _of(cls, analysis: Analysis, consumer: Mapped, library: Mapped, own: Found) -> Self:
        root, references = analysis.process.platform.root, consumer.bindings.providers.get(library.file, frozenset())
        compared = analysis.recogniser.compare_definitions(own.file, library.file, references)
        differing = [each for each in compared if each.is_strong and each.differ and not each.share_a_version]
        own_path = root.real(own.path)
        intruder, victim = analysis.origins_apart(library, consumer)
        return cls(
            evidence=Evidence(
                cause=(library,),
                others=(consumer,),
                unloaded=(own_path,),
                symbols=tuple(each.name for each in differing),
                details=(name_of(consumer),),
            ),
            name=name_of(library),
            consumer=name_of(consumer),
            differing=len(differing),
            resized=tuple(each.name for each in differing if each.is_variable),
            runtime=bool(analysis.recogniser.as_runtime(library.file)),
            mixes_safely=is_home_of_safe_family(analysis, library),
            at_crash={library.path, consumer.path}.issubset(analysis.scenario.observed.crashed_in),
            path=analysis.path(library),
            own_path=root.display(own_path),
            intruder=intruder,
            victim=victim,
        )


def _lacks(analysis: Analysis, consumer: Mapped, own: Found) -> bool:
    """Whether the other build lacks a symbol. The fact about that symbol names both files."""
    return any(analysis.process.binder.satisfies(own.file, reference) for reference in consumer.bindings.unmet)


def _has_search_path(mapped: Mapped) -> bool:
    return bool(mapped.file.rpath or mapped.file.runpath or (mapped.parent and mapped.parent.file.rpath))
