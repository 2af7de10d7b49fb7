"""Tell which libraries a package leaves to the projects that it requires, when those are not audited with it."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from auditor.catalog.loading import Catalog
from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.inputs.containers.packages import Package
from auditor.loader.platform import ORIGIN
from auditor.loader.root import Root
from auditor.text.globs import matcher

_PART_OF_GLIBC = re.compile(r"lib(?:c|m|mvec|dl|rt|pthread|util|resolv|anl)\.so\.\d|libnsl\.so\.1|ld(?:-|64)")
_FIRST_WORD = re.compile(r"(?:lib)?([a-z]*)")
_TOP_FOLDER = re.compile(r"-packages/([^/.]+)")


class Requirements:
    """Those of one package. ``beside`` gives the build of a project that is audited with it, if there is one."""

    def __init__(self, package: Package, beside: Callable[[str], Package | None], root: Root, catalog: Catalog) -> None:
        self._package = package
        self._root = root
        self._catalog = catalog
        self._given: list[Package] = []
        self._unseen: list[str] = []
        required = list(package.requirements)
        known = {package.project, *required}
        for project in required:
            if build := beside(project):
                self._given.append(build)
                required += (each for each in build.requirements if each not in known)
                known.update(build.requirements)
            else:
                self._unseen.append(project.replace("_", "-"))

    @cached_property
    def left(self) -> dict[str, tuple[str, ...]]:
        """By name, each library that it needs and lacks, with the unseen projects that should bring it."""
        if not self._unseen:
            return {}
        # The rules know what to make of these, such as the GPU's driver.
        described = [matcher(interface.library) for interface in self._catalog.interfaces]
        given = {name for package in self._given for name in self._file_names(package)}
        names = (name for name in self._lacks if name not in given and not any(each(name) for each in described))
        return {name: projects for name in names if (projects := self._suppliers(name))}

    @property
    def are_linked(self) -> bool:
        """Whether its files link the libraries of a project that it requires."""
        return bool(self.left) or any(not self._file_names(each).isdisjoint(self._lacks) for each in self._given)

    def _suppliers(self, library: str) -> tuple[str, ...]:
        """The projects that are known to have it; or else those that are named like it, or that it is sought in."""
        known = [matcher(each.projects) for each in self._catalog.supplies if matcher(each.libraries)(library)]
        if projects := tuple(project for project in self._unseen if any(matches(project) for matches in known)):
            return projects
        namesakes = tuple(project for project in self._open if _are_named_alike(library, project))
        if library.removeprefix("lib").partition(".so")[0] == self._package.project.removeprefix("lib"):
            return namesakes  # The package's own library.
        return (
            namesakes
            or tuple(project for project in self._open if f"{project}-".startswith(self._searched_projects))
            or (self._open if self._package.shares_library_folder else ())
        )

    @cached_property
    def _open(self) -> tuple[str, ...]:
        """The unseen projects whose libraries are not all known."""
        complete = [matcher(each.projects) for each in self._catalog.supplies if each.complete]
        return tuple(project for project in self._unseen if not any(matches(project) for matches in complete))

    @cached_property
    def _lacks(self) -> list[str]:
        needed = {name for _, file in self._binaries() for name in file.needed if "/" not in name}
        return sorted(name for name in needed - self._file_names(self._package) if not _PART_OF_GLIBC.match(name))

    @cached_property
    def _searched_projects(self) -> tuple[str, ...]:
        """How the names of the projects start into whose folders its search paths lead."""
        folders = {
            os.path.normpath(ORIGIN.sub(os.path.dirname(place).replace("\\", ""), entry))
            for place, file in self._binaries()
            for entry in (file.runpath or file.rpath or "").split(":")
        }
        tops = {found[1].lower().replace("_", "-") for found in map(_TOP_FOLDER.search, folders) if found}
        own = {
            found[1].lower().replace("_", "-") for found in map(_TOP_FOLDER.search, self._package.installed) if found
        }
        return tuple(f"{top}-" for top in tops - own)

    def _file_names(self, package: Package) -> set[str]:
        """A link counts if it leads to a file. It may be meant to lead into a package that is not there."""
        links = (place for place in package.links if self._root.is_file(f"{self._package.prefix}/{place}"))
        return set(map(os.path.basename, (*package.installed, *links)))

    def _binaries(self) -> Iterator[tuple[str, ElfFile]]:
        for place, name in self._package.installed.items():
            if name in self._package.images:
                with suppress(OSError, ElfError):
                    yield place, self._root.open(f"{self._package.prefix}/{place}").file


def _are_named_alike(library: str, project: str) -> bool:
    return bool(word := _first_word(library)) and word in map(_first_word, project.split("-"))


def _first_word(name: str) -> str:
    return found[1] if (found := _FIRST_WORD.match(name.lower())) else ""
