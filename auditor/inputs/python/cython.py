"""The names in a Cython module's table of strings, among which are those of the modules that it imports.

Since release 3.2, Cython sorts a module's strings, joins them with nothing between, and compresses them, with zlib or
with an LZSS code of its own. See ``generate_pystring_constants`` in its Compiler/Code.py, and Utility/StringTools.c.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from string import ascii_lowercase

from auditor.elf.file import ElfFile

_LARGEST_TABLE = 1 << 20
_ZLIB_START = re.compile(rb"\x78\xda")
_LZSS_START = re.compile(rb"(?<![^\0])[%b](?!\0\0)[\0-~]{3}" % re.escape(bytes(range(7, 256, 8))))
"""After the end of another constant, a byte of flags that announces at least three plain characters."""
_PADDING = b"\0\0\0\0"
_WORD = re.compile(r"[\w.<>\[\],: ]*", re.ASCII)
"""Qualified names count as identifiers too, such as ``f.<locals>.g`` and ``f[const double[::1]]``."""
_WIDEST_GAP = 5
"""How much further along the alphabet the next name may start, unless there are only a few."""
_FEW_CHARACTERS = 1000


def is_cython(file: ElfFile) -> bool:
    return b"cython_runtime" in file.constants


def is_packed(file: ElfFile) -> bool:
    """Whether it is a Cython module in which only the names of the modules that it cimports are plain strings."""
    return is_cython(file) and b"\0cline_in_traceback\0" not in file.constants


def cimports_numpy(file: ElfFile) -> bool:
    """Such a module imports NumPy's types as it starts. The name is that of a function in NumPy's declarations."""
    return b"\0numpy.import_array\0" in file.constants


def identifiers(file: ElfFile) -> str:
    """The identifiers of a packed module, run together. They are sorted apart from its other strings."""
    for table in (table for constants in file.constants.whole() for table in _tables(constants)):
        before, known, after = table.decode("latin-1").rpartition("__main__")
        if known and "__name__" in (rest := _word_at_start(after)):
            return _word_at_start(before[::-1])[::-1] + known + rest
    return ""


def mentioned(modules: Iterable[str], names: str) -> Iterator[str]:
    """The modules that seem to be among some identifiers. A dotted one runs on into the next identifier."""
    gap = _WIDEST_GAP if len(names) > _FEW_CHARACTERS else len(ascii_lowercase)
    for module in (each for each in modules if each in names):
        for found in re.finditer(rf"(?<![^_]_)(?<!\.){re.escape(module)}", names):
            rest = names[found.end() : found.end() + 200]
            # Release 3.2 sorts as if there were no underscores at the start.
            following = rest.lstrip("_")
            if rest.startswith("."):
                yield module + rest
            elif not rest or (following >= module and ord(following[0]) - ord(module[0]) <= gap):
                yield module


def _word_at_start(text: str) -> str:
    return found[0] if (found := _WORD.match(text)) else ""


def _tables(constants: bytes) -> Iterator[bytes]:
    """Nothing marks the table, so this is whatever decodes from a likely start. A small one is not compressed."""
    yield constants
    for start in (found.start() for found in _ZLIB_START.finditer(constants)):
        with suppress(zlib.error):
            yield zlib.decompressobj().decompress(memoryview(constants)[start:], _LARGEST_TABLE)
    end = 0
    for start in (found.start() for found in _LZSS_START.finditer(constants)):
        if start >= end:
            table, end = _expand(constants, start)
            yield table


def _expand(packed: bytes, position: int) -> tuple[bytes, int]:
    """Decode LZSS until padding, or a reference that leads outside the result. Also gives where that was."""
    plain = bytearray()
    with suppress(IndexError):
        while len(plain) < _LARGEST_TABLE and not packed.startswith(_PADDING, position):
            flags, position = packed[position], position + 1
            for bit in range(8):
                if flags >> bit & 1:
                    plain.append(packed[position])
                    position += 1
                    continue
                gap, length, position = _reference(packed, position)
                if (start := len(plain) - gap - length) < 0:
                    return bytes(plain), position
                plain += plain[start : start + length]
    return bytes(plain), position


def _reference(packed: bytes, position: int) -> tuple[int, int, int]:
    """How far back a repeated text ends, how long it is, and where the code goes on."""
    low, high = packed[position], packed[position + 1]
    if low < 0x80:
        return low, high + 3, position + 2
    if high < 0x80:
        return 0x80 + ((high << 2 & 0x180) | (low & 0x7F)), (high & 0x1F) + 3, position + 2
    return 0x80 + ((high & 0x7F) << 7 | (low & 0x7F)), packed[position + 2] + 3, position + 3
