"""Show the simulated loader a revised file that has not been written."""

import os
from copy import copy
from functools import cache

from msgspec.structs import replace

from auditor.elf.editing import Revision
from auditor.elf.file import ElfFile
from auditor.elf.segments import Segment, Segments
from auditor.elf.table import SymbolTable
from auditor.loader.root import Candidate, Layer, Root

_PF_W, _PF_R = 2, 4


class Overlay(Layer):
    """Another root, in which one file can be stood in for and one can be added."""

    def __init__(self, base: Root) -> None:
        super().__init__(base)
        self._stand_ins: dict[Candidate, Candidate] = {}
        self._added: dict[str, Candidate] = {}

    def substitute(self, path: str, file: ElfFile) -> None:
        """Give ``file`` under every name of the file at ``path``, and undo any earlier change."""
        original = self._base.open(path)
        self._stand_ins, self._added = {original: _candidate(file, original.mode)}, {}

    def add(self, path: str, file: ElfFile, mode: int) -> None:
        """Give ``file`` at ``path``, whatever is there now, and undo any earlier change."""
        self._stand_ins, self._added = {}, {self._entry(path): _candidate(file, mode)}

    def is_folder(self, path: str) -> bool:
        return self._base.is_folder(path)

    def real(self, path: str) -> str:
        return self._entry(path) if self._is_added(path) else self._base.real(path)

    def open(self, path: str) -> Candidate:
        if self._is_added(path):
            return self._added[self._entry(path)]
        candidate = self._base.open(path)
        return self._stand_ins.get(candidate, candidate)

    def _is_added(self, path: str) -> bool:
        return bool(self._added) and self.is_folder(os.path.dirname(path)) and self._entry(path) in self._added

    def _entry(self, path: str) -> str:
        """``path`` with the links resolved in all but its last part."""
        folder, name = os.path.split(path)
        return os.path.join(self._base.real(folder), name)


def _candidate(file: ElfFile, mode: int) -> Candidate:
    candidate = Candidate(file.image, mode)
    candidate.file = file
    return candidate


class Previews:
    """Revised views of one parsed file, which share its tables wherever they can."""

    def __init__(self, original: ElfFile) -> None:
        self._original = original
        self._symbols = cache(self._symbols_with)

    def of(self, revision: Revision) -> ElfFile:
        file = copy(self._original)
        filters = [(tag, name) for tag, name in file.dependency_tags if tag != "DT_NEEDED"]
        file.set_dependencies([*(("DT_NEEDED", name) for name in revision.needed), *filters])
        if revision.moved_version_needs:
            file.symbols = self._symbols(revision.moved_version_needs)
        if revision.clear_execstack:
            file.segments = _WithPlainStack(file.image, file.header.layout)
        return file

    def _symbols_with(self, moved_version_needs: tuple[tuple[str, str | None], ...]) -> SymbolTable:
        """A symbol table with moved version requirements. It is new, since decoded symbols keep their versions."""
        file, renamed = self._original, dict(moved_version_needs)
        table = SymbolTable(copy(file.dynamic), file.header.architecture.machine, file.relocations)
        versions = table.versions
        for index, version in list(versions.by_index.items()):
            if version.file in renamed and (new_file := renamed[version.file]):
                versions.by_index[index] = replace(version, file=new_file)
            elif version.file in renamed:
                del versions.by_index[index]
        versions.needed = [version for version in versions.by_index.values() if version.file is not None]
        return table


class _WithPlainStack(Segments):
    def get(self, type_: str) -> Segment | None:
        return Segment(type_, _PF_R | _PF_W, 0, 0, 0, 0, 0) if type_ == "PT_GNU_STACK" else super().get(type_)
