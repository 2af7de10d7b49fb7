"""The dynamic section and its string table."""

import os
from functools import cached_property
from itertools import takewhile

from elftools.elf import enums

from auditor.elf.image import ElfError, Image, NotLoadable
from auditor.elf.layout import Layout
from auditor.elf.segments import Segments

MAX_ENTRIES = 20_000
_USUAL_NAME = 256
"""Only longer names count towards the limit on a file's names."""

_TAGS = {number: name for name, number in enums.ENUM_D_TAG_COMMON.items()}
_FLAGS = {
    **{name: ("DT_FLAGS", bit) for name, bit in enums.ENUM_DT_FLAGS.items()},
    **{name: ("DT_FLAGS_1", bit) for name, bit in enums.ENUM_DT_FLAGS_1.items()},
}


class Dynamic:
    """The tags of a dynamic section, by names such as ``DT_NEEDED``. A static program has none."""

    def __init__(self, image: Image, layout: Layout, segments: Segments, is_read: bool = True) -> None:
        self.image = image
        self.layout = layout
        self._segments = segments
        self.entries = self._read_entries() if is_read else []
        self.values = dict(self.entries)
        self._table = self.offset("DT_STRTAB") or 0
        self._allowance = 8 * len(image) + (8 << 20)

    def _read_entries(self) -> list[tuple[str, int]]:
        segment = self._segments.get("PT_DYNAMIC")
        if segment is None:
            return []
        if not segment.file_size:
            raise NotLoadable("a separate debug file: its dynamic section has no content")
        offset = self._segments.offset_of(segment.address, "PT_DYNAMIC")
        record, data = self.layout.dynamic, self.image
        # The loader reads up to the closing entry, even if that lies beyond the size that the segment states.
        for size in (segment.file_size, len(data)):
            count = min(min(size, len(data) - offset) // record.size, MAX_ENTRIES)
            rows = record.rows(data, offset, count, "d_tag", "d_val")
            entries = [(_TAGS.get(tag, ""), value) for tag, value in takewhile(lambda row: row[0], rows)]
            if len(entries) < count:
                break
        if len(entries) == MAX_ENTRIES:
            raise ElfError(f"its dynamic section passes the limit of {MAX_ENTRIES:,} entries")
        if not any(tag == "DT_STRTAB" for tag, _ in entries):
            raise ElfError("damaged: the dynamic section names no string table")
        return entries

    def offset(self, tag: str) -> int | None:
        """Where in the file a tag points."""
        return self._segments.offset_of(self.values[tag], tag) if tag in self.values else None

    def has_flag(self, name: str) -> bool:
        """Whether a flag such as ``DF_1_PIE`` is set."""
        tag, bit = _FLAGS[name]
        return bool(self.values.get(tag, 0) & bit)

    def path(self, tag: str) -> str | None:
        """The file name or search path that a tag holds."""
        return os.fsdecode(self.lone_string(self.values[tag])) if tag in self.values else None

    @cached_property
    def strings(self) -> bytes:
        return self.image[self._table : self._table + self.values.get("DT_STRSZ", 0)]

    def lone_string(self, index: int) -> bytes:
        """As `string`, but it does not read the table, which can run to megabytes, for the sake of one entry."""
        text, end, _ = self.image[self._table + index : self._table + index + _USUAL_NAME].partition(b"\0")
        return text if end else self.string(index)

    def string(self, index: int) -> bytes:
        """An entry of the string table. One that lies outside the file is empty, and so matches nothing."""
        end = self.strings.find(0, index)
        return self.strings[index:end] if 0 <= end <= index + _USUAL_NAME else self._unusual_string(index, end)

    def _unusual_string(self, index: int, end: int) -> bytes:
        if end < 0 and len(self.strings) < len(self.image) - self._table:
            # The loader pays no heed to the size that the table states.
            self.strings = self.image[self._table :]
            end = self.strings.find(0, index)
        # Entries may overlap, so a small file could name gigabytes of text.
        self._allowance -= max(end - index, 0)
        if self._allowance < 0:
            raise self.image.refusal("its names pass the limit of 8 times its size plus 8 MiB")
        return self.strings[index:end] if end >= 0 else b""
