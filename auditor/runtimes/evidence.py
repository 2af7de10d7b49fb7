"""Apply a signature's tests to a file, keeping what made them pass."""

import re
from collections.abc import Iterator

from auditor.catalog.signatures import Constant, Test, VersionNumber
from auditor.elf.constructors import constructor_starts
from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.elf.symbols import STB_GLOBAL, STT_FUNC
from auditor.text.globs import Words, first_match, is_glob, matcher, words

_LONGEST_FUNCTION = 4096
_LONGEST_SEARCHED = 4 << 20
"""Of a whole file."""


def evidence(test: Test, file: ElfFile) -> list[str] | None:
    """What in ``file`` passes ``test``, or None if it fails."""
    found: list[str] = []
    for clues in _checks(test, file):
        if clues is None:
            return None
        found += clues
    return found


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


def _checks(test: Test, file: ElfFile) -> Iterator[list[str] | None]:
    """The outcome of each key, cheapest first."""
    yield from _dynamic_checks(test, file)
    for part in test.all:
        yield evidence(part, file)
    if test.any:
        yield next((clues for part in test.any if (clues := evidence(part, file)) is not None), None)
    if test.text:
        yield _clue("text {!r}", next((text for text in words(test.text) if text.encode() in file.constants), None))
    if test.constructor:
        yield _clue("a constructor that starts with {}", _constructor(words(test.constructor), file))
    if test.not_:
        yield None if passes(test.not_, file) else []


def _dynamic_checks(test: Test, file: ElfFile) -> Iterator[list[str] | None]:
    if test.soname:
        yield _clue("SONAME {}", first_match(test.soname, [file.soname or ""]))
    if test.needs:
        yield _clue("needs {}", first_match(test.needs, file.needed))
    if test.exports:
        yield _clue("exports {}", next(filter(file.symbols.export, words(test.exports)), None))
    if test.imports:
        names = words(test.imports)
        pool = file.symbols.imports if any(map(is_glob, names)) else file.symbols.imports.intersection(names)
        yield _clue("imports {}", first_match(names, pool))
    if test.exports_only:
        yield ["exports nothing else"] if _exports_only(test.exports_only, file) else None


def _exports_only(patterns: Words, file: ElfFile) -> bool:
    names = (
        symbol.name
        for symbol in file.symbols.all_exports()
        if symbol.binding == STB_GLOBAL and symbol.type == STT_FUNC and symbol.name not in ("_init", "_fini")
    )
    verdicts = map(matcher(patterns), names)
    return next(verdicts, False) and all(verdicts)


def _constructor(choices: tuple[str, ...], file: ElfFile) -> str | None:
    codes = tuple(map(bytes.fromhex, choices))
    starts = constructor_starts(file, max(map(len, codes)))
    return next((start.hex() for start in starts if start.startswith(codes)), None)


def _clue(form: str, found: str | None) -> list[str] | None:
    return None if found is None else [form.format(found)]
