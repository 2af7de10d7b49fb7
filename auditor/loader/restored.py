"""A file system with some files put back where a real process found them."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from auditor.loader.root import Candidate, Layer, Root


class Restored(NamedTuple):
    real: str
    names: tuple[str, ...]
    """The other paths that led to it."""
    candidate: Candidate


class RestoredRoot(Layer):
    def __init__(self, base: Root, files: Iterable[Restored]) -> None:
        super().__init__(base)
        self._files = {
            self._entry(path): file for file in files for path in (file.real, *file.names) if path[:1] == "/"
        }

    def open(self, path: str) -> Candidate:
        return file.candidate if (file := self._file_at(path)) else self._base.open(path)

    def _resolve(self, path: str) -> str:
        return file.real if (file := self._file_at(path)) else self._real_or_gone(path)

    def _is_folder(self, path: str) -> bool:
        inside = f"{self._real_or_gone(path)}/"
        return self._base.is_folder(path) or any(entry.startswith(inside) for entry in self._files)

    def _file_at(self, path: str) -> Restored | None:
        return self._files.get(self._entry(path)) or self._files.get(self._real_or_gone(path))

    def _entry(self, path: str) -> str:
        """One spelling for all the paths that lead to the same name in the same folder."""
        folder, name = os.path.split(path)
        return os.path.join(self._real_or_gone(folder), name)

    def _real_or_gone(self, path: str) -> str:
        """A restored file's whole folder may have been removed."""
        try:
            return self._base.real(path)
        except OSError:
            return os.path.normpath(path)
