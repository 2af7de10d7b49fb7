"""Read a tar file in one pass, for conda packages and images. No member ever becomes a file with a name.

A plain tar file is read where it lies. From a compressed one, the files that an audit is likely to read are copied to
the scratch space. Of each other file only the start is, and the archive is inflated again if more is asked for.
"""

import re
import stat
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO, Any, cast

from msgspec import Struct

from auditor.elf.header import MAGIC
from auditor.errors import TargetError
from auditor.inputs.containers.compression import compression_of
from auditor.inputs.containers.formats import is_named_as_package
from auditor.inputs.containers.scratch import PIECE, Scratch, room_for

Read = Callable[[int, int], bytes]
"""Takes a size and an offset, as ``os.pread`` does."""

MAX_NAME = 4096
MAX_HEADER = 1 << 20
MAX_STREAM_RATIO = 1100
"""Of all that is inflated, kept or not. Images do hold huge files of zeros, which gzip shrinks about 1,030 times."""
_STREAM_ALWAYS_ALLOWED = 4 << 30
_START = 4096
_LARGEST_TEXT = 16 << 20
_TEXT_NEVER_READ = (".h", ".hpp", ".cuh", ".c", ".cc", ".cpp", ".pyi", ".html", ".js", ".css", ".svg", ".md", ".rst")
_DATA_THAT_IS_READ = re.compile(r"/ld\.so\.cache$|[0-9a-f]{64}(?:/layer)?(?:\.tar(?:\.\w+)?)?$")
"""The loader's cache, and the layers of an image."""
_READ_ERRORS: tuple[type[Exception], ...] = (
    tarfile.TarError,
    OSError,
    EOFError,
    ValueError,
    IndexError,
    OverflowError,
    RecursionError,
)
_TYPES = {tarfile.DIRTYPE: stat.S_IFDIR, tarfile.SYMTYPE: stat.S_IFLNK, tarfile.LNKTYPE: 0}
_SPECIAL_TYPES = {tarfile.CHRTYPE: stat.S_IFCHR, tarfile.BLKTYPE: stat.S_IFBLK, tarfile.FIFOTYPE: stat.S_IFIFO}


class TarMember(Struct, frozen=True, gc=False):
    name: str
    mode: int
    """With the bits of its type. A hard link has none of those."""
    link: str = ""
    size: int = 0
    read: Read = lambda size, offset: b""

    @property
    def is_hard_link(self) -> bool:
        return not stat.S_IFMT(self.mode)


class Limits:
    """What all the tar files of one package or image may inflate to. ``size`` is that of the whole as it is stored."""

    def __init__(self, size: int, most_kept: int) -> None:
        self._most_kept = room_for(size, most_kept)
        self._most_inflated = max(MAX_STREAM_RATIO * size, _STREAM_ALWAYS_ALLOWED)
        self._kept = self._inflated = 0

    def count(self, name: str, kept: int = 0, inflated: int = 0) -> None:
        self._kept += kept
        self._inflated += inflated
        for total, limit in ((self._kept, self._most_kept), (self._inflated, self._most_inflated)):
            if total > limit:
                raise _Refused(f"{name} and the rest inflate past the limit of {limit >> 20:,} MiB")


class _Refused(Exception):
    """The archive passes a limit."""


