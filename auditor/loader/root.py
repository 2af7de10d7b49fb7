"""The file system as the simulated process sees it. Each file is parsed once, under whatever names it has."""

import errno
import os
import stat
from collections.abc import Hashable
from functools import cached_property

from auditor.elf.file import ElfFile
from auditor.elf.header import Header, read_header
from auditor.elf.image import ElfError, Image
from auditor.printable import decoded

_MAX_LINKS = 40
_MAX_CONFIGURATION = 64 << 20


class Candidate:
    """A file that the loader can open. Reading `header` or `file` raises `ElfError` if that part is unusable."""

    def __init__(self, image: Image, mode: int) -> None:
        self._image = image
        self.mode = mode

    @property
    def start(self) -> bytes:
        """The first bytes, whatever they are."""
        return self._image.data[:64] if stat.S_ISREG(self.mode) else b""

    @cached_property
    def header(self) -> Header:
        if not stat.S_ISREG(self.mode):
            raise ElfError("a folder, not a file" if stat.S_ISDIR(self.mode) else "not a regular file")
        return read_header(self._image.data)

    @cached_property
    def file(self) -> ElfFile:
        return ElfFile(self._image, self.header)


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

    def enter(self, path: str) -> str:
        """The process's name for a file that the user's shell calls ``path``."""
        return os.path.join(os.getcwd(), path)

    def outside(self, path: str) -> str:
        """The name by which this program can open ``path``."""
        return path

    def display(self, path: str) -> str:
        """What reports call ``path``."""
        return decoded(path)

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

    def read(self, path: str) -> bytes | None:
        """The content of one of the loader's configuration files, if it can be read."""
        try:
            if os.path.isfile(outside := self.outside(path)):
                with open(outside, "rb") as file:
                    return file.read(min(os.path.getsize(outside), _MAX_CONFIGURATION))
        except OSError:
            pass
        return None

    def _resolve(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(self.real(folder), name)

    def _is_folder(self, path: str) -> bool:
        return os.path.isdir(self.outside(path))

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        outside = self.outside(path)
        status = os.stat(outside)
        if not os.access(outside, os.R_OK):
            raise PermissionError(errno.EACCES, path)
        return (status.st_dev, status.st_ino), Candidate(Image.of_file(outside), status.st_mode)


class Sysroot(Root):
    """An unpacked container or a cross root. Absolute links and ``..`` stay inside it, as after chroot."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = os.path.realpath(folder).rstrip("/")

    @property
    def cwd(self) -> str:
        """The working folder if that lies inside, and otherwise the top."""
        here = os.getcwd()
        return here.removeprefix(self._folder) if here.startswith(self._folder + "/") else "/"

    def enter(self, path: str) -> str:
        """Raises `ValueError` for a path that does not lead into the root."""
        parts = os.path.join(os.getcwd(), path).split("/")
        for depth in range(1, len(parts) + 1):
            reached = os.path.realpath("/".join(parts[:depth]) or "/").rstrip("/") + "/"
            rest = "/".join(parts[depth:])
            # A path that passes through the root on its way out, as ../x does from within, does not enter it.
            if reached.startswith(self._folder + "/") and not rest.startswith("../"):
                return reached.removeprefix(self._folder) + rest
        raise ValueError(path)

    def outside(self, path: str) -> str:
        return self._folder + self.real(path)

    def _resolve(self, path: str) -> str:
        resolved, pending, links = "", path.split("/")[::-1], 0
        while pending:
            name = pending.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                outside = f"{self._folder}{resolved}/{name}"
                mode = os.lstat(outside).st_mode
                if stat.S_ISLNK(mode):
                    if (links := links + 1) > _MAX_LINKS:
                        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                    destination = os.readlink(outside)
                    pending.extend(destination.split("/")[::-1])
                    resolved = "" if destination.startswith("/") else resolved
                elif pending and not stat.S_ISDIR(mode):
                    raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
                else:
                    resolved += f"/{name}"
        return resolved or "/"
