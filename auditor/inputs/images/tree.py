"""The files that unpacking some tar files would leave, by the rules for layers in the OCI image specification."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from auditor.errors import TargetError
from auditor.inputs.containers.tars import TarMember
from auditor.loader.sysroot import follow_links

MAX_DEPTH = 256

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_FOLDER = TarMember("", stat.S_IFDIR | 0o755)


class Tree:
    """Everything is known by its real path. Hard links to one file share one member."""

    def __init__(self) -> None:
        self.members: dict[str, TarMember] = {"/": _FOLDER}
        self.folders: dict[str, set[str]] = {"/": set()}
        """The names in each."""
        self._in_this_layer: set[str] = set()
        self._cleared: set[str] = set()
        """The folders that hold nothing from an earlier layer."""

    def add(self, archive: str, members: Iterable[TarMember], is_layer: bool) -> None:
        """Unpack one more tar file. In a layer, a whiteout removes what earlier layers put at its path."""
        self._in_this_layer, self._cleared = {"/"}, set()
        for member in members:
            if ".." in member.name and ".." in member.name.split("/"):
                raise TargetError(archive, f"refused: the member {member.name} would be unpacked outside the root")
            folder, name = _split(member.name)
            try:
                if is_layer and name.startswith(_WHITEOUT):
                    self._white_out(folder, name)
                elif name:
                    self._put(self._make_folder(folder), name, self._linked(member) if member.is_hard_link else member)
            except OSError as error:
                raise TargetError(archive, f"the member {member.name} cannot be unpacked: {error.strerror}") from None

    def real(self, path: str) -> str:
        """Raises the `OSError` that the kernel would."""
        if (member := self.members.get(path)) and not stat.S_ISLNK(member.mode):
            return path
        return follow_links(path, self.look)

    def look(self, path: str) -> tuple[int, str]:
        if not (member := self.members.get(path)):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return member.mode, member.link

    def _look_or_assume_folder(self, path: str) -> tuple[int, str]:
        member = self.members.get(path, _FOLDER)
        return member.mode, member.link

    def _linked(self, hard_link: TarMember) -> TarMember:
        folder, name = _split(hard_link.link)
        with suppress(OSError):
            if (member := self.members.get(_join(self.real(folder), name))) and not stat.S_ISDIR(member.mode):
                return member
        raise OSError(errno.ENOENT, f"it is a hard link to {hard_link.link}, which is not a file there")

    def _make_folder(self, path: str) -> str:
        """The real path of a folder, which is made if need be, and from now on belongs to this layer."""
        if path in self._in_this_layer and path in self.folders:
            return path
        real, folder = follow_links(f"{path}/", self._look_or_assume_folder), "/"
        if real.count("/") > MAX_DEPTH:
            raise OSError(errno.ENAMETOOLONG, f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        for name in filter(None, real.split("/")):
            folder = self._put(folder, name, _FOLDER)
        return real

    def _put(self, folder: str, name: str, member: TarMember) -> str:
        """A folder joins one that is there. Anything else replaces what is there."""
        path, is_folder = _join(folder, name), stat.S_ISDIR(member.mode)
        if path in self.members and not (is_folder and path in self.folders):
            self._remove(path)
        if is_folder:
            self.folders.setdefault(path, set())
        self.members[path] = member
        self.folders[folder].add(name)
        self._in_this_layer.add(path)
        return path

    def _white_out(self, folder: str, marker: str) -> None:
        try:
            folder = self.real(folder)
        except OSError:
            return
        names = self.folders.get(folder, set())
        if marker != _OPAQUE:
            names = names & {marker.removeprefix(_WHITEOUT)}
        elif folder in self._cleared:
            return
        else:
            self._cleared.add(folder)
        pending = [_join(folder, name) for name in names]
        for path in pending:
            if path not in self._in_this_layer:
                self._remove(path)
            elif path in self.folders and path not in self._cleared:
                self._cleared.add(path)
                pending += (f"{path}/{name}" for name in self.folders[path])

    def _remove(self, top: str) -> None:
        folder, name = _split(top)
        self.folders[folder].remove(name)
        pending = [top]
        for path in pending:
            del self.members[path]
            pending += (f"{path}/{name}" for name in self.folders.pop(path, ()))


def _split(member_name: str) -> tuple[str, str]:
    folder, _, name = os.path.normpath("/" + member_name.lstrip("/")).rpartition("/")
    return folder or "/", name


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder != "/" else f"/{name}"
