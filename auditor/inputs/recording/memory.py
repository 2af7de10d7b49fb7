"""Decode words and strings from the memory of a 64-bit process, whether it is live or a core dump."""

import errno
import os
import struct
from collections.abc import Callable, Iterator

from auditor.elf.segments import Segments

Read = Callable[[int, int], bytes]
"""Takes an address and a size, and gives exactly that many bytes or raises `OSError`."""

WORD = 8
_BLOCK = 4096
"""No page is smaller, so an aligned block is mapped wholly or not at all."""
_LONGEST_STRING = 128 << 10
"""The kernel's limit for one variable of the environment."""
_LONGEST_ARRAY = 1 << 20


def words(read: Read, address: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"{count}Q", read(address, count * WORD))


def word(read: Read, address: int) -> int:
    return words(read, address, 1)[0]


def string(read: Read, address: int) -> str:
    text = b""
    while len(text) <= _LONGEST_STRING:
        offset = (address + len(text)) % _BLOCK
        block = read(address + len(text) - offset, _BLOCK)
        if (end := block.find(b"\0", offset)) >= 0:
            return os.fsdecode(text + block[offset:end])
        text += block[offset:]
    raise OSError(errno.ENAMETOOLONG, "a string in its memory has no end")


def pointers(read: Read, array: int) -> Iterator[int]:
    """Those of an array that ends with a null pointer, such as ``environ``."""
    address = array
    while array and address < array + _LONGEST_ARRAY:
        chunk = words(read, address, -(-(_BLOCK - address % _BLOCK) // WORD))
        if 0 in chunk:
            yield from chunk[: chunk.index(0)]
            return
        yield from chunk
        address += len(chunk) * WORD


def is_mapped_at(read: Read, bias: int, segments: Segments, start: bytes) -> bool:
    """Whether the memory holds a file that begins with ``start``, where its program headers and build id are."""
    first = segments.loads[0]
    size = 0 if first.offset or first.writable else min(first.file_size, len(start))
    return read(bias + first.address, size) == start[:size]
