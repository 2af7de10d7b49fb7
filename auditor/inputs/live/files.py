"""Find the content of each file that a process has loaded, even if it has been replaced since."""

import os
import stat
from bisect import bisect
from collections import Counter, defaultdict
from contextlib import suppress

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.elf.rebuilt import Piece, rebuilt
from auditor.facts.snapshots import Change
from auditor.inputs.live.snapshot import FileMapping, Snapshot
from auditor.inputs.recording.memory import is_mapped_at
from auditor.loader.root import Candidate


class LoadedFile(Struct, eq=False, kw_only=True):
    name: str
    """The absolute path that the loader opened it by or, if that is unknown, the same as ``real``."""
    real: str
    bias: int
    candidate: Candidate
    change: Change | None = None
    is_original: bool = True
    """False if the content that was loaded is lost, so that the file which has its name now stands in."""

    @property
    def file(self) -> ElfFile:
        return self.candidate.file

    @property
    def addresses(self) -> range:
        extent = self.file.segments.extent
        return range(self.bias + extent.start, self.bias + extent.stop)


class FileFinder:
    def __init__(self, snapshot: Snapshot, mappings: list[FileMapping]) -> None:
        self._snapshot = snapshot
        self._root = snapshot.root
        self._mappings = mappings
        self._starts = [each.start for each in mappings]
        self._by_path: dict[str, list[FileMapping]] = defaultdict(list)
        for mapping in mappings:
            self._by_path[mapping.path].append(mapping)
        self._namesakes: Counter[str] = Counter()

    def mapping_at(self, address: int) -> FileMapping | None:
        index = bisect(self._starts, address)
        return self._mappings[index - 1] if index and address < self._mappings[index - 1].end else None

    def start_of(self, mapping: FileMapping) -> int:
        """Where the file begins that a mapping is a part of."""
        return self._by_path[mapping.path][0].start

    def find(self, mapping: FileMapping, bias: int, opened_as: str = "", dynamic: int = 0) -> LoadedFile | None:
        """The file of a mapping, whose dynamic section is at ``dynamic``. None if nothing can stand for it."""
        real = mapping.path
        on_disk = self._open(real)
        is_same = on_disk is not None and self._is_loaded(on_disk.file, bias, dynamic)
        original = on_disk if is_same and not mapping.is_deleted else self._from_memory(mapping, bias)
        if not (candidate := original or on_disk):
            return None
        name, has_name = self._name(opened_as, mapping), not opened_as.startswith(("/proc/", "/dev/fd/"))
        now = self._open(name)
        change: Change | None = None
        if has_name and (mapping.is_deleted or (candidate is on_disk and now is not on_disk)):
            change = "replaced" if now else "deleted"
        # Files that are in no folder, such as those of memfd_create, can share a path.
        self._namesakes[real] += 1
        if (number := self._namesakes[real]) > 1 and candidate is not on_disk:
            name = real = f"{real} #{number}"
        is_original = is_same or original is not None
        return LoadedFile(name=name, real=real, bias=bias, candidate=candidate, change=change, is_original=is_original)

    def _name(self, opened_as: str, mapping: FileMapping) -> str:
        """A relative path may have started from another working folder, and a descriptor may have been closed."""
        if not opened_as or opened_as.startswith(("/proc/", "/dev/fd/")):
            return mapping.path
        path = os.path.join(self._snapshot.cwd, opened_as.removeprefix("./"))
        return (
            path
            if opened_as.startswith("/") or self._open(path) is self._open(mapping.path) is not None
            else mapping.path
        )

    def _open(self, path: str) -> Candidate | None:
        with suppress(OSError, ElfError):
            if (candidate := self._root.open(path)).file:
                return candidate
        return None

    def _is_loaded(self, file: ElfFile, bias: int, dynamic: int) -> bool:
        segment = file.segments.get("PT_DYNAMIC")
        if dynamic and (not segment or bias + segment.address != dynamic):
            return False
        try:
            return is_mapped_at(self._snapshot.read, bias, file.segments, file.image[:1024])
        except OSError:
            return True  # A core need not hold the first page of each file.

    def _from_memory(self, mapping: FileMapping, bias: int) -> Candidate | None:
        parts = (each for each in self._by_path[mapping.path] if each.start >= bias)
        pieces = [Piece(each.offset, each.end - each.start, each.start) for each in parts]
        with suppress(OSError, ElfError):
            if (candidate := Candidate(rebuilt(mapping.path, self._snapshot.read, pieces, bias), stat.S_IFREG)).file:
                return candidate
        return None
