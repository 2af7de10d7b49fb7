"""Apply a signature's tests to a file, keeping what made them pass."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from auditor.catalog.signatures import Constant, Test, VersionNumber
from auditor.elf.constructors import constructor_starts
from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.elf.symbols import STB_GLOBAL, STT_FUNC
from auditor.text.globs import Words, first_match, is_glob, matcher, words

Clues = list[str] | None
"""What in a file passes a test, or None if it fails."""
Check = Callable[[Test, ElfFile], Clues]

_LONGEST_FUNCTION = 4096
_LONGEST_SEARCHED = 4 << 20
"""Of a whole file."""


def evidence(test: Test, file: ElfFile) -> Clues:
    return _together(check(test, file) for check in _checks_of(test))


def passes(test: Test | None, file: ElfFile) -> bool:
    return test is None or evidence(test, file) is not None


def read_constant(constant: Constant, file: ElfFile) -> int | None:
    """The number in the file's machine code, if it is there."""
    return next(_numbers(constant.pattern, _code_of(constant.function, file)), None)


def read_version(numbers: tuple[VersionNumber, ...], file: ElfFile) -> str | None:
    """The version in the file's machine code or, failing that, as much of it as the SONAME has."""
    if not numbers or not (in_name := re.search(r"\.so\.(\d{1,9})[\d.]*$", file.soname or "")):
        return None
    for each in numbers:
        code = _code_of(each.function, file) if each.function else file.image[:_LONGEST_SEARCHED]
        for number in _numbers(each.pattern, code):
            parts = []
            for place in each.places:
                part, number = divmod(number, place)
                parts.append(part)
            if parts[0] == int(in_name[1]) and not number:
                return ".".join(map(str, parts))
    return in_name[1]


def _code_of(functions: Words, file: ElfFile) -> bytes:
    """The start of the first of some functions that the file exports."""
    if not (symbol := next(filter(None, map(file.symbols.export, words(functions))), None)):
        return b""
    try:
        start = file.segments.offset_of(symbol.value, "a function")
    except ElfError:
        return b""
    return file.image[start : start + min(symbol.size, _LONGEST_FUNCTION)]


def _numbers(pattern: str, code: bytes) -> Iterator[int]:
    for found in re.finditer(pattern, code.decode("latin-1"), re.DOTALL):
        yield int.from_bytes(found[found.lastindex or 0].encode("latin-1"), "little")


def _soname(test: Test, file: ElfFile) -> Clues:
    return _clue("SONAME {}", first_match(test.soname, [file.soname or ""]))


def _needs(test: Test, file: ElfFile) -> Clues:
    return _clue("needs {}", first_match(test.needs, file.needed))


def _exports(test: Test, file: ElfFile) -> Clues:
    return _clue("exports {}", next(iter(file.symbols.exports_among(words(test.exports))), None))


def _imports(test: Test, file: ElfFile) -> Clues:
    names = words(test.imports)
    pool = file.symbols.imports if any(map(is_glob, names)) else file.symbols.imports.intersection(names)
    return _clue("imports {}", first_match(names, pool))


def _exports_only(test: Test, file: ElfFile) -> Clues:
    names = (
        symbol.name
        for symbol in file.symbols.all_exports()
        if symbol.binding == STB_GLOBAL and symbol.type == STT_FUNC and symbol.name not in ("_init", "_fini")
    )
    verdicts = map(matcher(test.exports_only), names)
    return ["exports nothing else"] if next(verdicts, False) and all(verdicts) else None


def _all(test: Test, file: ElfFile) -> Clues:
    return _together(evidence(part, file) for part in test.all)


def _any(test: Test, file: ElfFile) -> Clues:
    return next((clues for part in test.any if (clues := evidence(part, file)) is not None), None)


def _text(test: Test, file: ElfFile) -> Clues:
    return _clue("text {!r}", next((text for text in words(test.text) if text.encode() in file.constants), None))


def _constructor(test: Test, file: ElfFile) -> Clues:
    codes = tuple(map(bytes.fromhex, words(test.constructor)))
    starts = constructor_starts(file, max(map(len, codes)))
    found = next((start.hex() for start in starts if start.startswith(codes)), None)
    return _clue("a constructor that starts with {}", found)


def _not(test: Test, file: ElfFile) -> Clues:
    return None if passes(test.not_, file) else []


_CHECKS: dict[str, Check] = {
    "soname": _soname,
    "needs": _needs,
    "exports": _exports,
    "imports": _imports,
    "exports_only": _exports_only,
    "all": _all,
    "any": _any,
    "text": _text,
    "constructor": _constructor,
    "not_": _not,
}
"""By the key of a test, cheapest first."""


@lru_cache(maxsize=1 << 10)
def _checks_of(test: Test) -> list[Check]:
    return [check for key, check in _CHECKS.items() if getattr(test, key)]


def _together(outcomes: Iterator[Clues]) -> Clues:
    """Stops at the first that fails."""
    found: list[str] = []
    for clues in outcomes:
        if clues is None:
            return None
        found += clues
    return found


def _clue(form: str, found: str | None) -> Clues:
    return None if found is None else [form.format(found)]
