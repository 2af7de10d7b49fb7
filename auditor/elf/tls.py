"""Thread-local variables that are reached at a fixed offset, and so must lie in the static TLS block."""

from itertools import compress

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError

_FIXED_OFFSET = {"x86_64": 18, "aarch64": 1030, "ppc64": 73, "s390": 56, "riscv": 11, "loongarch": 11}
"""Each 64-bit ABI's number for the relocation that stores an offset from the thread pointer."""


def initial_exec_names(file: ElfFile) -> set[str]:
    """The variables that a file reaches that way. The empty name stands for those that it does not export."""
    dynamic, layout, machine = file.dynamic, file.header.layout, file.header.architecture.machine
    if layout.bits != 64 or machine not in _FIXED_OFFSET:
        return set()
    # Only x86 linkers are sure to set the flag, which saves reading the relocations.
    if machine == "x86_64" and not dynamic.has_flag("DF_STATIC_TLS"):
        return set()
    relative = dynamic.values.get("DT_RELACOUNT", 0)
    count = dynamic.values.get("DT_RELASZ", 0) // layout.rela.size - relative
    try:
        if count <= 0 or not (table := dynamic.offset("DT_RELA")) or not (symbols := dynamic.offset("DT_SYMTAB")):
            return set()
        data, start = file.image.data, table + relative * layout.rela.size
        types, indexes = (layout.rela.column(data, start, count, "r_info", half) for half in ("low", "high"))
        used = set(compress(indexes, map(_FIXED_OFFSET[machine].__eq__, types)))
        names = [layout.symbol.row(data, symbols + index * layout.symbol.size, "st_name") for index in used]
    except ElfError:
        return set()
    return {dynamic.string(name).decode(errors="backslashreplace") for name in names}
