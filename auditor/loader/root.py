"""The file system as the simulated process sees it. Each file is parsed once, under whatever names it has."""

import errno
import os
import stat
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.header import Header, read_header
from auditor.elf.image import ElfError, Image
from auditor.storage.reading import check_size
from auditor.text.printable import decoded

MAX_READ = 64 << 20
_DEEPEST_RECURSION = 100


class Listing(NamedTuple):
    """The names in a folder. A link is also listed as what it leads to."""

    files: set[str]
    folders: set[str]
    links: set[str]


class Entry(Struct, order=True, gc=False):
    """One name in a folder. A link is neither a file nor a folder here."""

    name: str
    is_file: bool
    is_folder: bool
    is_link: bool


class Status(NamedTuple):
    mode: int
    size: int


class Candidate:
    """A file that the loader can open. Reading `header` or `file` raises `ElfError` if that part is unusable."""

    def __init__(self, image: Image, mode: int) -> None:
        self.image = image
        self.mode = mode

    @cached_property
    def start(self) -> bytes:
        """The first kilobyte, whatever it is."""
        return self.image[:1024] if stat.S_ISREG(self.mode) else b""

    @cached_property
    def header(self) -> Header:
        if not stat.S_ISREG(self.mode):
            raise ElfError("a folder, not a file" if stat.S_ISDIR(self.mode) else "not a regular file")
        return read_header(self.image)

    @cached_property
    def file(self) -> ElfFile:
        return ElfFile(self.image, self.header)


