"""A folder, with all that lies below it and all that its links lead to."""

import errno
import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from auditor.config.options import Progress
from auditor.elf.header import MAGIC
from auditor.inputs.containers.base import (
    Container,
    Member,
    is_named_as_library,
    is_named_as_source_or_data,
    is_or_should_be_elf,
)
from auditor.inputs.containers.formats import is_named_as_package, is_package
from auditor.inputs.containers.systems import is_python_module
from auditor.inputs.environments.discovery import Environments
from auditor.inputs.named import OUTSIDE_SYSROOT
from auditor.loader.root import Entry, Root, Status

_NOT_ENTERED = frozenset({"__pycache__", ".git"})
_KERNEL_FOLDERS = re.compile(r"/(?:proc|sys|dev(?!/shm))/")
_BUILD_PROBE = re.compile(r"(?:^|/)(?:CMakeFiles/(?!CMakeRelink\.dir/)|meson-private/|conftest$)")
"""Where CMake, Meson and Autoconf leave the programs with which they try out the compiler."""


class Place(NamedTuple):
    """A folder below the one that was named."""

    key: str
    """Its path from there, with a slash at the end unless it is empty."""
    real: str


class Folder(Container):
    """``name`` is what the user called it. The walk starts at ``place``, if that is given.

    It lists three things without looking into them: `packages`, other `systems`, and the environments that are
    `set_apart`, which are those for whose real path ``sets_apart`` holds. It says nothing of the real folders that are
    ``passed_over``, which end with a slash.
    """

    def __init__(
        self,
        name: str,
        environments: Environments,
        progress: Progress,
        place: Place | None = None,
        sets_apart: Callable[[str], bool] = lambda path: False,
        passed_over: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.folder = os.path.abspath(name)
        self._environments, root = environments, environments.files.root
        try:
            path, self._root = place.real if place else root.enter(name), root
        except ValueError:
            path, self._root = self.folder, Root()
        self._is_outside_root = self._root is not root
        self.top = self._root.real(path).rstrip("/")
        """Its real path, with no slash at the end."""
        self.place = place
        self._key = place.key if place else ""
        self.packages: dict[str, str] = {}
        """The name of each, with the path that opens it."""
        self.environments: dict[str, str] = {}
        """The real path of each, with its name."""
        self.systems: list[Place] = []
        self.set_apart: list[Place] = []
        self._sets_apart = sets_apart
        self._passed_over = passed_over
        found = (self._examine(*entry) for entry in progress(list(self._walk())))
        self._members = sorted(filter(None, found), key=lambda member: member.is_link)

    @property
    def label(self) -> str:
        return self._name_of("")

    @property
    def has_loose_files(self) -> bool:
        """Whether it holds a package or a binary that is no part of a conda prefix or the like."""
        kind = self._environments.kind_at(self.top or "/")
        is_loose = self.packages or any(not member.skipped_because for member in self._members)
        return bool(is_loose) and (kind is None or kind.is_root)

    @property
    def must_hold_binaries(self) -> bool:
        """False if it holds other things to audit, or is an environment that was only found in the named folder."""
        return not (self.packages or self.systems or self.set_apart or (self._key and self.environments))

    def members(self) -> list[Member]:
        return self._members

    def _walk(self) -> Iterator[tuple[str, bool, Member | None]]:
        """The key of each file to look at, and whether it is a link; or a folder that is not entered, as a member.

        Linked folders come last, so that a file is known by its own name. No folder is entered twice.
        """
        pending, entered = deque([""]), set()
        while pending:
            folder = pending.popleft()
            real = self._root.real(f"{self.top}/{folder}".rstrip("/") or "/").rstrip("/") + "/"
            if real in entered or real.startswith(self._passed_over):
                continue
            entered.add(real)
            if reason := folder and self._reason_not_to_enter(real):
                yield folder, False, self._member(folder.rstrip("/"), skipped_because=reason)
                continue
            try:
                entries = self._listed(real)
            except OSError as error:
                yield folder, False, self._member(folder.rstrip("/"), failed_because=error.strerror)
                continue
            if self._stops_at(folder, real.rstrip("/") or "/", {entry.name for entry in entries}):
                continue
            subfolders = []
            for entry in entries:
                key = folder + entry.name
                if entry.is_folder:
                    subfolders.append(f"{key}/")
                elif entry.is_link and self._root.is_folder(f"{self.top}/{key}"):
                    pending.append(f"{key}/")
                else:
                    yield key, entry.is_link, None
            pending.extendleft(reversed(subfolders))

    def _stops_at(self, folder: str, real: str, names: set[str]) -> bool:
        """Take note of a folder that is an environment. True if it is not to be entered."""
        environments = self._environments
        if self._is_outside_root or not environments.may_be_one(names) or not environments.kind_at(real):
            return False
        if self._sets_apart(real):
            self.set_apart.append(Place(self._key + folder, real))
            return True
        if environments.is_other_system(real):
            self.systems.append(Place(self._key + folder, real))
            return True
        self.environments[real] = self._name_of(folder)
        return False

    def _name_of(self, folder: str) -> str:
        """What reports call a folder of the walk."""
        return os.path.join(self.name, key) if (key := (self._key + folder)[:-1]) else self.name

    def _reason_not_to_enter(self, real: str) -> str | None:
        if f"{self.top}/".startswith(real):
            return f"a link to a folder above {'its environment' if self._key else 'the one that was named'}"
        if self._environments.is_cache(real.rstrip("/")):
            return "a package manager's cache, from which nothing is run"
        inside = real.removeprefix(self._root.real("/").rstrip("/"))
        return "a folder that the kernel makes up" if _KERNEL_FOLDERS.match(inside) else None

    def _listed(self, folder: str) -> list[Entry]:
        return sorted(
            entry
            for entry in self._root.entries(folder)
            if entry.name not in _NOT_ENTERED
            and (_may_be_input(entry.name) or entry.is_folder or self._root.is_executable(folder, entry))
        )

    def _examine(self, key: str, is_link: bool, known: Member | None) -> Member | None:
        """None for a file that is no input."""
        if known:
            return known
        path = f"{self.top}/{key}"
        try:
            if is_package(path, self._root, is_in_folder=True):
                self.packages[os.path.join(self.name, self._key + key)] = self._root.outside(path)
                return None
            status = self._root.status(path)
        except OSError as error:
            is_dangling = is_link and error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
            cause = "a link that leads to no file" if is_dangling else error.strerror
            if is_dangling and not is_named_as_package(key) and not is_python_module(key, None):
                return self._member(key, is_link, skipped_because=cause)
            return self._member(key, is_link, failed_because=cause)
        if not stat.S_ISREG(status.mode):
            return (
                self._member(key, is_link, skipped_because="not a regular file") if is_named_as_library(key) else None
            )
        return self._examine_content(key, is_link, path, status)

    def _examine_content(self, key: str, is_link: bool, path: str, status: Status) -> Member | None:
        try:
            # A file of /proc has no size, and reading one can wait for ever.
            start = self._root.start_of(path, len(MAGIC)) if status.size else b""
        except OSError as error:
            if is_named_as_library(key) or status.mode & 0o111:
                return self._member(key, is_link, failed_because=error.strerror)
            return self._member(
                key, is_link, skipped_because="unreadable, and not a library or program by its name or mode"
            )
        if not is_or_should_be_elf(key, start):
            return None
        if _BUILD_PROBE.search(key):
            return self._member(key, is_link, skipped_because="a build system's test of the compiler")
        return self._member(key, is_link, failed_because=OUTSIDE_SYSROOT if self._is_outside_root else None)

    def _member(
        self, key: str, is_link: bool = False, skipped_because: str | None = None, failed_because: str | None = None
    ) -> Member:
        path, key = f"{self.top}/{key}", self._key + key
        return Member(path, os.path.join(self.name, key), key, is_link, skipped_because, failed_because)


def _may_be_input(name: str) -> bool:
    return not is_named_as_source_or_data(name) or is_named_as_package(name)
