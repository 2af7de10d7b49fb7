"""pyelftools' definitions of the ELF structures, compiled for reading in bulk.

pyelftools builds a container per record, at about 15 µs each. A large library has a million records, so only its
field layouts are used here, through ``struct`` and typed arrays.
"""

import re
import sys
from array import array
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from operator import itemgetter
from struct import Struct
from typing import Any

from elftools.elf.structs import ELFStructs

from auditor.elf.image import ElfError, Image

Bytes = Image | bytes
"""A whole file, or a table that has been read from it."""

_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}
_ZEROS = re.compile(b"\0\0*")  # With a literal first, the search runs at the speed of memchr.


class Record:
    """The layout of one structure in one class and byte order."""

    def __init__(self, what: str, structure: Any, little_endian: bool) -> None:
        self._what = what
        self._little_endian = little_endian
        self._widths: dict[str, int] = {field.name: width for field in structure.subcons if (width := field.sizeof())}
        self._starts = dict(zip(self._widths, accumulate(self._widths.values(), initial=0), strict=False))
        codes = (_UNSIGNED.get(width, f"{width}s") for width in self._widths.values())
        packer = Struct(("<" if little_endian else ">") + "".join(codes))
        self._iter_unpack = packer.iter_unpack
        self.unpack_from = packer.unpack_from
        self.size = packer.size
        self.picker = cache(self._picker)

    def _picker(self, *fields: str) -> "itemgetter[Any]":
        """A function that picks ``fields`` from an unpacked record, whose order depends on the class."""
        return itemgetter(*map(list(self._widths).index, fields))

    def require_table(self, data: Bytes, offset: int, count: int) -> None:
        """Check, without reading them, that ``count`` records lie inside the file."""
        _require_inside(data, offset, count * self.size, self._what)

    def table(self, data: Bytes, offset: int, count: int) -> bytes:
        """The bytes of ``count`` records."""
        return cut(data, offset, count * self.size, self._what)

    def rows(self, data: Bytes, offset: int, count: int, *fields: str) -> Iterator[Any]:
        """The given fields of ``count`` records."""
        return map(self.picker(*fields), self._iter_unpack(self.table(data, offset, count)))

    def row(self, data: Bytes, offset: int, *fields: str) -> Any:
        """The given fields of one record."""
        return self.picker(*fields)(self.unpack_from(cut(data, offset, self.size, self._what)))

    def column(self, table: bytes, field: str, half: str = "") -> "array[int]":
        """One field of each record in a `table`, or just its ``high`` or ``low`` half."""
        start, width = self._starts[field], self._widths[field]
        if half:
            width //= 2
            start += width if (half == "high") == self._little_endian else 0
        return _as_array(_view(table, width)[start // width :: self.size // width], self._little_endian)

    def rows_with_zero(self, table: bytes, field: str) -> set[int]:
        """The indexes of the records in which a field is zero. They are found in runs, as they mostly lie together."""
        start, merged = self._starts[field], 0
        for position in range(start, start + self._widths[field]):
            merged |= int.from_bytes(table[position :: self.size])
        return zeros_in(merged.to_bytes(len(table) // self.size))


class Layout:
    """The structures that the loader reads."""

    def __init__(self, bits: int, little_endian: bool) -> None:
        structs: Any = ELFStructs(little_endian, bits)
        structs.create_basic_structs()
        structs.create_advanced_structs()
        self.bits = bits
        self.little_endian = little_endian
        self.header = Record("ELF header", structs.Elf_Ehdr, little_endian)
        self.segment = Record("program header table", structs.Elf_Phdr, little_endian)
        self.section = Record("section header table", structs.Elf_Shdr, little_endian)
        self.dynamic = Record("dynamic section", structs.Elf_Dyn, little_endian)
        self.symbol = Record("symbol table", structs.Elf_Sym, little_endian)
        self.rel = Record("relocation table", structs.Elf_Rel, little_endian)
        self.rela = Record("relocation table", structs.Elf_Rela, little_endian)
        self.verdef = Record("version definition", structs.Elf_Verdef, little_endian)
        self.verdaux = Record("version definition", structs.Elf_Verdaux, little_endian)
        self.verneed = Record("version need", structs.Elf_Verneed, little_endian)
        self.vernaux = Record("version need", structs.Elf_Vernaux, little_endian)


layout_of = cache(Layout)


def _require_inside(data: Bytes, offset: int, size: int, what: str) -> None:
    if offset + size > len(data):
        raise ElfError(f"truncated or damaged: the {what} runs past the end of the file")


def cut(data: Bytes, offset: int, size: int, what: str) -> bytes:
    """``size`` bytes at ``offset``, which must lie inside the file."""
    _require_inside(data, offset, size, what)
    return data[offset : offset + size]


def integers(data: Bytes, offset: int, count: int, width: int, little_endian: bool, what: str) -> "array[int]":
    """An array of unsigned integers, in this machine's byte order."""
    return _as_array(_view(cut(data, offset, count * width, what), width), little_endian)


def zeros_in(data: bytes) -> set[int]:
    """The position of each zero byte."""
    return set().union(*(range(*run.span()) for run in _ZEROS.finditer(data)))


def _view(table: bytes, width: int) -> memoryview:
    return memoryview(table).cast(_UNSIGNED[width])  # type: ignore[call-overload,no-any-return]


def _as_array(view: memoryview, little_endian: bool) -> "array[int]":
    values = array(view.format, view.tobytes())
    if little_endian != (sys.byteorder == "little"):
        values.byteswap()
    return values
