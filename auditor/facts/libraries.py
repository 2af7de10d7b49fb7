"""The loaded files."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from msgspec.structs import replace

from auditor.facts.base import Evidence, Fact, Parts, Role, Texts, Threadings, TraitNames, Vendor
from auditor.facts.runtimes import threading_words
from auditor.facts.subject import Subject, name_of
from auditor.loader.mapped import Mapped
from auditor.model import FoundVia
from auditor.runtimes.instances import Instance


class Library(Fact, frozen=True, kw_only=True):
    """A loaded library or program. A file that holds two kinds of runtime gives one fact for each."""

    kind = "library"

    name: Annotated[str, "The file name that it was opened by."]
    path: Annotated[str, "Its real path."]
    soname: Annotated[str, "Its SONAME, if it has one."]
    found_via: Annotated[FoundVia, "How the loader found it."]
    needs: Annotated[Texts, "The names of the libraries that it asks for."]
    needed_by: Annotated[Texts, "The files that link it directly."]
    direct: Annotated[bool, "Whether a target, the host or a load links it directly."]
    system: Annotated[bool, "Whether it lies in one of the loader's default folders."]
    traits: Annotated[TraitNames, "The traits that it has."]
    role: Annotated[Role, "The kind of runtime that it is, is part of, or holds."] = "none"
    vendor: Annotated[Vendor, "That runtime's vendor."] = "none"
    part: Annotated[Parts, "Which part of the runtime it is."] = ()
    version: Annotated[str, "That runtime's version."] = "unknown"
    threading: Annotated[Threadings, "Its threading, or else that of its runtime; for MKL also the layer."] = ()
    integers: Annotated[Literal["lp64", "ilp64", "unknown", "none"], "Its integer width, or its runtime's."] = "none"
    linkage: Annotated[Literal["shared", "static", "none"], "Whether it is the runtime, or holds a copy."] = "none"

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        process = subject.process
        roots = {group.root for group in process.groups if not (group.load and subject.is_self_opened(group.root))}
        users: dict[Mapped, list[Mapped]] = {}
        for mapped in process.objects:
            for need in mapped.needs or ():
                users.setdefault(need, []).append(mapped)
        for mapped in process.objects:
            fact = cls(
                evidence=Evidence(cause=(mapped,)),
                name=name_of(mapped),
                path=subject.path(mapped),
                soname=mapped.file.soname or "",
                found_via=mapped.found_via,
                needs=tuple(mapped.file.needed),
                needed_by=tuple(map(name_of, users.get(mapped, ()))),
                direct=not roots.isdisjoint(users.get(mapped, ())),
                system=process.platform.is_system(mapped.path),
                traits=subject.traits(mapped),
            )
            runtimes = [runtime for runtime in subject.inventory.runtimes if mapped in runtime.members]
            yield from [fact._as_part_of(runtime, mapped) for runtime in runtimes] or [fact]

    def _as_part_of(self, runtime: Instance, mapped: Mapped) -> Self:
        identity = runtime.members[mapped]
        return replace(
            self,
            role=runtime.kind,
            vendor=runtime.vendor,
            part=(identity.part.part,) if identity.part.part else (),
            version=runtime.version or "unknown",
            threading=threading_words(runtime, mapped if identity.threading else runtime.threading_part),
            integers=identity.integers or runtime.integers,
            linkage=runtime.linkage,
        )
