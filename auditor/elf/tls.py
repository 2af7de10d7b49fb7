"""The relocations that put a thread-local variable in the static TLS block."""

from typing import NamedTuple

from auditor.elf.dynamic import Dynamic
from auditor.elf.relocations import Relocations

_FIXED_OFFSET = {
    "x86_64": {18},
    "386": {14, 37},
    "aarch64": {1030},
    "arm": {19},
    "ppc": {73},
    "ppc64": {73},
    "s390": {56},
    "riscv": {10, 11},
    "loongarch": {10, 11},
}
"""Each ABI's numbers for the relocations that store an offset from the thread pointer: the initial-exec model."""
_DESCRIPTOR = {"x86_64": {36}, "386": {41}, "aarch64": {1031}, "arm": {13}, "loongarch": {13, 14}}
"""The same for TLS descriptors, where glibc gives them static TLS."""


class TlsUse(NamedTuple):
    name: str
    """Empty for the variables that the file does not export."""
    required: bool
    """False for a TLS descriptor, which takes static TLS while there is some to spare, and works without."""


def read_tls_uses(dynamic: Dynamic, machine: str, relocations: Relocations) -> list[TlsUse]:
    """Each use once, in the order in which the loader comes to them."""
    required = _FIXED_OFFSET.get(machine, set())
    if not (types := relocations.types & (required | _DESCRIPTOR.get(machine, set()))):
        return []
    record, table = dynamic.layout.symbol, dynamic.offset("DT_SYMTAB") or 0

    def name(index: int) -> str:
        text = dynamic.string(record.row(dynamic.image, table + index * record.size, "st_name")) if index else b""
        return text.decode(errors="backslashreplace")

    return [TlsUse(name(index), type_ in required) for index, type_ in dict.fromkeys(relocations.of_types(types))]
