"""Other projects' code that a library carries and offers to the whole process."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.catalog.families import Family, Nature
from auditor.facts.base import Evidence, Fact, FamilyName, Texts
from auditor.facts.subject import Subject, name_of
from auditor.globs import matcher
from auditor.loader.mapped import Mapped


class Export(Fact, frozen=True, kw_only=True):
    """A library exports the code of a family, and is not that family's own library."""

    kind = "export"

    family: Annotated[FamilyName, "The family."]
    nature: Annotated[Nature, "Its nature."]
    symbols: Annotated[Texts, "The exports that show it."]
    name: Annotated[str, "The library's name."]
    path: Annotated[str, "Its real path."]
    system: Annotated[bool, "Whether it lies in one of the loader's default folders."]
    target: Annotated[bool, "Whether it is the file under audit."]

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        for mapped in subject.process.objects:
            for family, markers in subject.recogniser.families_held(mapped.file).items():
                if mapped.file.is_program or not _is_embedded(subject, mapped, family):
                    continue
                yield cls(
                    evidence=Evidence(cause=(mapped,), symbols=tuple(markers), details=(family.name,)),
                    family=family.name,
                    nature=family.nature,
                    symbols=tuple(markers),
                    name=name_of(mapped),
                    path=subject.path(mapped),
                    system=subject.process.platform.is_system(mapped.path),
                    target=mapped.found_via == "target",
                )


def is_home(mapped: Mapped, family: Family) -> bool:
    return matcher(family.home)(mapped.file.soname or name_of(mapped))


def _is_embedded(subject: Subject, mapped: Mapped, family: Family) -> bool:
    if family.runtime:
        runtime = subject.inventory.held_by(mapped, family.runtime)
        return runtime is not None and runtime.linkage == "static"
    return not is_home(mapped, family)
