"""Keep the content of each mapped file, so that it can be audited after the command has deleted or replaced it."""

import ctypes
import errno
import mmap
import os
import stat
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cached_property

from msgspec import Struct

from auditor.elf.dynamic import Dynamic
from auditor.elf.image import Image
from auditor.elf.segments import Segments
from auditor.inputs.recording import procfs
from auditor.inputs.recording.memory import Read, is_mapped_at
from auditor.loader.restored import Restored, RestoredRoot
from auditor.loader.root import Candidate, Root

_LARGEST_COPY, _ALL_COPIES = 1 << 20, 128 << 20
_START = 1024
"""These first bytes of a file hold its program headers and build id."""
_MAP_FIXED = 0x10

_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long
_mmap.restype = ctypes.c_void_p


class HeldFile:
    """One version of a file, held without a descriptor.

    A copy survives anything. A mapping costs no memory, and survives all but a write to the same inode.
    """

    def __init__(self, descriptor: int, as_copy: bool) -> None:
        self.status = status = os.fstat(descriptor)
        self._address: int | None = None
        data: bytes | mmap.mmap
        if as_copy or not status.st_size:
            data = os.pread(descriptor, status.st_size, 0)
        else:
            data, self._address = _map(descriptor, status.st_size)
        self._start = os.pread(descriptor, _START, 0)
        self._image = Image(
            "a file that the command loaded", lambda size, offset: data[offset : offset + size], len(data)
        )
        self.candidate = Candidate(self._image, status.st_mode)

    @cached_property
    def segments(self) -> Segments:
        return Segments(self._image, self.candidate.header.layout)

    @cached_property
    def dynamic(self) -> Dynamic:
        return Dynamic(self._image, self.candidate.header.layout, self.segments)

    def is_mapped_at(self, bias: int, read: Read) -> bool:
        """Whether a process has this file there, and not one that had its name a moment ago."""
        return is_mapped_at(read, bias, self.segments, self._start)

    def is_at(self, path: str) -> bool:
        """Whether ``path`` leads to this version now."""
        try:
            return _version(os.stat(path)) == _version(self.status)
        except OSError:
            return False

    def is_overwritten(self, path: str) -> bool:
        """Whether the content is lost. ``path`` is where the file was."""
        if self._address is None:
            return False
        with suppress(OSError):
            if os.path.samestat(os.stat(path), self.status):
                return not self.is_at(path)
        # Touching a mapping past the end of a shortened file raises SIGBUS. Through /proc it only fails.
        with closing(procfs.Memory(os.getpid())) as memory, suppress(OSError):
            memory.read(self._address + self.status.st_size - 1, 1)
            return memory.read(self._address, len(self._start)) != self._start
        return True


class MappedFile(Struct, frozen=True):
    """A file as one process opened it."""

    name: str
    """As the loader spelt it."""
    path: str
    """The same as an absolute path, which does not lead through a descriptor."""
    real: str
    held: HeldFile


class Holder:
    """Holds each version of a file once, however many processes map it."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, ...], HeldFile] = {}
        self._copied = 0

    def hold(self, tid: int, name: str) -> MappedFile:
        """The file that a stopped thread calls ``name``. Raises `OSError` if there is none to read."""
        handle = os.open(procfs.seen_by(tid, name), os.O_PATH)
        try:
            held = self._content(handle)
            real = os.readlink(f"/proc/self/fd/{handle}").removesuffix(" (deleted)")
        finally:
            os.close(handle)
        return MappedFile(name, real if name.startswith(("/proc/", "/dev/fd/")) else absolute(tid, name), real, held)

    def _content(self, handle: int) -> HeldFile:
        status = os.fstat(handle)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        key = *_version(status), status.st_ctime_ns
        if key not in self._held:
            as_copy = status.st_size <= min(_LARGEST_COPY, _ALL_COPIES - self._copied)
            self._copied += status.st_size * as_copy
            with open(f"/proc/self/fd/{handle}", "rb", buffering=0) as file:
                self._held[key] = HeldFile(file.fileno(), as_copy)
        return self._held[key]


def with_files_restored(root: Root, files: Iterable[MappedFile]) -> Root:
    """The file system with some files put back where a process found them."""

    def candidate(file: MappedFile) -> Candidate:
        return root.open(file.real) if file.held.is_at(file.real) else file.held.candidate

    return RestoredRoot(root, (Restored(file.real, (file.name, file.path), candidate(file)) for file in files))


def absolute(tid: int, name: str) -> str:
    return name if name.startswith("/") else os.path.join(procfs.working_folder(tid), name.removeprefix("./"))


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _map(descriptor: int, size: int) -> tuple[mmap.mmap, int]:
    """A file's content and its address. `mmap.mmap` would keep a descriptor, so the file replaces an anonymous map."""
    data = mmap.mmap(-1, size)
    address = ctypes.addressof(ctypes.c_char.from_buffer(data))
    if _mmap(address, size, mmap.PROT_READ, mmap.MAP_PRIVATE | _MAP_FIXED, descriptor, 0) != address:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return data, address
