"""Libraries and versions that the loader does not find."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal, Self

from auditor.elf.image import ElfError
from auditor.facts.absent import cause_of, suite_of
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, Texts, Vendor
from auditor.facts.culprits import WonBy, won_by
from auditor.loader.mapped import Failure, Mapped
from auditor.loader.versions import file_with_versions, missing_versions


class MissingLibraryFact(Fact, frozen=True, kw_only=True):
    """A library that is not found, or is found and refused."""

    kind = "missing-library"

    name: Annotated[str, "The name asked for."]
    needed_by: Annotated[str, "The name of the file that asks, the import that does, or how the name was given."]
    source: Annotated[str, FOR_MESSAGES, "The file and line of the Python code that asks."] = ""
    suite: Annotated[str, "The product that it is a part of, such as `CUDA`, if its name tells."] = ""
    needed_by_vendor: Annotated[Vendor, "The vendor of that file, if it is a runtime."]
    asked_as: Annotated[Literal["need", "dlopen", "preload", "auxiliary"], "How it is asked for."]
    folders: Annotated[Texts, FOR_MESSAGES, "The folders tried."]
    refused: Annotated[bool, "Whether the search ends on a file that the loader will not take."]
    refused_path: Annotated[str, FOR_MESSAGES, "That file."]
    other_machine: Annotated[str, "If the search passes over a file for another kind of machine, that kind."] = ""
    passed_over: Annotated[str, FOR_MESSAGES, "That file."] = ""
    reason: Annotated[str, FOR_MESSAGES, "Why it is refused."]
    package: Annotated[str, "The package, such as a wheel, that holds the file that asks."]
    left_behind: Annotated[str, FOR_MESSAGES, "A file outside that package which only its build machine would find."]
    host_known: Annotated[bool, "Whether the process has a given program, so that all its earlier loads are known."]
    certain: Annotated[bool, "Whether the load is sure to happen."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        display = analysis.process.platform.root.display
        withheld = analysis.process.map.search.withheld
        for failure in analysis.process.map.failures:
            requester, asked_as = failure.needed_by, _asked_as(failure)
            refused_path = display(failure.tried[-1]) if failure.refused else ""
            runtime = analysis.recogniser.as_runtime(requester.file) if requester else None
            source = (failure.load and asked_as == "dlopen" and failure.load.source) or ""
            passed_over, other_machine = _for_another_machine(analysis, failure)
            yield cls(
                evidence=Evidence(
                    cause=(cause_of(failure, analysis.process),),
                    others=(requester,) if requester else (),
                    details=(name_of(requester),) if requester else (),
                ),
                name=failure.name,
                needed_by=name_of(requester) if requester and not source else _origin(analysis, failure),
                source=source,
                needed_by_vendor=runtime.signature.vendor if runtime else "none",
                suite=suite_of(analysis, failure.name),
                asked_as=asked_as,
                folders=tuple(dict.fromkeys(display(os.path.dirname(path)) for path in failure.tried)),
                refused=failure.refused is not None,
                refused_path=refused_path,
                other_machine=other_machine,
                passed_over=display(passed_over),
                reason=failure.refused or "",
                package=analysis.package_of(requester) if requester else "",
                left_behind=display(withheld.get(os.path.basename(failure.name), "")),
                host_known=analysis.has_known_host and analysis.scenario.installed_as in ("none", "program"),
                certain=failure.load is None or failure.load.certain,
            )


def _for_another_machine(analysis: Analysis, failure: Failure) -> tuple[str, str]:
    """The first such file that was tried, and its architecture. The loader says only that nothing was found."""
    platform = analysis.process.platform
    for path in () if failure.refused else filter(platform.root.exists, failure.tried):
        with suppress(ElfError):
            if (architecture := platform.root.open(path).header.architecture) != platform.architecture:
                return path, str(architecture)
    return "", ""


def _origin(analysis: Analysis, failure: Failure) -> str:
    """What stands for the requester when no binary asks. A refused target, or a fatal preload, stops the main file."""
    if failure.fatal and not failure.load:
        return name_of(analysis.process.main)
    return (failure.load and failure.load.label) or _asked_as(failure)


def _asked_as(failure: Failure) -> Literal["need", "dlopen", "preload", "auxiliary"]:
    if not failure.fatal:
        return "auxiliary" if failure.needed_by else "preload"
    return "dlopen" if failure.load and failure.name == failure.load.path else "need"


class MissingVersionFact(Fact, frozen=True, kw_only=True):
    """The file that wins a name lacks symbol versions that another was linked against."""

    kind = "missing-version"

    name: Annotated[str, "The name of the file that lacks them."]
    path: Annotated[str, "Its real path."]
    versions: Annotated[Texts, "The versions."]
    needed_by: Annotated[str, "The name of the file that needs them."]
    won_by: Annotated[WonBy, "Why that file was loaded for its name."] = "none"
    loaded_by: Annotated[str, FOR_MESSAGES, "The import or load that brought it in."] = ""
    candidate: Annotated[str, FOR_MESSAGES, "A file later in the search that has them, if there is one."]
    certain: Annotated[bool, "Whether the load is sure to happen."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        process = analysis.process
        for consumer in process.objects:
            lacking: dict[tuple[Mapped, str], set[str]] = {}
            for provider, version in missing_versions(process, consumer):
                lacking.setdefault((provider, version.file or ""), set()).add(version.name)
            for (provider, name), names in lacking.items():
                versions = tuple(sorted(names))
                candidate = file_with_versions(process, consumer, name, names)
                yield cls(
                    evidence=Evidence(
                        cause=(provider,),
                        others=(consumer,),
                        details=tuple(f"{version} {name_of(consumer)}" for version in versions),
                    ),
                    name=name_of(provider),
                    path=analysis.path(provider),
                    versions=versions,
                    needed_by=name_of(consumer),
                    won_by=won_by(process, consumer, provider),
                    loaded_by=analysis.origin_of(provider),
                    candidate=process.platform.root.display(candidate) if candidate else "",
                    certain=consumer.certain,
                )
