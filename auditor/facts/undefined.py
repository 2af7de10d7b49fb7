"""Strong references that no file in scope defines."""

import os
from collections.abc import Iterator
from itertools import accumulate
from operator import attrgetter
from typing import Annotated, Literal, NamedTuple, Self

from auditor.catalog.families import Family
from auditor.elf.file import ElfFile
from auditor.elf.symbols import STB_WEAK, Reference
from auditor.facts.absent import AbsentLibraries, PossibleDefiners
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, FamilyName, Kind, Texts, Vendor, symbol_names
from auditor.facts.culprits import Clue, Culprit, WonBy, culprit_of, won_by
from auditor.loader.mapped import Mapped
from auditor.loader.search import Found
from auditor.loader.versions import missing_versions

_IN_EVERY_HOST = ("libc.so.6", "libm.so.6")
_LOADER_FAILURE = 127
"""The status with which the loader ends a process when a call cannot be bound."""

InRun = Literal["never-called", "failed", "only-imported", "unknown"]


class _Group(NamedTuple):
    """What the references of one fact have in common."""

    family: Family
    from_host: bool
    absent_definers: PossibleDefiners
    unloaded_library: str


class MissingSymbolFact(Fact, frozen=True, kw_only=True):
    """One file's strong references, in one family, that have no provider."""

    kind = "missing-symbol"

    family: Annotated[FamilyName, "The family of the symbols."]
    role: Annotated[Kind, "The kind of runtime that they are the interface of, or `none`."]
    symbols: Annotated[Texts, "Their names."]
    consumer: Annotated[str, "The name of the file that refers to them."]
    consumer_vendor: Annotated[Vendor, "Its vendor, if it is a runtime."]
    self_opened: Annotated[bool, "Whether a runtime opened it by itself."]
    host_may_supply: Annotated[bool, "Whether the host is unknown, and could plausibly define them."]
    library_missing: Annotated[bool, "Whether a library that might define them is missing."]
    missing_libraries: Annotated[Texts, FOR_MESSAGES, "The names of those libraries."]
    in_missing_library: Annotated[bool, "Whether their version, or its known interface, shows that one of those does."]
    out_of_scope: Annotated[Texts, FOR_MESSAGES, "Loaded files that define them, out of the consumer's reach."]
    in_run: Annotated[
        InRun,
        "What a recorded run shows of functions that are bound at their first call: that it ended without calling "
        "them, or that it ended as the loader ends a process whose call it cannot bind. With no run, "
        "`only-imported` is for a file that a Python import opens with `RTLD_LAZY`.",
    ] = "unknown"
    unloaded_library: Annotated[str, "The part of the C library that defines them, if nothing has loaded it."] = ""
    runtime_calls: Annotated[
        Texts, "In that case, if the consumer is part of a runtime, what the process calls in that."
    ] = ()
    expected_by: Annotated[
        Clue,
        "How the library that should define them is known: a file that lost the search to it has them, it has them "
        "with the other `std::string`, their version names it, or it supplies others with their prefix.",
    ] = "none"
    won_by: Annotated[WonBy, "Why that file was loaded for its name."] = "none"
    expected_in: Annotated[str, FOR_MESSAGES, "The real path of that library."] = ""
    loaded_by: Annotated[str, FOR_MESSAGES, "The import or load that brought it in."] = ""
    victim: Annotated[str, FOR_MESSAGES, "The import or load that brought in the consumer, if another."] = ""
    candidate: Annotated[str, FOR_MESSAGES, "The file that lost the search to it, and has them."] = ""
    certain: Annotated[bool, "Whether the load is sure to happen."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        return (fact for consumer in analysis.process.objects for fact in cls.of(analysis, consumer))

    @classmethod
    def of(cls, analysis: Analysis, consumer: Mapped) -> Iterator[Self]:
        if not (grouped := _grouped(analysis, consumer)):
            return
        process, runtime = analysis.process, analysis.recogniser.as_runtime(consumer.file)
        for (family, from_host, absent_definers, unloaded_library), references in grouped.items():
            symbols = symbol_names(references)
            definers = [] if from_host else _definers(analysis, references)
            is_explained = from_host or definers or absent_definers.names or analysis.is_self_opened(consumer)
            culprit = Culprit() if is_explained else culprit_of(process, consumer, references[0])
            loaded_by, victim = analysis.origins_apart(culprit.library, consumer) if culprit.library else ("", "")
            yield cls(
                evidence=Evidence(
                    cause=(consumer,),
                    others=(*filter(None, [culprit.library]), *definers[:1]),
                    unloaded=(culprit.candidate,) if culprit.candidate else (),
                    symbols=symbols,
                    details=symbols,
                    follows_from=absent_definers.causes,
                ),
                family=family.name,
                role=family.runtime or "none",
                symbols=symbols,
                consumer=name_of(consumer),
                consumer_vendor=runtime.signature.vendor if runtime else "none",
                self_opened=analysis.is_self_opened(consumer),
                host_may_supply=from_host,
                library_missing=bool(absent_definers.names),
                missing_libraries=absent_definers.names,
                in_missing_library=absent_definers.is_known,
                out_of_scope=tuple(map(name_of, definers)),
                in_run=_in_run(analysis, consumer, references),
                unloaded_library=unloaded_library,
                runtime_calls=_runtime_calls(analysis, consumer) if runtime and unloaded_library else (),
                expected_by=culprit.clue,
                won_by=won_by(process, consumer, culprit.library),
                expected_in=analysis.path(culprit.library) if culprit.library else "",
                loaded_by=loaded_by,
                victim=victim if victim != loaded_by else "",
                candidate=process.platform.root.display(culprit.candidate),
                certain=consumer.certain,
            )


def _grouped(analysis: Analysis, consumer: Mapped) -> dict[_Group, list[Reference]]:
    unmet = [reference for reference in consumer.bindings.unmet if reference.symbol.binding != STB_WEAK]
    if not unmet:
        return {}
    already_reported = {version for _, version in missing_versions(analysis.process, consumer)}
    is_plugin = _is_plugin(analysis, consumer)
    has_supplier = analysis.scenario.installed_as != "none" and not analysis.is_library_alone
    in_every_host = _in_every_host(analysis)
    absent = AbsentLibraries(analysis, consumer)
    grouped: dict[_Group, list[Reference]] = {}
    for reference in sorted(unmet, key=attrgetter("symbol.name")):
        if already_reported and reference.symbol.version in already_reported:
            continue
        family = analysis.recogniser.family_of(reference.symbol.name)
        unloaded_library = "" if family.nature == "host" else _holder(analysis, in_every_host, reference)
        from_host = not analysis.has_known_host and (
            (family.nature == "host" and not has_supplier)
            or analysis.is_part_alone
            or (is_plugin and reference.symbol.version is None and not family.runtime)
            or bool(unloaded_library)
        )
        group = _Group(family, from_host, absent.definers_of(reference.symbol), unloaded_library)
        grouped.setdefault(group, []).append(reference)
    return grouped


def _is_plugin(analysis: Analysis, mapped: Mapped) -> bool:
    """A file that nothing can link, by its name, place or entry point, is written for some program's exports.

    A Python module is too, but Python's exports are known. So are those of the programs in an environment.
    """
    name = name_of(mapped)
    return (
        analysis.is_library_alone
        and analysis.scenario.installed_as == "none"
        and mapped is analysis.process.main
        and (
            not name.startswith("lib")
            or _is_in_private_folder(analysis, mapped)
            or "plug-in" in analysis.traits(mapped)
        )
        and not mapped.file.is_python_module(mapped.opened_as)
    )


def _is_in_private_folder(analysis: Analysis, mapped: Mapped) -> bool:
    """Distributions keep each program's plug-ins in a folder of its own, below the system's libraries."""
    platform = analysis.process.platform
    folders = accumulate(os.path.dirname(mapped.path).split("/"), "{}/{}".format)
    return not platform.is_system(mapped.path) and any(map(platform.is_system, folders))


def _in_every_host(analysis: Analysis) -> dict[str, ElfFile]:
    process = analysis.process
    found = {name: process.map.search.find(name, process.main) for name in _IN_EVERY_HOST}
    return {name: each.file for name, each in found.items() if isinstance(each, Found)}


def _holder(analysis: Analysis, files: dict[str, ElfFile], reference: Reference) -> str:
    return next((name for name, file in files.items() if analysis.process.binder.satisfies(file, reference)), "")


def _in_run(analysis: Analysis, consumer: Mapped, references: list[Reference]) -> InRun:
    status = analysis.scenario.observed.status
    if not consumer.lazy or any(reference.use != "call" for reference in references):
        return "unknown"
    if status is None:
        load = consumer.groups[0].load
        return "only-imported" if load and load.source else "unknown"
    return "failed" if status == _LOADER_FAILURE else "never-called"


def _runtime_calls(analysis: Analysis, part: Mapped) -> Texts:
    calls = (each for each in analysis.inventory.calls if each.runtime and part in each.runtime.members)
    return symbol_names(reference for each in calls for reference in each.references)


def _definers(analysis: Analysis, references: list[Reference]) -> list[Mapped]:
    satisfies = analysis.process.binder.satisfies
    return [mapped for mapped in analysis.process.objects if satisfies(mapped.file, references[0])]