class Tar:
    """``open_file`` opens the archive as it is stored. ``in_place`` reads it at any offset, if that can be done."""

    def __init__(
        self, name: str, open_file: Callable[[], IO[bytes]], scratch: Scratch, limits: Limits, in_place: Read | None
    ) -> None:
        self._name = name
        self._open_file = open_file
        self._scratch = scratch
        self._limits = limits
        self._in_place = in_place

    def members(self, may_lack_end: bool = False) -> list[TarMember]:
        """Raises `TargetError` if the archive is damaged, or passes a limit.

        Some tools write an image's layer without the zeros that should end it, so that one ``may_lack_end``.
        """
        members = []
        with self._opened() as (archive, cursor):
            while info := cursor.next_header(archive):
                cast(Any, archive).members.clear()  # tarfile would keep every header.
                if info.size < 0 or max(len(info.name), len(info.linkname)) > MAX_NAME:
                    raise _Refused(f"a member has a negative size, or a name of more than {MAX_NAME:,} characters")
                inflated = archive.offset - info.offset if cursor.is_compressed else 0
                self._limits.count(info.name, kept=info.offset_data - info.offset, inflated=inflated)
                members.append(self._member(info, archive, cursor))
                if not cursor.skip_to(min(info.offset_data + info.size, archive.offset)):
                    raise EOFError
                cursor.skip_to(archive.offset)
            # tarfile takes a damaged header for the end of the archive.
            if cursor.last_read.strip(b"\0"):
                raise tarfile.ReadError(f"the header at byte {archive.offset:,} is damaged")
            if not cursor.last_read and not may_lack_end:
                raise EOFError
            while cursor.is_compressed and cursor.read(PIECE):  # The checksum comes last.
                self._limits.count("its padding", inflated=PIECE)
        return members

    def fetch(self, info: tarfile.TarInfo) -> Read:
        """Inflate the archive again, for a file of which only the start was kept."""
        with self._opened() as (archive, cursor):
            self._limits.count(info.name, inflated=info.offset_data + info.size)
            cursor.next_header(archive)
            cursor.skip_to(info.offset_data)
            return self._keep(info, b"", _reader_of(info, archive, cursor), info.size)

    @contextmanager
    def _opened(self) -> Iterator[tuple[tarfile.TarFile, "_Cursor"]]:
        errors = _READ_ERRORS
        try:
            with self._open_file() as file:
                compression = compression_of(file.read(tarfile.BLOCKSIZE))
                file.seek(0)
                content, more_errors = compression.inflate(file) if compression else (file, ())
                errors += more_errors
                cursor = _Cursor(content, is_compressed=compression is not None)
                yield tarfile.TarFile(fileobj=cast(IO[bytes], cursor)), cursor
        except _Refused as error:
            raise TargetError(self._name, f"refused: {error}") from None
        except errors as error:
            if isinstance(error, OSError) and error.strerror:
                raise TargetError(self._name, error.strerror) from None
            cause = "it ends too soon" if isinstance(error, EOFError) else error
            raise TargetError(self._name, f"not a readable tar file: {cause}") from None

    def _member(self, info: tarfile.TarInfo, archive: tarfile.TarFile, cursor: "_Cursor") -> TarMember:
        permissions = info.mode & 0o7777
        if (type_ := _TYPES.get(info.type, _SPECIAL_TYPES.get(info.type))) is not None:
            return TarMember(info.name, type_ | permissions, info.linkname)
        read: Read
        if self._in_place and not cursor.is_compressed and not info.issparse():
            read = partial(_read_from, self._in_place, info.offset_data)
        else:
            read_on = _reader_of(info, archive, cursor)
            start = read_on(min(info.size, _START))
            if info.size <= _START or _is_likely_read(info, start):
                read = self._keep(info, start, read_on, info.size)
            else:
                read = _PartlyKept(self, info, self._keep(info, start, read_on, _START)).read
        return TarMember(info.name, stat.S_IFREG | permissions, size=info.size, read=read)

    def _keep(self, info: tarfile.TarInfo, start: bytes, read_on: Callable[[int], bytes], size: int) -> Read:
        """Copy the first ``size`` bytes of a file to the scratch space. ``start`` has been read already."""
        self._limits.count(info.name, kept=size)

        def pieces() -> Iterator[bytes]:
            yield start
            left = size - len(start)
            while left > 0:
                if not (piece := read_on(min(left, PIECE))):
                    raise EOFError
                left -= len(piece)
                yield piece

        self._scratch.fill(room := self._scratch.reserve(size), pieces())
        return partial(self._scratch.read, room)


class _PartlyKept:
    def __init__(self, tar: Tar, info: tarfile.TarInfo, start: Read) -> None:
        self._tar = tar
        self._info = info
        self._start = start

    @cached_property
    def _whole(self) -> Read:
        return self._tar.fetch(self._info)

    def read(self, size: int, offset: int) -> bytes:
        return (self._start if offset + size <= _START else self._whole)(size, offset)


class _Cursor:
    """The file that tarfile reads. It only moves forward, and no header can make it read gigabytes."""

    def __init__(self, content: IO[bytes], is_compressed: bool) -> None:
        self.is_compressed = is_compressed
        self.last_read = b""
        self._content = content
        self._position = 0
        self._header_start: int | None = 0
        """Where the header that is being read starts. tarfile reads the first as it opens the archive."""

    def next_header(self, archive: tarfile.TarFile) -> tarfile.TarInfo | None:
        self._header_start = self._position
        info = archive.next()
        self._header_start = None
        return info

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if size < 0 or (self._header_start is not None and self._position + size > self._header_start + MAX_HEADER):
            raise _Refused(f"a member's header is larger than the limit of {MAX_HEADER >> 20} MiB")
        self.last_read = self._content.read(size)
        self._position += len(self.last_read)
        return self.last_read

    def seek(self, position: int) -> None:
        if position < self._position or not self.skip_to(position):
            raise EOFError

    def skip_to(self, position: int) -> bool:
        """False if the file ends before that."""
        if not self.is_compressed and position > self._position + _START:
            self._position = self._content.seek(position - 1)
        while self._position < position and self.read(min(position - self._position, PIECE)):
            pass
        is_there, self._position = self._position >= position, max(position, self._position)
        return is_there


def _reader_of(info: tarfile.TarInfo, archive: tarfile.TarFile, cursor: _Cursor) -> Callable[[int], bytes]:
    """Reads on in the file that the cursor has come to. Only one with holes needs tarfile's slower reader."""
    return cast(IO[bytes], archive.extractfile(info)).read if info.issparse() else cursor.read


def _read_from(read: Read, start: int, size: int, offset: int) -> bytes:
    return read(size, start + offset)


def _is_likely_read(info: tarfile.TarInfo, start: bytes) -> bool:
    """Binaries and packages are, and so is text: Python's source, scripts and the lists of installed files."""
    if b"\0" not in start:
        return info.size <= _LARGEST_TEXT and not info.name.endswith(_TEXT_NEVER_READ)
    return start.startswith(MAGIC) or is_named_as_package(info.name) or bool(_DATA_THAT_IS_READ.search(info.name))
