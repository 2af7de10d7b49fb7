"""Which symbols a file's relocations name. Only those are ever looked up."""

from collections.abc import Sequence
from itertools import compress
from typing import Literal

from auditor.elf.dynamic import Dynamic
from auditor.elf.layout import Record

Use = Literal["call", "address", "copy"]

_DT_RELA = 7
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


def read_uses(dynamic: Dynamic, machine: str, is_program: bool) -> dict[Use, set[int]]:
    """The indexes of the symbols used in each way."""
    values, layout = dynamic.values, dynamic.layout
    uses: dict[Use, set[int]] = {"call": set(), "address": set(), "copy": set()}
    calls_size = values.get("DT_PLTRELSZ", 0)
    if calls_size and (offset := dynamic.offset("DT_JMPREL")) is not None:
        record = layout.rela if values.get("DT_PLTREL") == _DT_RELA else layout.rel
        uses["call"].update(_info(dynamic, record, offset, calls_size // record.size, "high"))
    for tag, record in (("DT_RELA", layout.rela), ("DT_REL", layout.rel)):
        size = values.get(f"{tag}SZ", 0)
        if not size or (offset := dynamic.offset(tag)) is None:
            continue
        if values[tag] + size == values.get("DT_JMPREL", 0) + calls_size:
            size -= calls_size  # Some linkers count the calls in this table too.
        # Relative relocations come first, and name no symbol.
        relative = values.get(f"{tag}COUNT", 0)
        offset, count = offset + relative * record.size, size // record.size - relative
        if count <= 0:
            continue
        symbols = _info(dynamic, record, offset, count, "high")
        if is_program:
            copies = [type_ == _COPY.get(machine) for type_ in _info(dynamic, record, offset, count, "low")]
            uses["copy"].update(compress(symbols, copies))
            symbols = [symbol for symbol, is_copy in zip(symbols, copies, strict=True) if not is_copy]
        uses["address"].update(symbols)
    for indexes in uses.values():
        indexes.discard(0)
    return uses


def _info(dynamic: Dynamic, record: Record, offset: int, count: int, part: Literal["high", "low"]) -> Sequence[int]:
    """From each relocation, the symbol index (the high part of ``r_info``) or the type (the low part)."""
    if dynamic.layout.bits == 64:
        return record.column(dynamic.image.data, offset, count, "r_info", part)
    infos = record.column(dynamic.image.data, offset, count, "r_info")
    return [info >> 8 for info in infos] if part == "high" else [info & 0xFF for info in infos]
