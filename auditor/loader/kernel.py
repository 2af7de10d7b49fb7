"""What the kernel decides about a load. The process is taken to run on this machine's kernel."""

import mmap
import os
import re
import struct
from contextlib import suppress
from functools import cache

from auditor.elf.header import Architecture
from auditor.elf.segments import SMALLEST_PAGE, round_up
from auditor.loader.root import Root

_AT_RSEQ_FEATURE_SIZE, _AT_RSEQ_ALIGN = 27, 28
_SMALLEST_RSEQ_AREA = 32


def kernel_version(assumed: str = "") -> tuple[int, ...]:
    """Three numbers, as glibc's ``_dl_discover_osversion`` reads them. ``assumed`` is ``LD_ASSUME_KERNEL``."""
    pattern = re.compile(r"([0-9]{1,3})(?:\.([0-9]{1,3}))?(?:\.([0-9]{1,3}))?")
    found = pattern.match(assumed) or pattern.match(os.uname().release)
    return tuple(map(int, found.groups("0"))) if found else (255, 255, 255)


def page_size(architecture: Architecture) -> int:
    """This machine's for its own architecture. For any other the smallest, which suits the most files."""
    machine = os.uname().machine.removesuffix("le")
    return mmap.PAGESIZE if architecture.machine == machine else SMALLEST_PAGE


def is_mounted_noexec(root: Root, path: str) -> bool:
    """Whether a file is on a noexec mount. A file in a sysroot or a package will run elsewhere, so it never is."""
    try:
        return root.is_on_this_machine(path) and bool(os.statvfs(path).f_flag & os.ST_NOEXEC)
    except OSError:
        return False


@cache
def rseq_area() -> tuple[int, int]:
    """The size and alignment of the area that each thread shares with the kernel for restartable sequences."""
    values: dict[int, int] = {}
    with suppress(OSError, struct.error), open("/proc/self/auxv", "rb") as file:
        values = dict(struct.iter_unpack("LL", file.read()))
    size, alignment = (max(values.get(key, 0), _SMALLEST_RSEQ_AREA) for key in (_AT_RSEQ_FEATURE_SIZE, _AT_RSEQ_ALIGN))
    return round_up(size, alignment), alignment
