"""An image's files, as a process in its container sees them."""

import errno
import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Hashable, Mapping
from contextlib import suppress

from auditor.elf.image import Image
from auditor.inputs.containers.tars import TarMember
from auditor.inputs.images.tree import Tree
from auditor.loader.root import MAX_READ, Candidate, Entry, Root, Status
from auditor.storage.reading import check_size


class ImageRoot(Root):
    """``name`` is what the user called the image, and also stands for its top folder."""

    def __init__(self, name: str, tree: Tree, variables: Mapping[str, str], cwd: str = "/") -> None:
        super().__init__()
        self.name = name
        self._tree = tree
        self._variables = variables
        self._cwd = self.real(cwd) if self.is_folder(cwd) else "/"
        self._copies: dict[str, str] = {}

    @property
    def cwd(self) -> str:
        return self._cwd

    @property
    def variables(self) -> Mapping[str, str]:
        return self._variables

    def is_on_this_machine(self, path: str) -> bool:
        return False

    def enter(self, path: str) -> str:
        """The user names files by their paths inside. Raises `ValueError` for a folder that only this machine has."""
        if f"{path}/".startswith(top := f"{self.name.rstrip('/')}/"):
            return f"/{path[len(top) :]}"
        inside = os.path.join(self._cwd, path)
        if os.path.isdir(path) and not self.exists(inside):
            raise ValueError(path)
        return inside

    def outside(self, path: str) -> str:
        """A temporary copy of one file, such as a wheel. It is in no folder, and so cannot be left behind."""
        if (real := self.real(path)) not in self._copies:
            if not self.is_file(real):
                raise OSError(errno.EINVAL, "not a regular file")
            copy = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this root
            weakref.finalize(self, copy.close)
            shutil.copyfileobj(self.open(real).image.open(), copy)
            copy.flush()
            self._copies[real] = f"/proc/self/fd/{copy.fileno()}"
        return self._copies[real]

    def status(self, path: str) -> Status:
        member = self._member(path)
        return Status(member.mode, member.size)

    def look(self, path: str) -> tuple[int, str]:
        return self._tree.look(path)

    def start_of(self, path: str, size: int) -> bytes:
        member = self._member(path)
        return member.read(min(size, member.size), 0)

    def names(self, folder: str) -> list[str]:
        if (names := self._tree.folders.get(self.real(folder))) is None:
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        return sorted(names)

    def entries(self, folder: str) -> list[Entry]:
        return self._entries_named(folder, self.names(folder))

    def read(self, path: str) -> bytes | None:
        with suppress(OSError):
            if stat.S_ISREG((member := self._member(path)).mode):
                check_size(self.display(path), member.size, MAX_READ)
                return member.read(member.size, 0)
        return None

    def _member(self, path: str) -> TarMember:
        return self._tree.members[self.real(path)]

    def _resolve(self, path: str) -> str:
        return self._tree.real(path)

    def _is_folder(self, path: str) -> bool:
        return self.real(path) in self._tree.folders

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        member = self._member(path)
        image = Image(self.name.rstrip("/") + self.real(path), member.read, member.size)
        return id(member), Candidate(image, member.mode)
