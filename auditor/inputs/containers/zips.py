"""A package that is a zip file."""

import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from auditor.inputs.containers.packages import ArchivedFile, Package


class ZipPackage(Package):
    """Installers unpack a link in a zip file as a plain file, so there are none here."""

    read_errors = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError)
    has_random_access = True

    def list_files(self) -> Iterator[ArchivedFile]:
        for info in self.scratch.open(ZipFile, self.path).infolist():
            if info.filename.endswith("/"):
                continue
            check_compression(self, info)
            yield ArchivedFile(info.filename, info.file_size, info.external_attr >> 16, partial(self._open, info))

    def _open(self, info: ZipInfo) -> IO[bytes]:
        return self.scratch.open(ZipFile, self.path).open(info)


def check_compression(package: Package, info: ZipInfo) -> None:
    """zipfile puts no bound on what one read of bzip2 or LZMA inflates to."""
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise package.refusal(f"the member {info.filename} is not compressed with deflate; repack it with that")
