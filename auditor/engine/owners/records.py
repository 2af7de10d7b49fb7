"""Search package managers' file lists. They run to megabytes, so they are searched as bytes, the likeliest first."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import json
from stringzilla import Str

from auditor.loader.root import Root

T = TypeVar("T")


class Records:
    """The files and folders of one root, each read once. What cannot be read is empty."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.content = cache(self._content)
        self.listed = cache(self._listed)
        self._names = cache(self._list)
        self._parsed: dict[str, Any] = {}

    def _listed(self, folder: str, prefix: str = "", suffix: str = "") -> list[str]:
        """The names in a folder that start and end so."""
        return [name for name in self._names(folder) if name.endswith(suffix) and name.startswith(prefix)]

    def lines_with(self, record: str, text: str) -> Iterator[str]:
        """The lines of a record that hold ``text``."""
        content, wanted, end = self.content(record), os.fsencode(text), 0
        while (found := Str(content).find(wanted, end)) >= 0:
            end = content.find(b"\n", found) + 1 or len(content)
            yield os.fsdecode(content[content.rfind(b"\n", 0, found) + 1 : end]).rstrip("\r\n")

    def parsed(self, record: str, shape: type[T]) -> T | None:
        """A JSON record, unless it is damaged. Each has one shape."""
        if record not in self._parsed:
            try:
                self._parsed[record] = json.decode(self.content(record), type=shape)
            except (ValueError, RecursionError):
                self._parsed[record] = None
        return cast(T | None, self._parsed[record])

    def is_same(self, entry: str, path: str) -> bool:
        """Whether an entry is the file at the real ``path``. Its folder may be a link, as /lib is with merged /usr."""
        folder, name = os.path.split(entry)
        try:
            return name == os.path.basename(path) and self.root.real(folder) == os.path.dirname(path)
        except (OSError, ValueError):
            return False

    def _content(self, path: str) -> bytes:
        return self.root.read(path) or b""

    def _list(self, folder: str) -> list[str]:
        try:
            return self.root.names(folder)
        except OSError:
            return []


def folders_above(path: str) -> Iterator[str]:
    """From the nearest to the root."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def likeliest_first(packages: Iterable[str], hint: str) -> list[str]:
    """Most packages are named like their files or their top folder: ``libgomp1`` holds ``libgomp.so.1``."""
    hint = _stem(hint)

    def unlikeness(package: str) -> tuple[int, str]:
        return -len(os.path.commonprefix((_stem(package), hint))), package  # noqa: RUF071  These are not paths.

    return sorted(packages, key=unlikeness)


def _stem(name: str) -> str:
    return name.lower().removeprefix("lib")
