"""Take the binaries out of a wheel, into one temporary file that has no name and so cannot be left behind."""

import mmap
import os
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from auditor.documents.files import check_size
from auditor.elf.image import Bytes, Image
from auditor.errors import TargetError
from auditor.inputs.bundle import is_binary, may_be_binary

MAX_INFLATED = 16 << 30
MAX_RATIO = 100
"""Binaries inflate to about four times their size in the archive."""
MAX_DEPTH = 100
"""Of the folders that a member lies in."""
_ALWAYS_ALLOWED = 64 << 20
_PIECE = 1 << 20


class Wheel:
    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.path.basename(path)
        if os.path.exists(path) and not os.path.isfile(path):
            raise TargetError(path, "not a regular file")
        with self._reading():
            self._archive = ZipFile(path)
            weakref.finalize(self, self._archive.close)
            files = [info for info in self._archive.infolist() if not info.filename.endswith("/")]
            for info in files:
                if cause := _refusal(info):
                    raise TargetError(path, f"refused: {cause}")
            self.members = [info.filename for info in files]
            self.images = self._inflate(self._binaries())
            """The binaries, by member."""

    def read(self, member: str, limit: int) -> bytes:
        check_size(f"{self.path}!{member}", self._archive.getinfo(member).file_size, limit)
        with self._reading():
            return self._archive.read(member)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TargetError(self.path, error.strerror or str(error)) from None
        except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise TargetError(self.path, f"not a readable wheel: {str(error) or 'it ends too soon'}") from None

    def _binaries(self) -> list[ZipInfo]:
        binaries = []
        for info in map(self._archive.getinfo, filter(may_be_binary, dict.fromkeys(self.members))):
            with self._archive.open(info) as member:
                if is_binary(info.filename, member.read):
                    binaries.append(info)
        # zipfile never gives more than the declared size, so the declared sizes can be trusted.
        limit = min(max(MAX_RATIO * os.path.getsize(self.path), _ALWAYS_ALLOWED), MAX_INFLATED)
        if sum(info.file_size for info in binaries) > limit:
            largest = max(binaries, key=lambda info: info.file_size).filename
            raise TargetError(
                self.path, f"refused: {largest} and the rest inflate past the limit of {limit >> 20:,} MiB"
            )
        return binaries

    def _inflate(self, binaries: list[ZipInfo]) -> dict[str, Image]:
        store = _Store()
        offsets = {info: store.reserve(info.file_size) for info in binaries}

        def inflate(info: ZipInfo) -> None:
            with self._archive.open(info) as member:
                offset = offsets[info]
                while piece := member.read(_PIECE):
                    offset += store.write(piece, offset)

        # zlib lets other threads run.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            list(threads.map(inflate, sorted(binaries, key=lambda info: -info.file_size)))
        return {info.filename: Image(partial(store.map, offsets[info], info.file_size)) for info in binaries}


def _refusal(info: ZipInfo) -> str | None:
    parts = info.filename.replace("\\", "/").split("/")
    if not info.filename:
        return "a member has no name"
    if not parts[0] or ".." in parts:
        return f"the member {info.filename} would be installed outside the wheel"
    if len(parts) > MAX_DEPTH:
        return f"a member under {parts[0]} is nested deeper than the limit of {MAX_DEPTH} levels"
    # zipfile puts no bound on what one read of bzip2 or LZMA inflates to.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return f"the member {info.filename} is not compressed with deflate; repack the wheel with `wheel pack`"
    return None


class _Store:
    def __init__(self) -> None:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the images that use it
        weakref.finalize(self, file.close)
        self._descriptor = file.fileno()
        self._size = 0

    def reserve(self, size: int) -> int:
        offset = self._size
        self._size += size + -size % mmap.ALLOCATIONGRANULARITY
        os.ftruncate(self._descriptor, self._size)
        return offset

    def write(self, piece: bytes, offset: int) -> int:
        if os.pwrite(self._descriptor, piece, offset) < len(piece):
            raise OSError("the temporary folder is full")
        return len(piece)

    def map(self, offset: int, size: int) -> Bytes:
        return mmap.mmap(self._descriptor, size, access=mmap.ACCESS_READ, offset=offset) if size else b""
