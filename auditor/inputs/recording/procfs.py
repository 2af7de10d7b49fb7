"""Read a thread's state from /proc. Every function raises `OSError` if it has gone, or may not be read."""

import errno
import os
import re
import resource
import struct
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from auditor.config.variables import parse_variables

A = TypeVar("A")
R = TypeVar("R")

AT_BASE, AT_ENTRY, AT_EUID, AT_EGID, AT_RANDOM, AT_EXECFN = 7, 9, 12, 14, 25, 31

_CAP_SYS_PTRACE = 19
_HIGHEST_KEPT_DESCRIPTOR = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2
_OWN_FOLDER = re.compile(r"/+(?:proc/(?:self|thread-self)|dev(?=/fd/))(?=/)")
_CODE_MAPPING = re.compile(r"^\S+ ..x. \S+ \S+ [1-9]\d* +(/.*)", re.MULTILINE)


class Memory:
    """A process's memory, which can be written even where the process itself cannot write.

    The file stays open while descriptors are plentiful, since a process can later forbid opening it.
    """

    def __init__(self, tid: int) -> None:
        self.tid = tid
        """A live thread of the process."""
        self._kept: int | None = None
        with suppress(OSError):
            self._kept = self._open()
            if self._kept > _HIGHEST_KEPT_DESCRIPTOR:
                self.close()

    def read(self, address: int, size: int) -> bytes:
        data = b"" if address >> 63 else self._access(os.pread, size, address)
        if len(data) < size:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return data

    def write(self, address: int, data: bytes) -> None:
        self._access(os.pwrite, data, address)

    def close(self) -> None:
        if self._kept is not None:
            os.close(self._kept)
            self._kept = None

    def _open(self) -> int:
        return os.open(f"/proc/{self.tid}/mem", os.O_RDWR)

    def _access(self, function: Callable[[int, A, int], R], argument: A, address: int) -> R:
        descriptor = self._open() if self._kept is None else self._kept
        try:
            return function(descriptor, argument, address)
        finally:
            if descriptor != self._kept:
                os.close(descriptor)


class ReadOnlyMemory(Memory):
    """That of a process which is not being traced. Making it raises the error that says why it cannot be read."""

    def __init__(self, tid: int) -> None:
        self.tid = tid
        self._kept = os.open(f"/proc/{tid}/mem", os.O_RDONLY)
        weakref.finalize(self, os.close, self._kept)


def arguments(tid: int) -> list[str]:
    return _text(tid, "cmdline").removesuffix("\0").split("\0")


def initial_environment(tid: int) -> dict[str, str]:
    return parse_variables(_text(tid, "environ").split("\0"))


def auxiliary_vector(tid: int) -> dict[int, int]:
    return dict(struct.iter_unpack("2Q", _content(tid, "auxv")))


def working_folder(tid: int) -> str:
    return os.readlink(f"/proc/{tid}/cwd").removesuffix(" (deleted)")


def status(tid: int, field: str) -> str:
    """A field of the status file, such as ``PPid``."""
    return _text(tid, "status").partition(f"\n{field}:\t")[2].partition("\n")[0]


def has_signal(tid: int, field: str, number: int) -> bool:
    """Whether a signal is in one of the status file's sets, such as ``SigPnd``."""
    return _has_bit(tid, field, number - 1)


def may_trace_any(tid: int) -> bool:
    return _has_bit(tid, "CapEff", _CAP_SYS_PTRACE)


def is_thread_of(tid: int, other: int) -> bool:
    return os.path.exists(f"/proc/{other}/task/{tid}")


def maps(tid: int) -> str:
    return _text(tid, "maps")


def files_with_code(tid: int) -> set[str]:
    """The real paths of the files that are mapped executable."""
    return {path.removesuffix(" (deleted)") for path in _CODE_MAPPING.findall(maps(tid))}


def seen_by(tid: int, path: str) -> str:
    """The name by which this process can open what the thread calls ``path``."""
    if own := _OWN_FOLDER.match(path):
        return f"/proc/{tid}{path[own.end() :]}"
    return f"/proc/{tid}/root{path}" if path.startswith("/") else f"/proc/{tid}/cwd/{path}"


def _has_bit(tid: int, field: str, bit: int) -> bool:
    return bool(int(status(tid, field) or "0", 16) >> bit & 1)


def _text(tid: int, name: str) -> str:
    return os.fsdecode(_content(tid, name))


def _content(tid: int, name: str) -> bytes:
    with open(f"/proc/{tid}/{name}", "rb", buffering=0) as file:
        return file.read()
