"""Look at an environment's files, by the names that they have inside the audited root."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from auditor.documents.files import read_bytes
from auditor.errors import DocumentError
from auditor.loader.root import Root

MAX_FILE_BYTES = 64 << 20

_SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")
_NOT_CODE = frozenset({"__pycache__", "include", "test", "tests", "site-packages"})


class Listing(NamedTuple):
    files: set[str]
    folders: set[str]
    links: set[str]


class Files:
    """Lists each folder once. As in Python, a folder that cannot be listed is empty."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self._listings: dict[str, Listing] = {}

    def listing(self, folder: str) -> Listing:
        if (listing := self._listings.get(folder)) is None:
            listing = self._listings[folder] = Listing(set(), set(), set())
            for entry in self._entries(folder):
                if entry.is_symlink():
                    listing.links.add(entry.name)
                    path = f"{folder}/{entry.name}"
                    is_file, is_folder = self.is_file(path), self.root.is_folder(path)
                else:
                    is_file, is_folder = entry.is_file(), entry.is_dir()
                if is_file or is_folder:
                    (listing.files if is_file else listing.folders).add(entry.name)
        return listing

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(self.root.outside(folder)))
        except (OSError, ValueError):
            return []

    def is_file(self, path: str) -> bool:
        try:
            return os.path.isfile(self.root.outside(path))
        except (OSError, ValueError):
            return False

    def read(self, path: str) -> bytes:
        """The content of a file that is known to exist."""
        return read_bytes(self.root.outside(path), MAX_FILE_BYTES)

    def text(self, path: str) -> str:
        """One of the files that configure an environment. Python skips one that is absent or unreadable."""
        try:
            return self.read(path).decode("utf-8-sig", "surrogateescape") if self.is_file(path) else ""
        except DocumentError:
            return ""

    def glob(self, folder: str, pattern: str) -> list[str]:
        """The files and folders that match, sorted. Only ``pattern`` may hold wildcards."""
        paths = ["" if pattern.startswith("/") else folder.rstrip("/")]
        for part in pattern.split("/"):
            if part == "..":
                paths = [os.path.dirname(path) for path in paths]
            elif part not in ("", "."):
                paths = [f"{path}/{name}" for path in paths for name in self._matching(path or "/", part)]
        return paths

    def _matching(self, folder: str, pattern: str) -> list[str]:
        files, folders, _ = self.listing(folder)
        return sorted(name for name in files | folders if fnmatchcase(name, pattern))

    def below(self, top: str, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The files in and below a package's folder whose names are wanted, apart from those of its tests."""
        pending = [top]
        for folder in pending:
            files, folders, links = self.listing(folder)
            pending += (f"{folder}/{name}" for name in sorted(folders - links - _NOT_CODE))
            yield from sorted(f"{folder}/{name}" for name in filter(wanted, files))


def is_shared_object(name: str) -> bool:
    return ".so" in name and bool(_SHARED_OBJECT.search(name))
