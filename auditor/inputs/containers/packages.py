"""A package: an archive that is made to be installed on other machines. Each format is a subclass."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO, ClassVar, NamedTuple

from auditor.elf.header import MAGIC
from auditor.elf.image import Image
from auditor.errors import TargetError
from auditor.inputs.containers.base import Container, Member, is_named_as_source_or_data, is_or_should_be_elf
from auditor.inputs.containers.formats import format_of, is_named_as_package
from auditor.inputs.containers.scratch import PIECE, Scratch, room_for
from auditor.loader.root import Root
from auditor.model import Owner
from auditor.storage.reading import check_size

UNPACKED = "/(unpacked)/"
"""Below this imaginary folder, each package has a numbered prefix to be installed in."""
MAX_INFLATED = 16 << 30
MAX_DEPTH = 100
"""Of the folders that a member lies in."""


class ArchivedFile(NamedTuple):
    name: str
    size: int
    """Once it is unpacked. Reading it must never give more."""
    mode: int
    open: Callable[[], IO[bytes]]
    link: str | None = None
    """For a symbolic link, its text."""
    content: Image | None = None
    """If listing the archive has unpacked it already."""


class Package(Container):
    """An archive, with its binaries unpacked. A subclass lists the files, and this class enforces the limits.

    ``path`` opens the archive, ``name`` is what reports call it, and ``folder`` is the named folder that it was found
    in, if any. ``number`` tells it from the other packages of the audit, which all share the ``scratch`` space. Raises
    `TargetError` if the archive is damaged, or passes a limit.
    """

    kind: ClassVar[str]
    """What reports call the format, such as ``wheel``."""
    top: str = ""
    """Where under the prefix the archive's top level is installed. Unless it is empty, it ends with a slash."""
    read_errors: ClassVar[tuple[type[Exception], ...]] = ()
    """What the format's reader raises for a damaged archive."""
    shares_library_folder: ClassVar[bool] = False
    """Whether such packages put their libraries in one folder, and take just the C library from outside."""
    has_random_access: ClassVar[bool] = False
    """Whether several threads may read its files at once, and in any order."""

    def __init__(self, path: str, name: str, folder: str, number: int, scratch: Scratch) -> None:
        self.name = name
        self.folder = folder
        self.package_kind = self.kind
        self.prefix = f"{UNPACKED}{number}"
        self.path = path
        self.scratch = scratch
        if os.path.exists(path) and not os.path.isfile(path):
            raise TargetError(path, "not a regular file")
        with self._reading():
            self._files = {self._checked_name(file.name): file for file in self.list_files()}
            binaries = self._binaries()
            self.images = self._unpack([file for file in binaries if file.content is None])
            """The binaries, by their names in the archive."""
        self.images |= {file.name: file.content for file in binaries if file.content is not None}

    @cached_property
    def installed(self) -> dict[str, str]:
        """By where it goes under the prefix, the name of each file in the archive."""
        return {self.place_of(name): name for name, file in self._files.items() if not file.link}

    @cached_property
    def links(self) -> dict[str, str]:
        """By where it goes under the prefix, the text of each link. It may lead into another package."""
        return {self.place_of(name): file.link for name, file in self._files.items() if file.link}

    @abstractmethod
    def list_files(self) -> Iterable[ArchivedFile]:
        """The archive's files and links, without its folders."""

    @property
    def project(self) -> str:
        """What it is a build of. Two builds of one project are never installed together."""
        return self.name

    @property
    def version(self) -> str:
        return ""

    @property
    def owner(self) -> Owner | None:
        """The installed package that its files would belong to. The owner's ``path`` is not used."""
        return None

    @property
    def requirements(self) -> tuple[str, ...]:
        """The projects that an installer would add with it."""
        return ()

    @classmethod
    def is_to_be_audited(cls, path: str, root: Root, is_in_folder: bool) -> bool:
        """False for a file that is only named like such a package, or that is an installer's own copy of one."""
        return True

    @classmethod
    def may_hold_binaries(cls, name: str) -> bool:
        """False if the name of such a package shows that it has no binaries, so that one may lie inside another."""
        return True

    def place_of(self, member: str) -> str:
        """Where under the prefix an installer puts a file of the archive."""
        return os.path.normpath(self.top + member)

    def can_be_installed_with(self, other: "Package") -> bool:
        """Whether one environment could hold both."""
        return type(other) is type(self)

    def move_into(self, environment: str, root: Root) -> Iterable[str]:
        """Take the ``prefix`` and ``top`` that installing it in an environment would give it.

        The result is the files that the installer would first remove. Raises `TargetError` if it cannot go there.
        """
        raise TargetError(self.path, f"a {self.kind} cannot be judged with --into")

    def members(self) -> list[Member]:
        members = []
        for place, name in sorted(self.installed.items()):
            inner = format_of(name) if is_named_as_package(name) else None
            if name in self.images or (inner and inner.may_hold_binaries(name)):
                cause = f"a {inner.kind} inside a {self.kind}; unpack it, and name it too" if inner else None
                shown, key = f"{self.name}!{name}", place.removeprefix(self.top)
                members.append(Member(f"{self.prefix}/{place}", shown, key, failed_because=cause))
        return members

    def size_of(self, member: str) -> int:
        return self._files[member].size

    def read(self, member: str, limit: int) -> bytes:
        """The content of any one file. One of more than ``limit`` bytes ends the audit."""
        check_size(f"{self.path}!{member}", self._files[member].size, limit)
        with self._reading(), self._files[member].open() as content:
            return content.read()

    def refusal(self, cause: str) -> TargetError:
        return TargetError(self.path, f"refused: {cause}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TargetError(self.path, error.strerror or str(error)) from None
        except self.read_errors as error:
            raise TargetError(self.path, f"not a readable {self.kind}: {str(error) or 'it ends too soon'}") from None

    def _checked_name(self, name: str) -> str:
        parts = name.replace("\\", "/").split("/")
        if not name:
            raise self.refusal("a member has no name")
        if not parts[0] or ".." in parts:
            raise self.refusal(f"the member {name} would be installed outside the {self.kind}")
        if len(parts) > MAX_DEPTH:
            raise self.refusal(f"a member under {parts[0]} is nested deeper than the limit of {MAX_DEPTH} levels")
        return name

    def _binaries(self) -> list[ArchivedFile]:
        binaries = []
        for file in self._files.values():
            if not file.link and (not is_named_as_source_or_data(file.name) or file.mode & 0o111):
                with file.open() as content:
                    if is_or_should_be_elf(file.name, content.read(len(MAGIC))):
                        binaries.append(file)
        limit = room_for(os.path.getsize(self.path), MAX_INFLATED)
        if sum(file.size for file in binaries) > limit:
            largest = max(binaries, key=lambda file: file.size).name
            raise self.refusal(f"{largest} and the rest inflate past the limit of {limit >> 20:,} MiB")
        return binaries

    def _unpack(self, binaries: list[ArchivedFile]) -> dict[str, Image]:
        offsets = {file.name: self.scratch.reserve(file.size) for file in binaries}

        def unpack(file: ArchivedFile) -> None:
            with file.open() as content:
                self.scratch.fill(offsets[file.name], iter(partial(content.read, PIECE), b""))

        # Decompression lets other threads run, and the largest files should start first.
        in_order = sorted(binaries, key=lambda file: -file.size) if self.has_random_access else binaries
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8) if self.has_random_access else 1) as threads:
            list(threads.map(unpack, in_order))
        return {
            file.name: self.scratch.image(f"{self.path}!{file.name}", offsets[file.name], file.size)
            for file in binaries
        }


def names_by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    """What each folder holds, if these are all the files. The top folder's path is empty."""
    names: dict[str, set[str]] = {}
    for path in paths:
        is_new = True
        while is_new and path:
            path, _, name = path.rpartition("/")
            is_new = path not in names
            names.setdefault(path, set()).add(name)
    return names
