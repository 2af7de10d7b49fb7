"""Program headers. They are all that the loader uses; section headers may be absent."""

from elftools.elf import enums
from msgspec import Struct

from auditor.elf.image import Bytes, ElfError
from auditor.elf.layout import Layout

_TYPES = {number: name for name, number in enums.ENUM_P_TYPE_BASE.items()}
_PF_X, _PF_W = 1, 2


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


class Segments:
    """A file's segments, and the way from addresses to file offsets."""

    def __init__(self, data: Bytes, layout: Layout) -> None:
        offset, count, size = layout.header.row(data, 0, "e_phoff", "e_phnum", "e_phentsize")
        if count and size != layout.segment.size:
            raise ElfError("damaged: the program headers have the wrong size")
        fields = "p_type", "p_flags", "p_offset", "p_vaddr", "p_filesz", "p_memsz", "p_align"
        rows = layout.segment.rows(data, offset, count, *fields)
        segments = [Segment(_TYPES.get(type_, ""), *rest) for type_, *rest in rows]
        self._by_type = {segment.type: segment for segment in segments}
        self.loads = [segment for segment in segments if segment.type == "PT_LOAD"]
        if not self.loads:
            raise ElfError("damaged: no loadable segments")
        end = max(load.offset + load.file_size if load.file_size else 0 for load in self.loads)
        if end > len(data):
            raise ElfError(f"truncated: {len(data):,} bytes long, but its segments need {end:,}")

    def get(self, type_: str) -> Segment | None:
        """The last segment of a type such as ``PT_TLS``, which is the one that the loader keeps."""
        return self._by_type.get(type_)

    def offset_of(self, address: int, what: str) -> int:
        for load in reversed(self.loads):
            if 0 <= address - load.address < load.file_size:
                return load.offset + address - load.address
        raise ElfError(f"damaged: {what} points outside the file")
