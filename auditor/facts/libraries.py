"""The loaded files."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import Evidence, Fact, Kind, Parts, Texts, Threadings, TraitNames, Vendor, Version
from auditor.facts.runtimes import threading_words
from auditor.loader.mapped import Mapped
from auditor.loader.stack import is_refused_its_stack, wants_executable_stack
from auditor.model import FoundVia
from auditor.runtimes.loaded import LoadedRuntime
from auditor.text.printable import decoded


class LibraryFact(Fact, frozen=True, kw_only=True):
    """A loaded library or program. A file that holds two kinds of runtime gives one fact for each."""

    kind = "library"

    name: Annotated[str, "The file name that it was opened by."]
    path: Annotated[str, "Its real path."]
    folder: Annotated[str, "The folder of that path."]
    soname: Annotated[str, "Its SONAME, if it has one."]
    found_via: Annotated[FoundVia, "How the loader found it."]
    needs: Annotated[Texts, "The names of the libraries that it asks for."]
    needed_by: Annotated[Texts, "The files that link it directly."]
    direct: Annotated[bool, "Whether a target, the host or a load links it directly."]
    opened_late: Annotated[bool, "Whether it certainly comes in through dlopen, and not at start-up."] = False
    system: Annotated[bool, "Whether it lies in one of the loader's default folders."]
    traits: Annotated[TraitNames, "The traits that it has."]
    program: Annotated[bool, "Whether it is a program."]
    executable_stack: Annotated[bool, "Whether it asks for an executable stack."]
    relative_search_paths: Annotated[Texts, "The entries of its RPATH or RUNPATH that start at the working folder."]
    stack_refused: Annotated[
        bool,
        "Whether this process certainly fails to load it, because the loader refuses it an executable stack. False "
        "for a load that may not happen, and for a library that is audited alone and may be linked. A Python module "
        "is always opened.",
    ] = False
    role: Annotated[Kind, "The kind of runtime that it is, is part of, or holds."] = "none"
    vendor: Annotated[Vendor, "That runtime's vendor."] = "none"
    part: Annotated[Parts, "Which part of the runtime it is."] = ()
    version: Annotated[Version, "That runtime's version."] = "unknown"
    threading: Annotated[Threadings, "Its threading, or else that of its runtime; for MKL also the layer."] = ()
    integers: Annotated[Literal["lp64", "ilp64", "unknown", "none"], "Its integer width, or its runtime's."] = "none"
    linkage: Annotated[Literal["shared", "static", "none"], "Whether it is the runtime, or holds a copy."] = "none"

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        process = analysis.process
        roots = {group.root for group in process.groups if not (group.load and analysis.is_self_opened(group.root))}
        users = process.dependents()
        for mapped in process.objects:
            fact = cls(
                evidence=Evidence(cause=(mapped,)),
                name=name_of(mapped),
                path=analysis.path(mapped),
                soname=mapped.file.soname or "",
                found_via=mapped.found_via,
                needs=mapped.file.needed,
                needed_by=tuple(map(name_of, users.get(mapped, ()))),
                direct=not roots.isdisjoint(users.get(mapped, ())),
                opened_late=process.is_opened(mapped),
                system=process.platform.is_system(mapped.path),
                traits=analysis.traits(mapped),
                program=mapped.file.is_program,
                executable_stack=wants_executable_stack(mapped.file),
                stack_refused=mapped.certain and is_refused_its_stack(process, mapped),
                relative_search_paths=_relative_search_paths(mapped.file),
                folder=analysis.path(mapped).rpartition("/")[0],
            )
            runtimes = [runtime for runtime in analysis.inventory.runtimes if mapped in runtime.members]
            yield from [fact._as_part_of(runtime, mapped) for runtime in runtimes] or [fact]

    def _as_part_of(self, runtime: LoadedRuntime, mapped: Mapped) -> Self:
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


def _relative_search_paths(file: ElfFile) -> Texts:
    """The loader ignores a tag that is wholly empty, and an RPATH beside a RUNPATH."""
    if not (tag := file.rpath if file.runpath is None else file.runpath):
        return ()
    return tuple(
        f'"{decoded(entry)}"' for entry in tag.split(":") if not entry.startswith(("/", "$ORIGIN", "${ORIGIN}"))
    )
