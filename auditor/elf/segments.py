"""Program headers. They are all that the loader uses; section headers may be absent."""

from elftools.elf import enums
from msgspec import Struct

from auditor.elf.image import ElfError, Image
from auditor.elf.layout import Layout

_TYPES = {number: name for name, number in enums.ENUM_P_TYPE_BASE.items()}
_PF_X, _PF_W = 1, 2

SMALLEST_PAGE = 4096


def round_down(value: int, unit: int) -> int:
    return value - value % unit


def round_up(value: int, unit: int) -> int:
    return value + -value % unit


class Segment(Struct, frozen=True):
    type: str
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int

    @property
    def executable(self) -> bool:
        return bool(self.flags & _PF_X)

    @property
    def writable(self) -> bool:
        return bool(self.flags & _PF_W)

    def holds(self, address: int) -> bool:
        """Whether an address lies in the part that comes from the file."""
        return 0 <= address - self.address < self.file_size

    def shows(self, address: int) -> bool:
        """Whether the file's bytes appear at an address. Whole pages are mapped, and only the zeroed part is lost."""
        end = self.address + self.file_size
        is_mapped = round_down(self.address, SMALLEST_PAGE) <= address < round_up(end, SMALLEST_PAGE)
        return is_mapped and not end <= address < self.address + self.memory_size

    def is_misaligned(self, unit: int) -> bool:
        """Whether its address and its offset in the file lie at different places in a page of this size."""
        return bool((self.address - self.offset) & (unit - 1))


class Segments:
    """A file's segments, and the way from addresses to file offsets."""

    def __init__(self, data: Image, layout: Layout) -> None:
        offset, count, size = layout.header.row(data, 0, "e_phoff", "e_phnum", "e_phentsize")
        if count and size != layout.segment.size:
            raise ElfError("damaged: the program headers have the wrong size")
        fields = "p_type", "p_flags", "p_offset", "p_vaddr", "p_filesz", "p_memsz", "p_align"
        rows = layout.segment.rows(data, offset, count, *fields)
        segments = [Segment(_TYPES.get(type_, ""), *rest) for type_, *rest in rows]
        self._by_type = {segment.type: segment for segment in segments}
        self.loads = [segment for segment in segments if segment.type == "PT_LOAD"]
        self.notes = [segment for segment in segments if segment.type == "PT_NOTE"]
        self._size = len(data)
        if not self.loads:
            raise ElfError("damaged: no loadable segments")
        end = max(load.offset + load.file_size if load.file_size else 0 for load in self.loads)
        if end > len(data):
            raise ElfError(f"truncated: {len(data):,} bytes long, but its segments need {end:,}")

    @property
    def extent(self) -> range:
        """The addresses that the file takes up, before the load bias is added."""
        return range(self.loads[0].address, self.loads[-1].address + self.loads[-1].memory_size)

    def get(self, type_: str) -> Segment | None:
        """The last segment of a type such as ``PT_TLS``, which is the one that the loader keeps."""
        return self._by_type.get(type_)

    def offset_of(self, address: int, what: str) -> int:
        """Where an address is in the file. patchelf can leave a table beside a segment, in a page that it maps."""
        for reaches in (Segment.holds, Segment.shows):
            for load in reversed(self.loads):
                if reaches(load, address) and 0 <= (offset := load.offset + address - load.address) < self._size:
                    return offset
        raise ElfError(f"damaged: {what} points outside the file")
