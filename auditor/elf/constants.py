"""Search a file's constant data, where banners and messages survive stripping."""

import re
from collections.abc import Iterator
from functools import cached_property

from stringzilla import Str

from auditor.elf.image import ElfError, Image
from auditor.elf.layout import Layout
from auditor.elf.segments import Segments

_WINDOW = 24 << 20
"""How much is searched before its pages are given back."""
_SECTION_NAMES = (b".rodata", b".lrodata")


class Constants:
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
                stop = min(window + _WINDOW + len(text) - 1, end)
                position = window - 1
                while (position := Str(memoryview(self._image.data)).find(text, position + 1, stop)) >= 0:
                    yield position
                if end - start > _WINDOW:
                    self._image.release()

    def around(self, text: bytes, reach: int) -> Iterator[bytes]:
        """Each occurrence of ``text`` with ``reach`` bytes on either side."""
        for offset in self.offsets(text):
            yield self._image.data[max(offset - reach, 0) : offset + len(text) + reach]

    def findall(self, pattern: re.Pattern[bytes]) -> list[bytes]:
        """Every match of a pattern. This is many times slower than a search for fixed text."""
        return [found for start, end in self._ranges for found in pattern.findall(self._image.data[start:end])]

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
            clipped.append((max(start, reached), reached := min(max(end, reached), len(self._image.data))))
        return clipped

    def _constant_sections(self) -> list[tuple[int, int]]:
        data = self._image.data
        offset, count, names_index = self._layout.header.row(data, 0, "e_shoff", "e_shnum", "e_shstrndx")
        sections = list(self._layout.section.rows(data, offset, count, "sh_name", "sh_offset", "sh_size"))
        names = sections[names_index][1]
        return [
            (start, start + size)
            for name, start, size in sections
            if data[names + name : names + name + 8].startswith(_SECTION_NAMES)
        ]
