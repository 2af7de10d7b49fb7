"""Which symbols a file's relocations name. Only those are ever looked up."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

from auditor.elf.dynamic import Dynamic
from auditor.elf.layout import Record

Use = Literal["call", "address", "copy"]

DT_RELA, DT_REL = 7, 17
_COPY = {
    "386": 5,
    "x86_64": 5,
    "s390": 9,
    "ppc": 19,
    "ppc64": 19,
    "sparcv9": 19,
    "arm": 20,
    "aarch64": 1024,
    "riscv": 4,
    "loongarch": 4,
}
"""Each ABI's number for its copy relocation."""
_ADDRESS_TYPES = {
    "x86_64": (1, 6, 7),
    "aarch64": (257, 1025, 1026),
    "ppc64": (38, 20, 21),
    "s390": (22, 10, 11),
    "riscv": (2, 5),
    "loongarch": (2, 5),
}
"""Each 64-bit ABI's relocations that store a symbol's address: first in data, which may change, and then in the GOT."""

Slots = dict[int, tuple[int, int]]
"""By a symbol's index, the address of a word that holds where the symbol is, and what is added to that."""


class _Table(NamedTuple):
    record: Record
    rows: bytes
    holds_calls: bool = False


class Relocations:
    def __init__(self, dynamic: Dynamic, machine: str, is_program: bool) -> None:
        self._columns = [(table.holds_calls, *_symbols_and_types(dynamic, table)) for table in _tables(dynamic)]
        self._copy_type = _COPY.get(machine) if is_program else None
        self.last_symbol = max((max(symbols, default=0) for _, symbols, _ in self._columns), default=0)
        """The highest index that any of them names."""

    @cached_property
    def types(self) -> frozenset[int]:
        """Apart from that of the leading relative relocations."""
        return frozenset().union(*(types for _, _, types in self._columns))

    @cached_property
    def uses(self) -> dict[Use, set[int]]:
        """The indexes of the symbols used in each way."""
        uses: dict[Use, set[int]] = {"call": set(), "address": set(), "copy": set()}
        for holds_calls, symbols, types in self._columns:
            if self._copy_type and not holds_calls:
                copies = [type_ == self._copy_type for type_ in types]
                uses["copy"].update(compress(symbols, copies))
                symbols = [symbol for symbol, is_copy in zip(symbols, copies, strict=True) if not is_copy]
            uses["call" if holds_calls else "address"].update(symbols)
        for indexes in uses.values():
            indexes.discard(0)
        return uses

    def of_types(self, wanted: frozenset[int]) -> Iterator[tuple[int, int]]:
        """The symbol index and the type of each relocation that has one of some types, in the loader's order."""
        for _, symbols, types in self._columns:
            yield from compress(zip(symbols, types, strict=True), map(wanted.__contains__, types))


def read_slots(dynamic: Dynamic, machine: str) -> dict[Use, Slots]:
    """Where the loader writes the result of each lookup, in a 64-bit file. Thread-local variables have no address."""
    slots: dict[Use, Slots] = {"call": {}, "address": {}}
    for table in _tables(dynamic):
        if table.record is dynamic.layout.rela:
            addresses, addends = (table.record.column(table.rows, field) for field in ("r_offset", "r_addend"))
            symbols, types = _symbols_and_types(dynamic, table)
            for type_ in filter(set(types).__contains__, _ADDRESS_TYPES.get(machine, ())):
                rows = zip(symbols, zip(addresses, addends, strict=True), strict=True)
                slots["call" if table.holds_calls else "address"].update(compress(rows, map(type_.__eq__, types)))
    for found in slots.values():
        found.pop(0, None)
    return slots


def _tables(dynamic: Dynamic) -> Iterator[_Table]:
    """The tables in the order of glibc's ``ELF_DYNAMIC_RELOCATE``, without their leading relative relocations."""
    values, layout = dynamic.values, dynamic.layout
    calls_size = values.get("DT_PLTRELSZ", 0)
    for tag, record in (("DT_REL", layout.rel), ("DT_RELA", layout.rela)):
        size = values.get(f"{tag}SZ", 0)
        if not size or (offset := dynamic.offset(tag)) is None:
            continue
        if values[tag] + size == values.get("DT_JMPREL", 0) + calls_size:
            size -= calls_size  # Some linkers count the calls in this table too.
        relative = values.get(f"{tag}COUNT", 0)
        if (length := size // record.size - relative) > 0:
            yield _Table(record, record.table(dynamic.image, offset + relative * record.size, length))
    if calls_size and (offset := dynamic.offset("DT_JMPREL")) is not None:
        has_addends = values.get("DT_PLTREL") == DT_RELA or (layout.bits == 64 and "DT_REL" not in values)
        record = layout.rela if has_addends else layout.rel
        yield _Table(record, record.table(dynamic.image, offset, calls_size // record.size), holds_calls=True)


def _symbols_and_types(dynamic: Dynamic, table: _Table) -> tuple[Sequence[int], Sequence[int]]:
    """From each relocation, the symbol index (the high part of ``r_info``) and the type (the low part)."""
    if dynamic.layout.bits == 64:
        return table.record.column(table.rows, "r_info", "high"), table.record.column(table.rows, "r_info", "low")
    infos = table.record.column(table.rows, "r_info")
    return [info >> 8 for info in infos], [info & 0xFF for info in infos]
