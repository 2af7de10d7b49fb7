"""Symbols, and the lookups of them."""

from functools import lru_cache

from msgspec import Struct

from auditor.elf.hashes import key_of
from auditor.elf.relocations import Use
from auditor.elf.versions import Version

STB_LOCAL, STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 0, 1, 2, 10
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_COMMON, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 5, 6, 10
STV_DEFAULT, STV_INTERNAL, STV_HIDDEN, STV_PROTECTED = range(4)
SHN_UNDEF, SHN_ABS = 0, 0xFFF1


class Symbol(Struct, eq=False, gc=False):
    name: str
    key: int
    binding: int
    type: int
    visibility: int
    section: int
    value: int
    size: int
    version: Version | None
    version_index: int


class Reference(Struct, eq=False, gc=False):
    """A lookup that a file's relocations cause. A file has one object for each, so sets of them are cheap."""

    symbol: Symbol
    use: Use


def is_looked_up(binding: int, visibility: int) -> bool:
    """The loader binds a local or hidden symbol to its own file without a search."""
    return binding != STB_LOCAL and visibility not in (STV_INTERNAL, STV_HIDDEN)


@lru_cache(maxsize=1 << 15)
def imported(name: bytes, info: int, other: int, version: Version | None, use: Use) -> Reference | None:
    """The lookup of an undefined symbol. Most files import the same names, and so share these and their answers."""
    if not is_looked_up(info >> 4, other & 3):
        return None
    text = name.decode("utf-8", "backslashreplace")
    return Reference(Symbol(text, key_of(name), info >> 4, info & 15, other & 3, SHN_UNDEF, 0, 0, version, 0), use)
