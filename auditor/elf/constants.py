"""Search a file's constant data, where banners and messages survive stripping."""

import re
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from stringzilla import Str

from auditor.elf.image import ElfError, Image
from auditor.elf.layout import Layout
from auditor.elf.segments import Segments

_WINDOW = 1 << 18
"""How much is read and searched at a time. It stays in the processor's cache."""
_OVERLAP = 256
"""More than any usual text, so that the searches for different texts read the same windows."""
_SECTION_NAMES = (b".rodata", b".lrodata")
_MOST_SECTION_NAMES = 16 << 20
"""In bytes."""


class Constants:
    _last_read: ClassVar[tuple[object, Str]] = (None, Str(b""))
    """A file is searched for several texts in a row, and the constants of most files fit in one window."""

    def __init__(self, image: Image, layout: Layout, segments: Segments) -> None:
        self._image = image
        self._layout = layout
        self._segments = segments
        self._found: dict[bytes, bool] = {}

    def __contains__(self, text: bytes) -> bool:
        if text not in self._found:
            self._found[text] = next(self.offsets(text), None) is not None
        return self._found[text]

    def offsets(self, text: bytes) -> Iterator[int]:
        """Each place in the file where the constants hold ``text``."""
        for start, end in self._ranges:
            for window in range(start, end, _WINDOW):
                content = self._read(window, min(window + _WINDOW + max(len(text), _OVERLAP), end))
                position = -1
                while 0 <= (position := content.find(text, position + 1)) < _WINDOW:
                    yield window + position

    def _read(self, start: int, end: int) -> Str:
        key, last = (weakref.ref(self), start, end), Constants._last_read
        if last[0] != key:
            Constants._last_read = last = key, Str(self._image[start:end])
        return last[1]

    def around(self, text: bytes, reach: int) -> Iterator[bytes]:
        """Each occurrence of ``text`` with ``reach`` bytes on either side."""
        for offset in self.offsets(text):
            yield self._image[max(offset - reach, 0) : offset + len(text) + reach]

    def findall(self, pattern: re.Pattern[bytes]) -> list[bytes]:
        """Every match of a pattern. This is many times slower than a search for fixed text."""
        return [found for part in self.whole() for found in pattern.findall(part)]

    def whole(self) -> Iterator[bytes]:
        """All the constants, in as many parts as the file has them."""
        return (self._image[start:end] for start, end in self._ranges)

    @cached_property
    def _ranges(self) -> list[tuple[int, int]]:
        """Section headers, if there are any, only narrow the search: code is many times larger than constants."""
        try:
            ranges = self._constant_sections()
        except (ElfError, IndexError):
            ranges = []
        if not ranges:
            ranges = [(load.offset, load.offset + load.file_size) for load in self._segments.loads if not load.writable]
        # Clip overlaps, so that no byte is searched twice.
        clipped, reached = [], 0
        for start, end in sorted(ranges):
            clipped.append((max(start, reached), reached := min(max(end, reached), len(self._image))))
        return clipped

    def _constant_sections(self) -> list[tuple[int, int]]:
        data = self._image
        offset, count, names_index = self._layout.header.row(data, 0, "e_shoff", "e_shnum", "e_shstrndx")
        sections = list(self._layout.section.rows(data, offset, count, "sh_name", "sh_offset", "sh_size"))
        table, last_name = sections[names_index][1], max(sections)[0]
        names = data[table : table + min(last_name, _MOST_SECTION_NAMES) + max(map(len, _SECTION_NAMES))]
        return [(start, start + size) for name, start, size in sections if names.startswith(_SECTION_NAMES, name)]
