"""Rebuild a 64-bit library or program from a process's memory, when its file has gone.

All that the loader reads is mapped, so only the section headers are lost.
"""

import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from auditor.elf.header import read_header
from auditor.elf.image import Image
from auditor.elf.segments import SMALLEST_PAGE, Segments, round_up
from auditor.errors import TargetError

_RELOCATED_TAGS = frozenset({3, 4, 5, 6, 7, 17, 23, 36, 0x6FFFFEF5, 0x6FFFFFF0})
"""Those to which glibc's ``elf_get_dynamic_info`` adds the load bias: the PLT's, the hash tables', and so on."""
_LARGEST_DYNAMIC = 1 << 20
_E_SHOFF, _E_SHNUM = 40, 60


class Piece(NamedTuple):
    """Where a part of the file lies in memory."""

    offset: int
    size: int
    address: int


def rebuilt(name: str, read: Callable[[int, int], bytes], mapped: Sequence[Piece], bias: int) -> Image:
    """``read`` takes an address and a size. Raises `OSError` or `ElfError` if the memory does not hold the file."""
    rough = _Pieces(read, mapped, {})
    image = Image(name, rough.read, max((piece.offset + piece.size for piece in mapped), default=0))
    segments = Segments(image, read_header(image).layout)
    # Two segments can share a page of the file, and each has then changed its own copy.
    exact = [Piece(load.offset, load.file_size, bias + load.address) for load in segments.loads if load.file_size]
    for piece in exact:
        read(piece.address + piece.size - 1, 1)
    patches = {_E_SHOFF: bytes(8), _E_SHNUM: bytes(2)}
    if dynamic := segments.get("PT_DYNAMIC"):
        entries = read(bias + dynamic.address, min(dynamic.file_size, _LARGEST_DYNAMIC) // 16 * 16)
        patches[dynamic.offset] = b"".join(
            struct.pack("2Q", tag, value - bias if tag in _RELOCATED_TAGS and value >= bias else value)
            for tag, value in struct.iter_unpack("2Q", entries)
        )
    pieces = _Pieces(read, [*exact, *mapped], patches)

    def read_or_end_audit(size: int, offset: int) -> bytes:
        try:
            return pieces.read(size, offset)
        except OSError:
            raise TargetError(name, "its file is gone, and the process's memory no longer gives it") from None

    size = round_up(max((piece.offset + piece.size for piece in exact), default=0), SMALLEST_PAGE)
    return Image(name, read_or_end_audit, size)


class _Pieces:
    """The first piece that holds an offset gives its byte. What none holds is zero."""

    def __init__(self, read: Callable[[int, int], bytes], pieces: Sequence[Piece], patches: dict[int, bytes]) -> None:
        self._read = read
        self._pieces = pieces
        self._patches = patches

    def read(self, size: int, offset: int) -> bytes:
        content, end = bytearray(), offset + size
        while (at := offset + len(content)) < end:
            stop = min([end, *(piece.offset for piece in self._pieces if piece.offset > at)])
            if piece := next((each for each in self._pieces if 0 <= at - each.offset < each.size), None):
                content += self._read(piece.address + at - piece.offset, min(stop, piece.offset + piece.size) - at)
            else:
                content += bytes(stop - at)
        for start, patch in self._patches.items():
            first, last = max(start, offset), min(start + len(patch), end)
            if first < last:
                content[first - offset : last - offset] = patch[first - start : last - start]
        return bytes(content)
