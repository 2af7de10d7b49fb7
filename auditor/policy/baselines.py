"""A baseline: the faults that a project has accepted for now. Each entry accepts one."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from typing import Literal, Self, TypeVar

import msgspec

from auditor.errors import DocumentError
from auditor.model import Occurrence, as_json
from auditor.storage.writing import FileKind, write_file

K = TypeVar("K")
Entry = tuple[Hashable, str]
"""A fault, and the named folder that it is in."""


class _BaselineFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    findings: tuple[Occurrence, ...]


class Baseline:
    def __init__(self, entries: Iterable[Occurrence] = ()) -> None:
        self._counts: Counter[Entry] = Counter()
        self.broad_fingerprints: set[str] = set()
        """Of the entries that give only a fingerprint. Each accepts every fault that has it, and what those cause."""
        for entry in entries:
            if entry.target:
                self._counts[_identity(entry), entry.folder] += 1
            else:
                self.broad_fingerprints.add(entry.fingerprint)

    def __bool__(self) -> bool:
        return bool(self._counts or self.broad_fingerprints)

    def spend_on(self, faults: Mapping[K, tuple[Occurrence, str]]) -> tuple[set[K], Counter[Entry]]:
        """The keys of the faults that have an entry, and the entries that they use up.

        Each fault comes with the path of the named folder that it is in.
        """
        accepted = {key for key, (fault, _) in faults.items() if fault.fingerprint in self.broad_fingerprints}
        spent: Counter[Entry] = Counter()
        # An entry that names no folder fits any, so those that name one are given out first.
        for names_folder in (True, False):
            for key, (fault, path) in faults.items():
                folders = () if key in accepted else _endings(path) if names_folder else [""]
                fitting = ((_identity(fault), folder) for folder in folders)
                if entry := next((each for each in fitting if spent[each] < self._counts[each]), None):
                    spent[entry] += 1
                    accepted.add(key)
        return accepted, spent

    def can_spare(self, wanted: Counter[Entry], spent: Counter[Entry]) -> bool:
        """Whether some entries are left, once others have been ``spent``."""
        return all(count + spent[entry] <= self._counts[entry] for entry, count in wanted.items())

    def without(self, spent: Counter[Entry]) -> Self:
        rest = copy(self)
        rest._counts = self._counts - spent
        return rest


def _identity(fault: Occurrence) -> Hashable:
    return fault.fingerprint, fault.target, fault.causes, fault.detail


def _endings(path: str) -> list[str]:
    """``a/b/c``, ``b/c`` and ``c``, for ``/a/b/c``."""
    parts = list(filter(None, path.split("/")))
    return ["/".join(parts[start:]) for start in range(len(parts))]


def read_baseline(path: str) -> Baseline:
    from auditor.storage.jsonfile import read_json

    return Baseline(read_json(path, _BaselineFile, "baseline").findings)


def _is_baseline(path: str) -> bool:
    try:
        read_baseline(path)
    except DocumentError:
        return False
    return True


BASELINE = FileKind("a baseline", _is_baseline)


def write_baseline(path: str, faults: Iterable[Occurrence]) -> None:
    write_file(path, as_json(_BaselineFile(1, tuple(sorted(faults, key=Occurrence.sort_key)))), BASELINE)
