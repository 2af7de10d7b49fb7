"""Which of one file's definitions satisfies a reference."""

from collections.abc import Callable

from auditor.elf.symbols import (
    SHN_ABS,
    SHN_UNDEF,
    STB_GLOBAL,
    STB_GNU_UNIQUE,
    STB_WEAK,
    STT_COMMON,
    STT_FUNC,
    STT_GNU_IFUNC,
    STT_NOTYPE,
    STT_OBJECT,
    STT_TLS,
    STV_DEFAULT,
    STV_PROTECTED,
    Reference,
    Symbol,
)
from auditor.elf.versions import HIDDEN, INDEX

Match = Callable[[Reference, list[Symbol]], Symbol | None]

_TYPES = frozenset({STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_COMMON, STT_TLS, STT_GNU_IFUNC})
_BINDINGS = frozenset({STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE})
_VISIBLE = (STV_DEFAULT, STV_PROTECTED)
_FIRST_VERSION = 2


def match_glibc(reference: Reference, symbols: list[Symbol]) -> Symbol | None:
    wanted = reference.symbol.version
    defaults = []
    for symbol in symbols:
        if not _is_definition(symbol, reference) or symbol.visibility not in _VISIBLE:
            continue
        if wanted is None:
            # Code linked before the library had versions gets the oldest, and failing that the default.
            if symbol.version_index & INDEX <= _FIRST_VERSION:
                return symbol
            if not symbol.version_index & HIDDEN:
                defaults.append(symbol)
        elif symbol.version is None:
            if not wanted.hidden and not symbol.version_index & HIDDEN:
                return symbol
        elif symbol.version.name == wanted.name:
            return symbol
    return defaults[0] if len(defaults) == 1 else None


def match_musl(reference: Reference, symbols: list[Symbol]) -> Symbol | None:
    usable = (symbol for symbol in symbols if _is_definition(symbol, reference))
    return next((symbol for symbol in usable if not symbol.version_index & HIDDEN), None)


def _is_definition(symbol: Symbol, reference: Reference) -> bool:
    if symbol.name != reference.symbol.name or symbol.type not in _TYPES or symbol.binding not in _BINDINGS:
        return False
    if symbol.section == SHN_UNDEF:
        # A program that takes a function's address makes its own stub that address for the whole process.
        return bool(symbol.value) and reference.use != "call" and symbol.type != STT_TLS
    return bool(symbol.value) or symbol.section == SHN_ABS or symbol.type == STT_TLS
