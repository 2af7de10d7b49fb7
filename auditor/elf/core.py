"""A core dump of a 64-bit process, as Linux's ``elf_core_dump`` and gdb's ``gcore`` write it."""

import errno
import os
import struct
import sys
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from auditor.elf.header import read_header
from auditor.elf.image import ElfError, Image
from auditor.elf.layout import cut
from auditor.elf.notes import notes_in
from auditor.elf.segments import Segment, Segments

MAX_NOTES = 256 << 20
"""In bytes. A thread takes up to 12 KiB, for its registers."""

_NT_PRSTATUS, _NT_PRPSINFO, _NT_AUXV, _NT_SIGINFO, _NT_FILE = 1, 3, 6, 0x53494749, 0x46494C45
_USED = (_NT_PRSTATUS, _NT_PRPSINFO, _NT_AUXV, _NT_SIGINFO, _NT_FILE)
_PID_IN_PRPSINFO, _REGISTERS_IN_PRSTATUS = 24, 112


class FileRange(NamedTuple):
    """Addresses at which a file was mapped."""

    start: int
    end: int
    offset: int
    path: str
    """It ends with `` (deleted)`` if the file had been removed or replaced by then."""


class Signal(NamedTuple):
    number: int
    is_from_outside: bool
    """Whether another process sent it."""


class Core:
    """Raises `ElfError` if the file is cut short, is damaged, or is of a process that cannot be read here."""

    def __init__(self, image: Image) -> None:
        header = read_header(image)
        self.architecture = header.architecture
        if self.architecture.bits != 64 or self.architecture.little_endian != (sys.byteorder == "little"):
            raise ElfError(f"a core of {self.architecture}; only 64-bit ones in this machine's byte order are read")
        segments = Segments(image, header.layout)
        self._image = image
        self._loads = sorted(segments.loads, key=lambda load: load.address)
        self._starts = [load.address for load in self._loads]
        if sum(segment.file_size for segment in segments.notes) > MAX_NOTES:
            raise ElfError(f"its notes pass the limit of {MAX_NOTES >> 20} MiB")
        self.threads = 0
        self._notes: dict[int, bytes] = {}
        """The first of each type. The first thread is the one that got the signal."""
        for segment in segments.notes:
            if segment.offset + segment.file_size > len(image):
                raise ElfError(f"truncated: {len(image):,} bytes long, which ends before its notes do")
            for name, type_, offset, size in notes_in(image, header.layout, segment, segment.file_size):
                if name == b"CORE\0" and type_ in _USED and type_ not in self._notes:
                    self._notes[type_] = cut(image, offset, size, "note")
                self.threads += (name, type_) == (b"CORE\0", _NT_PRSTATUS)
        try:
            self.auxiliary_vector: dict[int, int] = dict(struct.iter_unpack("2Q", self._notes[_NT_AUXV]))
            self.files = sorted(self._read_files(self._notes[_NT_FILE]))
            (self.pid,) = struct.unpack_from("i", self._notes[_NT_PRPSINFO], _PID_IN_PRPSINFO)
            self.signal = self._read_signal()
        except (KeyError, struct.error, ValueError):
            raise ElfError("damaged, or not written by Linux or gdb: its notes do not describe a process") from None

    def read(self, address: int, size: int) -> bytes:
        """Raises `OSError` for memory that was not dumped, as most that is the same as in some file is not."""
        content = b""
        while len(content) < size:
            at = address + len(content)
            if not (load := self._load_at(at)) or not load.holds(at):
                raise OSError(errno.EIO, "the core dump does not hold that part of the memory")
            start = load.offset + at - load.address
            content += self._image[start : min(start + size - len(content), load.offset + load.file_size)]
        return content

    def is_writable(self, address: int) -> bool:
        load = self._load_at(address)
        return load is not None and load.writable and address < load.address + load.memory_size

    def register(self, index: int) -> int:
        """Of the first thread, or 0 if that is not there."""
        start = _REGISTERS_IN_PRSTATUS + 8 * index
        return int.from_bytes(self._notes.get(_NT_PRSTATUS, b"")[start : start + 8], sys.byteorder)

    def _load_at(self, address: int) -> Segment | None:
        return self._loads[index - 1] if (index := bisect(self._starts, address)) else None

    def _read_files(self, note: bytes) -> Iterator[FileRange]:
        count, page_size = struct.unpack_from("2Q", note)
        ranges, paths = note[16 : 16 + 24 * count], note[16 + 24 * count :].split(b"\0")[:count]
        for (start, end, page), path in zip(struct.iter_unpack("3Q", ranges), paths, strict=True):
            yield FileRange(start, end, page * page_size, os.fsdecode(path))

    def _read_signal(self) -> Signal:
        """From ``siginfo_t``. Its code is above 0 if the kernel raised the signal, and then it names no sender."""
        number, _, code, _, sender = struct.unpack_from("5i", self._notes.get(_NT_SIGINFO, bytes(20)))
        return Signal(number, is_from_outside=code <= 0 and sender != self.pid)
