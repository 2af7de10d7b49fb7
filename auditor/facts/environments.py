"""What is true of a process because it runs in an environment, and of the packages that are installed there."""

import os
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from auditor.facts.absent import suite_of
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.audit import FactOfAudit
from auditor.facts.base import FOR_MESSAGES, Evidence, Fact, Texts
from auditor.model import FoundVia
from auditor.model.scenario import InstalledAs
from auditor.text.printable import decoded


class BorrowedLibraryFact(Fact, frozen=True, kw_only=True):
    """A file in an environment that should hold all it needs, such as a conda prefix, gets a library from outside."""

    kind = "borrowed-library"

    name: Annotated[str, "The name that the library is asked for by."]
    path: Annotated[str, "Its real path."]
    found_via: Annotated[FoundVia, "How the loader found it."] = "default"
    suite: Annotated[str, "The product that it is a part of, such as `CUDA`, if its name tells."] = ""
    needed_by: Annotated[str, "The name of the file that needs it."]
    needed_by_path: Annotated[str, "The real path of that file."]
    own_copy: Annotated[str, "The environment's own file of that name, if it has one that the search misses."] = ""
    installed_as: Annotated[InstalledAs, "What the target of the process is in the environment."] = "none"
    environment: Annotated[str, FOR_MESSAGES, "The environment's folder."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        environment, root = analysis.scenario.environment, analysis.process.platform.root
        if not environment or not environment.is_self_contained:
            return
        for user in (mapped for mapped in analysis.process.objects if environment.holds(mapped.opened_as, mapped.path)):
            for library in (*(user.dependencies or ()), *user.opens):
                if environment.holds(library.opened_as, library.path):
                    continue
                is_preload = library.found_via == "preload"
                asked_as = (is_preload and library.file.soname) or os.path.basename(library.opened_as)
                has_own = root.is_file(own_copy := f"{environment.path}/lib/{asked_as}")
                # To preload a file in place of the environment's own is a choice, and leaves it no gap.
                if not (is_preload and has_own):
                    yield cls(
                        # One cause for all of them makes one finding for the environment.
                        evidence=Evidence(
                            cause=(f"{environment.path}/{environment.kind}",),
                            others=(library, user),
                            details=(name_of(library),),
                        ),
                        name=name_of(library),
                        path=analysis.path(library),
                        found_via=library.found_via,
                        suite=suite_of(analysis, name_of(library)),
                        needed_by=name_of(user),
                        needed_by_path=analysis.path(user),
                        own_copy=root.display(own_copy) if has_own else "",
                        installed_as=analysis.scenario.installed_as,
                        environment=environment.name,
                    )


class ActivationFact(Fact, frozen=True, kw_only=True):
    """A line that runs when the environment is activated, and changes or may change a variable of the process."""

    kind = "activation"

    effect: Annotated[Literal["set", "unset", "unknown"], "What it does, as far as reading tells."]
    variable: Annotated[str, "The variable's name. It is empty for a line that could change any."] = ""
    setting: Annotated[str, FOR_MESSAGES, "`NAME=value`, if it sets one."] = ""
    source: Annotated[str, "The file, and the line if it is a script."]
    environment: Annotated[str, FOR_MESSAGES, "The environment's folder."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        if not (environment := analysis.scenario.environment):
            return
        cause = (f"{environment.path}/{environment.kind}",)
        for change in environment.changes:
            if _can_matter(analysis, change.name):
                yield cls(
                    evidence=Evidence(cause=cause, details=(change.name,)),
                    effect="unset" if change.value is None else "set",
                    variable=change.name,
                    setting="" if change.value is None else decoded(f"{change.name}={change.value}"),
                    source=change.source,
                    environment=environment.name,
                )
        for unread in environment.unread:
            if not unread.name or _can_matter(analysis, unread.name):
                yield cls(
                    evidence=Evidence(cause=cause, details=(unread.name or "",)),
                    effect="unknown",
                    variable=unread.name or "",
                    source=unread.source,
                    environment=environment.name,
                )


def _can_matter(analysis: Analysis, variable: str) -> bool:
    """A runtime's variable matters only where that runtime is loaded."""
    readers = analysis.catalog.readers.get(variable)
    return not readers or any(runtime.signature.name in readers for runtime in analysis.inventory.runtimes)


class OptionalPartFact(FactOfAudit, frozen=True, kw_only=True):
    """A plug-in, back end or submodule in an environment lacks something that its package does not require."""

    kind = "optional-part"

    package: Annotated[str, "The name of the package that installed it."]
    name: Annotated[str, "The name of its file."]
    lacks: Annotated[Texts, "The libraries that are not found, and a symbol of each host that is not installed."]
    lacks_a_host: Annotated[bool, "Whether all of those are symbols."] = False
    lacks_only_a_path: Annotated[bool, "Whether all of those are in the environment, and only not where it looks."]


class GoneLibraryFact(FactOfAudit, frozen=True, kw_only=True):
    """A library that an environment's records list is not there, and no process is seen to ask for it."""

    kind = "gone-library"

    package: Annotated[str, "The name of the package that installed it."]
    name: Annotated[str, "The name of its file."]
    path: Annotated[str, "Where it should be."]
    is_imported: Annotated[bool, "Whether it is a Python module that its package imports, and never does without."]
