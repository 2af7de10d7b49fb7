"""The bytes of a file, mapped on demand."""

import mmap
import resource
import weakref
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

Bytes = bytes | mmap.mmap

_MOST_MAPPED = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2, 512)
"""Each map holds a file descriptor, and a folder can hold more libraries than a process may have descriptors."""


class ElfError(Exception):
    """The bytes are not a usable ELF file. The message is the cause; whoever catches it knows the name."""


class NotLoadable(ElfError):
    """A sound ELF file that is not meant for the loader, such as an object file."""


class OtherSystem(ElfError):
    """A binary for another operating system."""


class Image:
    """A file's content. ``data`` may be unmapped between uses, so do not keep it."""

    _mapped: ClassVar["deque[weakref.ref[Image]]"] = deque()

    def __init__(self, load: Callable[[], Bytes]) -> None:
        self._load = load

    @classmethod
    def of_file(cls, path: str) -> "Image":
        def load() -> Bytes:
            with open(path, "rb", buffering=0) as file:
                try:
                    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                except ValueError:  # An empty file cannot be mapped.
                    return b""

        return cls(load)

    @cached_property
    def data(self) -> Bytes:
        data = self._load()
        self._mapped.append(weakref.ref(self))
        if len(self._mapped) > _MOST_MAPPED and (oldest := self._mapped.popleft()()):
            vars(oldest).pop("data", None)
        return data

    def release(self) -> None:
        """Give back the pages read so far. They stay in the kernel's cache, but no longer count as ours."""
        if isinstance(self.data, mmap.mmap):
            self.data.madvise(mmap.MADV_DONTNEED)
