"""Room for the unpacked binaries of packages: one temporary file that has no name, and so cannot be left behind."""

import errno
import os
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import islice
from typing import TypeVar

from auditor.elf.image import Image, read_exactly

T = TypeVar("T")

MAX_RATIO = 100
"""Binaries inflate to about four times their size in an archive."""
PIECE = 1 << 20
_ALWAYS_ALLOWED = 64 << 20
_MOST_OPEN = 16
_FIRST_PIECES = 3
_MOST_WAITING = 2
"""Pieces that have been inflated and not yet written."""


def room_for(archive_size: int, most: int) -> int:
    """How many bytes may be unpacked from an archive."""
    return min(max(MAX_RATIO * archive_size, _ALWAYS_ALLOWED), most)


class Scratch:
    """Shared by all the packages of an audit, so that any number of them needs only a few file descriptors."""

    def __init__(self) -> None:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the images that use it
        weakref.finalize(self, file.close)
        self._descriptor = file.fileno()
        self._open = lru_cache(_MOST_OPEN)(lambda opener, path, pid: opener(path))

    def open(self, opener: Callable[[str], T], path: str) -> T:
        """``opener(path)``, of which the last few results are kept. Worker processes must not share an open file."""
        archive: T = self._open(opener, path, os.getpid())
        return archive

    def reserve(self, size: int) -> int:
        """The offset of room for one binary. The file's position is the count, which threads and workers all share."""
        return os.lseek(self._descriptor, size, os.SEEK_CUR) - size

    def fill(self, offset: int, pieces: Iterator[bytes]) -> None:
        """Copy a binary into its room. Several threads may do this at once."""
        # Most files end within the first pieces, and are not worth a thread.
        for piece in islice(pieces, _FIRST_PIECES):
            self._write(offset, piece)
            offset += len(piece)
        # Another thread writes each further piece while this one inflates the next.
        with ThreadPoolExecutor(1) as writer:
            writing: deque[Future[None]] = deque()
            for piece in pieces:
                writing.append(writer.submit(self._write, offset, piece))
                offset += len(piece)
                if len(writing) > _MOST_WAITING:
                    writing.popleft().result()
            for each in writing:
                each.result()

    def _write(self, offset: int, piece: bytes) -> None:
        try:
            if os.pwrite(self._descriptor, piece, offset) < len(piece):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            cause = f"the temporary folder is full or failing ({error.strerror}); set TMPDIR to another"
            raise OSError(error.errno, cause) from None

    def image(self, name: str, offset: int, size: int) -> Image:
        return Image(name, partial(self.read, offset), size)

    def read(self, start: int, size: int, offset: int) -> bytes:
        """From the room at ``start``."""
        return read_exactly(self._descriptor, size, start + offset)
