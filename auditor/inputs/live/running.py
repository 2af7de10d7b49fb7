"""Look at a running process through /proc. It is never traced, stopped or written to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from auditor.errors import TargetError
from auditor.inputs.live.snapshot import DELETED, FileMapping, Snapshot
from auditor.inputs.recording import procfs
from auditor.loader.root import Root
from auditor.loader.sysroot import Sysroot
from auditor.runtimes.cores import read_cores

_MAPPING = re.compile(r"^(\w+)-(\w+) .(.).. (\w+) \S+ \d+ +(/.*)", re.MULTILINE)
_PTRACE_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"


def look_at_process(pid: int, own_root: Root) -> Snapshot:
    """``own_root`` is this machine's, which serves unless the process is in a container or has changed its root."""
    name = f"pid {pid}"
    try:
        threads = sorted(map(int, os.listdir(f"/proc/{pid}/task")), key=lambda tid: tid != pid)
        # The first thread can end before the others, and then shows nothing.
        if not (tid := next((each for each in threads if procfs.status(each, "VmSize")), None)):
            raise TargetError(name, "it has no memory of its own: it has ended, or is a part of the kernel")
        memory = procfs.ReadOnlyMemory(tid)
        if not _is_64_bit(tid):
            raise TargetError(name, "only 64-bit processes can be read")
        top = os.readlink(f"/proc/{tid}/root").rstrip("/")
        variables = procfs.initial_environment(tid)
        return Snapshot(
            name=name,
            pid=pid,
            is_running=True,
            root=own_root if _shares_our_root(tid) else Sysroot(f"/proc/{tid}/root", is_real=True),
            cwd=_inside(top, procfs.working_folder(tid)),
            read=memory.read,
            auxiliary_vector=procfs.auxiliary_vector(tid),
            mappings=lambda: list(_mappings(tid, top)),
            initial_variables=lambda _: variables,
            threads=len(threads),
            busy_threads=sum(map(_is_busy, threads)),
            cores=read_cores(mask=set().union(*map(_affinity, threads)), pid=str(tid)).usable,
        )
    except PermissionError:
        raise TargetError(name, f"Permission denied: reading its memory takes {_permission_needed(pid)}") from None
    except (FileNotFoundError, ProcessLookupError):
        raise TargetError(name, "No such process") from None


def _permission_needed(pid: int) -> str:
    """The tests of the kernel's ``ptrace_may_access``, which guards /proc/PID/mem too."""
    with_capability = "run linkaudit as root or with CAP_SYS_PTRACE"
    with suppress(OSError):
        if set(procfs.status(pid, "Uid").split()) != {str(os.geteuid())}:
            return f"ptrace permission, and it belongs to another user; be that user, or {with_capability}"
        with open(_PTRACE_SCOPE) as file:
            if (scope := file.read().strip()) != "0":
                setting = f"kernel.yama.ptrace_scope={scope}"
                return f"ptrace permission, which {setting} denies; set that to 0, or {with_capability}"
    return f"ptrace permission, which the process or a security policy denies; {with_capability}"


def _is_64_bit(tid: int) -> bool:
    """The kernel shows the stack of a 32-bit process with 8 digits."""
    return any(len(line.partition("-")[0]) > 8 for line in procfs.maps(tid).splitlines()[-4:])


def _shares_our_root(tid: int) -> bool:
    return all(os.path.samefile(f"/proc/{tid}/{name}", f"/proc/self/{name}") for name in ("root", "ns/mnt"))


def _mappings(tid: int, top: str) -> Iterator[FileMapping]:
    for start, end, writable, offset, path in _MAPPING.findall(procfs.maps(tid)):
        own = _inside(top, path.removesuffix(DELETED).replace("\\012", "\n"))
        yield FileMapping(int(start, 16), int(end, 16), int(offset, 16), own, path.endswith(DELETED), writable == "w")


def _inside(top: str, path: str) -> str:
    """/proc gives paths from the reader's root, so those of a process that called chroot start with its ``top``."""
    return path.removeprefix(top) or "/" if f"{path}/".startswith(f"{top}/") else path


def _is_busy(tid: int) -> bool:
    with suppress(OSError):
        return procfs.status(tid, "State").startswith("R")
    return False


def _affinity(tid: int) -> set[int]:
    with suppress(OSError):
        return os.sched_getaffinity(tid)
    return set()
