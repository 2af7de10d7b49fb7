"""Wheels as they would lie once installed, without installing them."""

import errno
import os
import re
import stat
from collections.abc import Hashable

from auditor.inputs.bundle import Bundle, Member
from auditor.inputs.wheels import Wheel
from auditor.loader.machine import Machine
from auditor.loader.root import Candidate, Root
from auditor.printable import decoded

_TOP = "/(wheels)/"
_SITE = "lib/python3/site-packages/"
_DATA = re.compile(r"[^/]+\.data/(\w+)/")
_SCHEME = {"purelib": _SITE, "platlib": _SITE, "scripts": "bin/", "data": "", "headers": "include/"}


class Installation(Root):
    """Adds the wheels to another root, in one site-packages, so that a path into a sibling wheel resolves.

    Two builds of a package have the same members. So each wheel sees that site-packages under a prefix of its own,
    in which its members win.
    """

    def __init__(self, base: Root, wheels: list[Wheel]) -> None:
        super().__init__()
        self._base = base
        self._wheels = wheels
        self._members = [{_installed(member): member for member in wheel.images} for wheel in wheels]
        self._folders_inside = [_folders_of(wheel) for wheel in wheels]

    def bundle(self, wheel: Wheel, machine: Machine) -> Bundle:
        bundle, index = Bundle(name=wheel.name, is_wheel=True), self._wheels.index(wheel)
        for place, member in sorted(self._members[index].items()):
            bundle.add(Member(f"{_TOP}{index}/{place}", f"{wheel.name}!{member}", place.removeprefix(_SITE)), machine)
        return bundle

    @property
    def cwd(self) -> str:
        return self._base.cwd

    def enter(self, path: str) -> str:
        return self._base.enter(path)

    def outside(self, path: str) -> str:
        return self._base.outside(path)

    def display(self, path: str) -> str:
        if not path.startswith(_TOP):
            return self._base.display(path)
        index, _, place = path.removeprefix(_TOP).partition("/")
        if not index.isdecimal() or int(index) >= len(self._wheels):
            return decoded(place or index)
        member = self._members[int(index)].get(place) or os.path.relpath(f"/{place}", f"/{_SITE}")
        return decoded(f"{self._wheels[int(index)].name}!{member}")

    def _resolve(self, path: str) -> str:
        if not path.startswith(_TOP):
            return self._base.real(path)
        index, place = self._find(path)
        return f"{_TOP}{index}/{place}"

    def _is_folder(self, path: str) -> bool:
        if not path.startswith(_TOP):
            return self._base.is_folder(path)
        index, place = self._find(path)
        return place in self._folders_inside[index]

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        if not path.startswith(_TOP):
            return (candidate := self._base.open(path)), candidate
        index, place = self._find(path)
        if place not in self._members[index]:
            raise FileNotFoundError(errno.ENOENT, path)
        return (index, place), Candidate(self._wheels[index].images[self._members[index][place]], stat.S_IFREG)

    def _find(self, path: str) -> tuple[int, str]:
        """The wheel that holds a file or folder, and its place under the prefix. A wheel has no links."""
        viewer, *names = path.removeprefix(_TOP).split("/")
        place = ""
        for name in names:
            if name == ".." and not (place and any(place in folders for folders in self._folders_inside)):
                raise FileNotFoundError(errno.ENOENT, path)
            place = os.path.normpath(f"/{place}/{name}").lstrip("/")
        for index in sorted(range(len(self._wheels)), key=lambda index: str(index) != viewer):
            if place in self._members[index] or place in self._folders_inside[index]:
                return index, place
        raise FileNotFoundError(errno.ENOENT, path)


def _installed(member: str) -> str:
    """Where under the prefix an installer puts a member."""
    if data := _DATA.match(member):
        return os.path.normpath(_SCHEME.get(data[1], "") + member[data.end() :])
    return os.path.normpath(_SITE + member)


def _folders_of(wheel: Wheel) -> set[str]:
    folders = {""}
    for folder in {os.path.dirname(_installed(member)) for member in wheel.members}:
        while folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return folders
