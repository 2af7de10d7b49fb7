"""The functions that run when a file is loaded."""

from collections.abc import Iterator
from itertools import compress

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.elf.layout import integers


def constructor_starts(file: ElfFile, length: int) -> Iterator[bytes]:
    """The first ``length`` bytes of each function in ``DT_INIT_ARRAY``, as far as the array makes sense."""
    try:
        for address in filter(None, _addresses(file)):
            offset = file.segments.offset_of(address, "a constructor")
            yield file.image.data[offset : offset + length]
    except ElfError:
        return


def _addresses(file: ElfFile) -> list[int]:
    dynamic, layout, data = file.dynamic, file.header.layout, file.image.data
    if (offset := dynamic.offset("DT_INIT_ARRAY")) is None:
        return []
    size, width = dynamic.values.get("DT_INIT_ARRAYSZ", 0), layout.bits // 8
    addresses = list(integers(data, offset, size // width, width, layout.little_endian, "list of constructors"))
    if any(addresses) or (table := dynamic.offset("DT_RELA")) is None:
        return addresses
    # LLVM's linker leaves the array empty, and the addresses in the relocations that fill it.
    slots = range(dynamic.values["DT_INIT_ARRAY"], dynamic.values["DT_INIT_ARRAY"] + size)
    count = dynamic.values.get("DT_RELASZ", 0) // layout.rela.size
    places, addends = (layout.rela.column(data, table, count, field) for field in ("r_offset", "r_addend"))
    return list(compress(addends, map(slots.__contains__, places)))
