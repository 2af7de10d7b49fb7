"""Wheels as they would lie once installed, without installing them."""

import errno
import os
import re
import stat
from collections import defaultdict
from collections.abc import Hashable, Iterable

from auditor.inputs.bundle import Bundle, Member
from auditor.inputs.wheels import Wheel
from auditor.loader.machine import Machine
from auditor.loader.root import MAX_READ, Candidate, Layer, Listing, Root
from auditor.printable import decoded

_TOP = "/(wheels)/"
_NOWHERE = ".."
_SITE = "lib/python3/site-packages/"
_DATA = re.compile(r"[^/]+\.data/(\w+)/")
_SCHEME = {"purelib": _SITE, "platlib": _SITE, "scripts": "bin/", "data": "", "headers": "include/"}


class Installation(Layer):
    """Adds the wheels to another root, in one site-packages, so that a path into a sibling wheel resolves.

    Two builds of a package have the same members. So each wheel sees that site-packages under a prefix of its own,
    in which its members win.
    """

    def __init__(self, base: Root, wheels: list[Wheel]) -> None:
        super().__init__(base)
        self._wheels = wheels
        self._members = [{_installed(member): member for member in wheel.members} for wheel in wheels]
        self._listings = _listings(place for members in self._members for place in members)

    def bundle(self, wheel: Wheel, machine: Machine) -> Bundle:
        bundle, index = Bundle(name=wheel.name, is_wheel=True), self._wheels.index(wheel)
        for place, member in sorted((_installed(member), member) for member in wheel.images):
            bundle.add(Member(f"{_TOP}{index}/{place}", f"{wheel.name}!{member}", place.removeprefix(_SITE)), machine)
        return bundle

    def display(self, path: str) -> str:
        if not path.startswith(_TOP):
            return self._base.display(path)
        index, _, place = path.removeprefix(_TOP).partition("/")
        if not index.isdecimal() or int(index) >= len(self._wheels):
            return decoded(place or index)
        member = self._members[int(index)].get(place) or os.path.relpath(f"/{place}", f"/{_SITE}")
        return decoded(f"{self._wheels[int(index)].name}!{member}")

    def is_file(self, path: str) -> bool:
        return self._member(path) is not None if path.startswith(_TOP) else self._base.is_file(path)

    def listing(self, folder: str) -> Listing:
        if folder.startswith(_TOP) and self.is_folder(folder):
            return self._listings[self._place(folder)]
        return self._base.listing(folder)

    def read(self, path: str) -> bytes | None:
        if path.startswith(_TOP) and (found := self._member(path)):
            return self._wheels[found[0]].read(found[1], MAX_READ)
        return self._base.read(path)

    def _resolve(self, path: str) -> str:
        if not path.startswith(_TOP):
            return self._base.real(path)
        owner = found[0] if (found := self._member(path)) else path.split("/")[2]
        return f"{_TOP}{owner}/{self._place(path)}"

    def _is_folder(self, path: str) -> bool:
        return self._place(path) in self._listings if path.startswith(_TOP) else self._base.is_folder(path)

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        if not path.startswith(_TOP):
            return (candidate := self._base.open(path)), candidate
        if not (found := self._member(path)) or not (image := self._wheels[found[0]].images.get(found[1])):
            raise FileNotFoundError(errno.ENOENT, path)
        return found, Candidate(image, stat.S_IFREG)

    def _member(self, path: str) -> tuple[int, str] | None:
        """The wheel that holds a file, and the file's name in it."""
        viewer, place = path.split("/")[2], self._place(path)
        holders = [index for index, members in enumerate(self._members) if place in members]
        index = next((index for index in holders if str(index) == viewer), next(iter(holders), None))
        return None if index is None else (index, self._members[index][place])

    def _place(self, path: str) -> str:
        """Where under the prefix a path leads. A wheel has no links, but ``..`` only leaves a folder that exists."""
        place = ""
        for name in path.split("/")[3:]:
            if name == ".." and not (place and place in self._listings):
                return _NOWHERE
            place = os.path.normpath(f"/{place}/{name}").lstrip("/")
        return place


def _installed(member: str) -> str:
    """Where under the prefix an installer puts a member."""
    if data := _DATA.match(member):
        return os.path.normpath(_SCHEME.get(data[1], "") + member[data.end() :])
    return os.path.normpath(_SITE + member)


def _listings(places: Iterable[str]) -> dict[str, Listing]:
    listings: dict[str, Listing] = defaultdict(lambda: Listing(set(), set(), set()))
    for place in places:
        folder, _, name = place.rpartition("/")
        is_new = folder not in listings
        listings[folder].files.add(name)
        while is_new and folder:
            folder, _, name = folder.rpartition("/")
            is_new = folder not in listings
            listings[folder].folders.add(name)
    return dict(listings)
