"""The bytes of a file, read on demand.

Nothing is mapped into memory: if a mapped file is cut short, as ``cp`` does to its destination, the kernel kills the
process that reads it.
"""

import io
import os
import resource
import weakref
from collections import deque
from collections.abc import Callable
from typing import IO, Any, ClassVar, Self

from auditor.errors import TargetError

_MOST_OPEN = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4, 256)
"""A folder can hold more libraries than a process may have file descriptors."""
_BLOCK = 4096
"""Tables are made of small records that lie together, so a small read takes the bytes after it too."""


class ElfError(Exception):
    """The bytes are not a usable ELF file. The message is the cause; whoever catches it knows the name."""


class NotLoadable(ElfError):
    """A sound ELF file that is not meant for the loader, such as an object file."""


class OtherSystem(ElfError):
    """A binary for another operating system."""


class Image:
    """A file's content, which is sliced like ``bytes``. ``read`` takes a size and an offset, as ``os.pread`` does."""

    def __init__(self, name: str, read: Callable[[int, int], bytes], size: int) -> None:
        self.name = name
        self.read = read
        self._size = size
        self._blocks = ((0, b""), (0, b""))
        """The last two, each with its offset. Records and the names that they point to are read in turns."""

    @classmethod
    def of_file(cls, path: str, status: os.stat_result | None = None) -> Self:
        """Reading raises `TargetError` once the file no longer has that ``status``."""
        status = status or os.stat(path)
        return cls(path, _File(path, status).read, status.st_size)

    def refusal(self, cause: str) -> TargetError:
        """The error for a file that passes a limit of ours, of which the loader knows nothing."""
        return TargetError(self.name, cause)

    def open(self) -> IO[bytes]:
        """The content as a file object. Each has its own position, so threads can read side by side."""
        return io.BufferedReader(_Reader(self))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        if stop - start > _BLOCK:
            return self.read(stop - start, start)
        if start >= stop:
            return b""
        for offset, block in self._blocks:
            if offset <= start and stop <= offset + len(block):
                return block[start - offset : stop - offset]
        block = self.read(min(_BLOCK, self._size - start), start)
        self._blocks = (start, block), self._blocks[0]
        return block[: stop - start]


class _Reader(io.RawIOBase):
    def __init__(self, image: Image) -> None:
        self._image = image
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._image))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (size := min(len(buffer), len(self._image) - self._position)) <= 0:
            return 0
        buffer[:size] = self._image.read(size, self._position)
        self._position += size
        return size


def read_exactly(descriptor: int, size: int, offset: int) -> bytes:
    """``os.pread``, which by itself stops short of 2 GiB. Less is returned only at the end of the file."""
    content = os.pread(descriptor, size, offset)
    while len(content) < size and (more := os.pread(descriptor, size - len(content), offset + len(content))):
        content += more
    return content


class _Descriptor:
    """Closed when the last reader lets go of it."""

    number = -1

    def __init__(self, path: str) -> None:
        self.number = os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if self.number >= 0:
            close(self.number)


class _File:
    """Opened when it is read, and closed again when many others have been opened since."""

    _open: ClassVar["deque[weakref.ref[_File]]"] = deque()

    def __init__(self, path: str, status: os.stat_result) -> None:
        self._path = path
        self._version = _version(status)
        self._descriptor: _Descriptor | None = None

    def read(self, size: int, offset: int) -> bytes:
        try:
            descriptor = self._descriptor or self._reopen()
            content = read_exactly(descriptor.number, size, offset)
            is_unchanged = _version(os.fstat(descriptor.number)) == self._version
        except OSError as error:
            raise TargetError(self._path, error.strerror or "unreadable") from None
        if not is_unchanged or len(content) < size:
            raise TargetError(self._path, "it changed while it was being audited")
        return content

    def _reopen(self) -> _Descriptor:
        self._descriptor = descriptor = _Descriptor(self._path)
        self._open.append(weakref.ref(self))
        if len(self._open) > _MOST_OPEN and (oldest := self._open.popleft()()):
            oldest._descriptor = None
        return descriptor


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
