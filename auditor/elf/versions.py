"""Symbol versions that a file defines and needs."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

from msgspec import Struct

from auditor.elf.dynamic import Dynamic
from auditor.elf.image import ElfError, Image
from auditor.elf.layout import Record

HIDDEN = 0x8000
"""Set in a symbol's version index if that version is not its default."""
INDEX = 0x7FFF

_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2


class Version(Struct, frozen=True, cache_hash=True):
    name: str
    file: str | None = None
    """For a need, the library that must define it."""
    weak: bool = False
    hidden: bool = False
    hash: int = 0
    """The hash of the name, as the file states it. glibc compares both."""


_shared = lru_cache(maxsize=1 << 10)(Version)
"""Most files need the same few versions, and one object compares with itself soonest."""


class Versions:
    def __init__(self, dynamic: Dynamic) -> None:
        self.by_index: dict[int, Version] = {}
        self.needed: list[Version] = []
        self.defined: set[str] = set()
        self.needs_format = 1
        """The revision of the format that the first need is written in. Only 1 exists."""
        self._findable: set[tuple[str, int]] = set()
        self._has_unknown_format = False
        self._dynamic = dynamic
        if (offset := dynamic.offset("DT_VERNEED")) is not None:
            self._read_needs(offset)
        if (offset := dynamic.offset("DT_VERDEF")) is not None:
            self._read_definitions(offset)

    @cached_property
    def needed_from(self) -> dict[str, list[Version]]:
        """By the name of the library that must define them."""
        by_file: dict[str, list[Version]] = {}
        for need in self.needed:
            by_file.setdefault(need.file or "", []).append(need)
        return by_file

    def unmet(self, needs: Iterable[Version]) -> list[Version]:
        """Those for which glibc's ``match_symbol`` accepts none of these definitions. It fails at an unknown format."""
        findable, spares_weak = self._findable, not self._has_unknown_format
        return [need for need in needs if (need.name, need.hash) not in findable and not (need.weak and spares_weak)]

    def _read_needs(self, start: int) -> None:
        data, layout = self._dynamic.image, self._dynamic.layout
        self.needs_format = layout.verneed.row(data, start, "vn_version")
        for offset, (file_name, first) in _chain(layout.verneed, data, start, "vn_next", "vn_file", "vn_aux"):
            file = os.fsdecode(self._dynamic.lone_string(file_name))
            fields = "vna_next", "vna_name", "vna_flags", "vna_other", "vna_hash"
            for _, (name, flags, index, hash_) in _chain(layout.vernaux, data, offset + first, *fields):
                version = _shared(self._name(name), file, bool(flags & _VER_FLG_WEAK), bool(index & HIDDEN), hash_)
                self.by_index[index & INDEX] = version
                self.needed.append(version)
            if len(self.needed) > INDEX:
                raise ElfError("damaged: more version needs than a symbol can refer to")

    def _read_definitions(self, start: int) -> None:
        data, layout = self._dynamic.image, self._dynamic.layout
        fields = "vd_next", "vd_flags", "vd_ndx", "vd_aux", "vd_hash", "vd_version"
        for offset, (flags, index, first, hash_, format_) in _chain(layout.verdef, data, start, *fields):
            name = self._name(layout.verdaux.row(data, offset + first, "vda_name"))
            self.defined.add(name)
            self._has_unknown_format |= format_ != 1
            if not self._has_unknown_format:
                self._findable.add((name, hash_))
            if not flags & _VER_FLG_BASE:
                self.by_index[index & INDEX] = Version(name, hash=hash_)

    def _name(self, index: int) -> str:
        return self._dynamic.lone_string(index).decode("utf-8", "backslashreplace")


def _chain(record: Record, data: Image, offset: int, link: str, *fields: str) -> Iterator[tuple[int, list[Any]]]:
    """The offset and fields of each record in a linked list."""
    for _ in range(INDEX):
        step, *values = record.row(data, offset, link, *fields)
        yield offset, values
        if not step:
            return
        offset += step
    raise ElfError("damaged: a chain of symbol versions does not end")
