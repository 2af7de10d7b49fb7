"""A package that is a zip file."""

import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from isal import isal_zlib

from auditor.inputs.containers.packages import ArchivedFile, Package


class ZipPackage(Package):
    """Installers unpack a link in a zip file as a plain file, so there are none here."""

    read_errors = (
        BadZipFile,
        zlib.error,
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
        member = self.scratch.open(ZipFile, self.path).open(info)
        if info.compress_type == ZIP_DEFLATED:
            # ISA-L is twice as fast as zlib. zipfile has no option for this, and would ignore a name that it drops.
            cast(Any, member)._decompressor = isal_zlib.decompressobj(-zlib.MAX_WBITS)
        return member


def check_compression(package: Package, info: ZipInfo) -> None:
    """zipfile puts no bound on what one read of bzip2 or LZMA inflates to."""
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise package.refusal(f"the member {info.filename} is not compressed with deflate; repack it with that")