class Root:
    """This machine's own file system. Paths are absolute, and never normalised as text."""

    def __init__(self) -> None:
        self._by_path: dict[str, Candidate | int] = {}
        self._by_identity: dict[Hashable, Candidate] = {}
        self._real: dict[str, str] = {}
        self._folders: dict[str, bool] = {}

    @property
    def cwd(self) -> str:
        return os.getcwd()

    @property
    def variables(self) -> Mapping[str, str]:
        """All that a process would start with here. Only those known by name may reach a report."""
        return os.environ

    def enter(self, path: str) -> str:
        """The process's name for a file that the user's shell calls ``path``."""
        return os.path.join(os.getcwd(), path)

    def outside(self, path: str) -> str:
        """The name by which this program can open ``path``."""
        return path

    def is_on_this_machine(self, path: str) -> bool:
        """Whether the process would use this very file, and not a copy on some other machine."""
        return True

    def display(self, path: str) -> str:
        """What reports call ``path``."""
        return decoded(path)

    def package_of(self, path: str) -> str:
        """The name of the package that a path leads into, if it is one that is yet to be installed elsewhere."""
        return ""

    def will_be_elsewhere(self, path: str) -> bool:
        """Whether a file's users are on other machines, which have only its package and their own system."""
        return False

    def left_to_requirements(self, path: str) -> Mapping[str, tuple[str, ...]]:
        """The libraries that a file's package leaves to projects which the audit was not given, with those projects."""
        return {}

    def may_take_from_system(self, path: str, name: str) -> bool:
        """Whether this machine's library of some name stands for the one that a file's users will have."""
        return True

    def real(self, path: str) -> str:
        """``path`` with all links resolved. It must exist."""
        if path not in self._real:
            self._real[path] = self._resolve(path)
        return self._real[path]

    def open(self, path: str) -> Candidate:
        """Raises the `OSError` that the loader would get."""
        if (found := self._by_path.get(path)) is None:
            try:
                identity, candidate = self._open(path)
                found = self._by_identity.setdefault(identity, candidate)
            except OSError as error:
                found = error.errno or errno.EIO
            self._by_path[path] = found
        if isinstance(found, int):
            raise OSError(found, os.strerror(found))
        return found

    def exists(self, path: str) -> bool:
        try:
            self.open(path)
        except OSError:
            return False
        return True

    def is_folder(self, path: str) -> bool:
        if path not in self._folders:
            try:
                self._folders[path] = self._is_folder(path)
            except OSError:
                self._folders[path] = False
        return self._folders[path]

    def is_file(self, path: str) -> bool:
        try:
            return stat.S_ISREG(self.status(path).mode)
        except (OSError, ValueError):
            return False

    def status(self, path: str) -> Status:
        """Of what a path leads to. Raises `OSError`."""
        status = os.stat(self.outside(path))
        return Status(status.st_mode, status.st_size)

    def look(self, path: str) -> tuple[int, str]:
        """The mode of one name in a real folder and, if it is a link, its text. Raises `OSError`."""
        return look_at(path)

    def start_of(self, path: str, size: int) -> bytes:
        """The first bytes of a regular file, of which nothing is kept. Raises `OSError`."""
        descriptor = os.open(self.outside(path), os.O_RDONLY)
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)

    def names(self, folder: str) -> list[str]:
        """Raises `OSError`."""
        return os.listdir(self.outside(folder))

    def entries(self, folder: str) -> list[Entry]:
        """What a folder holds, in no order. Raises `OSError`."""
        return [
            Entry(each.name, each.is_file(follow_symlinks=False), each.is_dir(follow_symlinks=False), each.is_symlink())
            for each in os.scandir(self.outside(folder))
        ]

    def is_executable(self, folder: str, entry: Entry) -> bool:
        """For one of the entries of a real folder."""
        try:
            path = f"{folder.rstrip('/')}/{entry.name}"
            return bool((self.status(path).mode if entry.is_link else self.look(path)[0]) & 0o111)
        except OSError:
            return False

    def listing(self, folder: str) -> Listing:
        """What a folder holds. One that cannot be listed is empty."""
        listing = Listing(set(), set(), set())
        with suppress(OSError, ValueError):
            for entry in self.entries(folder):
                name, is_file, is_folder = entry.name, entry.is_file, entry.is_folder
                if entry.is_link:
                    listing.links.add(name)
                    is_file, is_folder = self.is_file(f"{folder}/{name}"), self.is_folder(f"{folder}/{name}")
                if is_file or is_folder:
                    (listing.files if is_file else listing.folders).add(name)
        return listing

    def read(self, path: str) -> bytes | None:
        """The content of a configuration or source file, if it can be read."""
        with suppress(OSError, ValueError):
            if stat.S_ISREG((status := os.stat(outside := self.outside(path))).st_mode):
                check_size(self.display(path), status.st_size, MAX_READ)
                with open(outside, "rb", buffering=0) as file:
                    return file.read()
        return None

    def _entries_named(self, folder: str, names: Iterable[str]) -> list[Entry]:
        """For a root that has no folders on disk to scan."""
        real = self.real(folder).rstrip("/")
        modes = ((name, self.look(f"{real}/{name}")[0]) for name in names)
        return [Entry(name, stat.S_ISREG(mode), stat.S_ISDIR(mode), stat.S_ISLNK(mode)) for name, mode in modes]

    def _resolve(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or path.count("/") > _DEEPEST_RECURSION or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(self.real(folder), name)

    def _is_folder(self, path: str) -> bool:
        return os.path.isdir(self.outside(path))

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        outside = self.outside(path)
        status = os.stat(outside)
        if not os.access(outside, os.R_OK):
            raise PermissionError(errno.EACCES, path)
        return (status.st_dev, status.st_ino), Candidate(Image.of_file(outside, status), status.st_mode)


class Layer(Root):
    """A root that adds to another, and otherwise is that other."""

    def __init__(self, base: Root) -> None:
        super().__init__()
        self._base = base

    @property
    def cwd(self) -> str:
        return self._base.cwd

    def enter(self, path: str) -> str:
        return self._base.enter(path)

    def outside(self, path: str) -> str:
        return self._base.outside(self._in_base(path))

    @property
    def variables(self) -> Mapping[str, str]:
        return self._base.variables

    def is_on_this_machine(self, path: str) -> bool:
        return not self.package_of(path) and self._base.is_on_this_machine(path)

    def status(self, path: str) -> Status:
        return self._base.status(self._in_base(path))

    def look(self, path: str) -> tuple[int, str]:
        return self._base.look(path)

    def start_of(self, path: str, size: int) -> bytes:
        return self._base.start_of(self._in_base(path), size)

    def names(self, folder: str) -> list[str]:
        return self._base.names(self._in_base(folder))

    def entries(self, folder: str) -> list[Entry]:
        return self._base.entries(self._in_base(folder))

    def read(self, path: str) -> bytes | None:
        return self._base.read(self._in_base(path)) if self.is_file(path) else None

    def _is_folder(self, path: str) -> bool:
        return self._base.is_folder(self._in_base(path))

    def _in_base(self, path: str) -> str:
        """What the other root calls a path."""
        return path


def look_at(path: str) -> tuple[int, str]:
    mode = os.lstat(path).st_mode
    return mode, os.readlink(path) if stat.S_ISLNK(mode) else ""
