"""The notes in which a file says what it needs of the kernel and the processor."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError, Image
from auditor.elf.layout import Layout, integers
from auditor.elf.segments import Segment, round_up

_NT_GNU_ABI_TAG, _NT_GNU_PROPERTY_TYPE_0 = 1, 5
_X86_ISA_1_NEEDED = 0xC0008002
_HEADER, _LONGEST_OWNER = 12, 16
_MOST_BYTES = 4096
"""Real files have these notes at the start of a segment. A damaged one could name gigabytes of notes."""
_MOST_SEGMENTS = 16


def abi_tag(file: ElfFile) -> tuple[int, tuple[int, ...]] | None:
    """The operating system that a file is for, where 0 is Linux, and the oldest kernel that will do."""
    for segment in file.segments.notes[:_MOST_SEGMENTS]:
        for words in _gnu_notes(file, segment, _NT_GNU_ABI_TAG) if segment.alignment >= 4 else ():
            if len(words) == 4:
                return words[0], tuple(word & 0xFF for word in words[1:])
    return None


def x86_levels_needed(file: ElfFile) -> int:
    """One bit for each level of the x86 instruction set that a file needs, from the baseline up.

    Like glibc's ``_dl_process_property_note``, this reads only the last note segment that is aligned to a word, and
    ignores it unless it holds exactly one list of properties, in ascending order.
    """
    word = file.header.layout.bits // 8
    segment = next((note for note in reversed(file.segments.notes) if note.alignment == word), None)
    lists = list(_gnu_notes(file, segment, _NT_GNU_PROPERTY_TYPE_0)) if segment else []
    if len(lists) != 1:
        return 0
    words, position, previous = lists[0], 0, 0
    while position + 2 < len(words) and previous <= words[position]:
        previous, size = words[position : position + 2]
        if previous == _X86_ISA_1_NEEDED:
            return words[position + 2] if size == 4 else 0
        position += 2 + round_up(size, word) // 4
    return 0


def notes_in(data: Image, layout: Layout, segment: Segment, most: int) -> Iterator[tuple[bytes, int, int, int]]:
    """The owner, type, offset and size of each note in the first ``most`` bytes."""
    alignment = 8 if segment.alignment == 8 else 4
    offset, end = segment.offset, segment.offset + min(segment.file_size, most)
    while offset + _HEADER < end:
        name_size, size, type_ = integers(data, offset, 3, 4, layout.little_endian, "note")
        if not (name_size or size or type_) and offset > segment.offset + _MOST_BYTES:
            return  # A hole in the file, which could be gigabytes long.
        name, content = offset + _HEADER, offset + round_up(_HEADER + name_size, alignment)
        yield data[name : name + min(name_size, _LONGEST_OWNER)], type_, content, size
        offset = content + round_up(size, alignment)


def _gnu_notes(file: ElfFile, segment: Segment, wanted_type: int) -> Iterator[Sequence[int]]:
    """The content of each GNU note of one type, as 32-bit words. A damaged note ends the list."""
    data, layout = file.image, file.header.layout
    with suppress(ElfError):
        for owner, type_, offset, size in notes_in(data, layout, segment, _MOST_BYTES):
            if (owner, type_) == (b"GNU\0", wanted_type):
                yield integers(data, offset, min(size, _MOST_BYTES) // 4, 4, layout.little_endian, "note")
