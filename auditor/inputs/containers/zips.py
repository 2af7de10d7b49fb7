"""A package that is a zip file."""

import io
from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from isal import igzip_lib, isal_zlib

from auditor.inputs.containers.packages import ArchivedFile, Package

_FIRST_READ, _LARGEST_READ = 4 << 10, 256 << 10
"""Of compressed bytes. Most members are opened only for their first bytes."""


class ZipPackage(Package):
    """Installers unpack a link in a zip file as a plain file, so there are none here."""

    read_errors = (
        BadZipFile,
        cast(type[Exception], isal_zlib.error),
        EOFError,
        RuntimeError,
        ValueError,
        KeyError,
    )
    has_random_access = True

    def list_files(self) -> Iterator[ArchivedFile]:
        for info in self.scratch.open(ZipFile, self.path).infolist():
            if info.filename.endswith("/"):
                continue
            check_compression(self, info)
            yield ArchivedFile(info.filename, info.file_size, info.external_attr >> 16, partial(self._open, info))

    def _open(self, info: ZipInfo) -> IO[bytes]:
        archive = self.scratch.open(ZipFile, self.path)
        return cast(IO[bytes], _Inflated(archive, info)) if info.compress_type == ZIP_DEFLATED else archive.open(info)


class _Inflated(io.BufferedIOBase):
    """A member's content. ISA-L inflates and checks it twice as fast as zipfile, which can use only zlib."""

    def __init__(self, archive: ZipFile, info: ZipInfo) -> None:
        self._info = info
        self._left = info.file_size
        self._checksum = 0
        self._inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE)
        as_stored = copy(info)
        as_stored.compress_type, as_stored.file_size = ZIP_STORED, info.compress_size
        del as_stored.CRC
        self._compressed = archive.open(as_stored)

    def read(self, size: int | None = -1) -> bytes:
        wanted = self._left if size is None or size < 0 else min(size, self._left)
        pieces = []
        while wanted and not self._inflater.eof:
            amount = min(max(wanted, _FIRST_READ), _LARGEST_READ) if self._inflater.needs_input else 0
            compressed = self._compressed.read(amount)
            piece = self._inflater.decompress(compressed, wanted)
            if amount and not compressed and not piece:
                raise EOFError
            pieces.append(piece)
            wanted -= len(piece)
            self._left -= len(piece)
            self._checksum = isal_zlib.crc32(piece, self._checksum)
        if (self._inflater.eof or not self._left) and self._checksum != self._info.CRC:
            raise BadZipFile(f"Bad CRC-32 for file {self._info.filename!r}")
        return b"".join(pieces)


def check_compression(package: Package, info: ZipInfo) -> None:
    """zipfile puts no bound on what one read of bzip2 or LZMA inflates to."""
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise package.refusal(f"the member {info.filename} is not compressed with deflate; repack it with that")
