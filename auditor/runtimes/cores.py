"""The cores that this process may use: its affinity mask, and the CPU quota of its control groups."""

import math
import os
from collections.abc import Collection, Iterator
from typing import Self

from msgspec import Struct

_USUAL_MOUNTS = [
    ("", "/", "/sys/fs/cgroup"),
    ("cpu", "/", "/sys/fs/cgroup/cpu"),
    ("cpu", "/", "/sys/fs/cgroup/cpu,cpuacct"),
]


class Cores(Struct, frozen=True, kw_only=True):
    """The ways to count a machine's cores."""

    logical: int
    """The CPUs in the affinity mask."""
    physical: int
    """The same, with the hardware threads of one core counted once."""
    quota: float = math.inf
    """The CPU time allowed, in cores."""

    @classmethod
    def exactly(cls, count: int) -> Self:
        return cls(logical=count, physical=count)

    @property
    def usable(self) -> int:
        """How many threads can run without waiting for each other."""
        return max(int(min(self.logical, self.quota)), 1)

    def counted_as(self, way: str) -> int:
        """The number that a runtime arrives at. One that heeds the quota rounds it up."""
        return {"physical": self.physical, "quota": math.ceil(min(self.logical, self.quota))}.get(way, self.logical)


def read_cores(root: str = "", mask: Collection[int] = (), pid: str = "self") -> Cores:
    """From the ``/proc`` and ``/sys`` under ``root``. The mask is this process's by default."""
    mask = mask or os.sched_getaffinity(0)
    siblings = {_read(f"{root}/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in mask}
    quota = min(_quota(root + folder) for folder in _group_folders(root, pid))
    return Cores(logical=len(mask), physical=len(siblings), quota=quota)


def _group_folders(root: str, pid: str) -> Iterator[str]:
    """The folders of the process's control group and of its ancestors, whose limits all apply."""
    # A line is ID:CONTROLLERS:PATH. Version 2 has one hierarchy, which names no controller.
    lines = (line.split(":", 2) for line in _read(f"{root}/proc/{pid}/cgroup").splitlines())
    groups = {controller: line[2] for line in lines if len(line) == 3 for controller in line[1].split(",")}
    for controller, top, mount_point in dict.fromkeys([*_mounts(root), *_USUAL_MOUNTS]):
        steps = os.path.relpath(groups.get(controller) or top, top).split("/")
        yield mount_point
        if ".." not in steps:
            yield from ("/".join([mount_point, *steps[: depth + 1]]) for depth in range(len(steps)))


def _mounts(root: str) -> Iterator[tuple[str, str, str]]:
    """For each mount that can hold a quota: its controller, the group at its top, and where it is."""
    for line in _read(f"{root}/proc/self/mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        match mount.split(), filesystem.split():
            case [_, _, _, top, mount_point, *_], ["cgroup2", *_]:
                yield "", top, mount_point
            case [_, _, _, top, mount_point, *_], ["cgroup", *_, options] if "cpu" in options.split(","):
                yield "cpu", top, mount_point


def _quota(folder: str) -> float:
    """Version 2 writes no limit as ``max``, and version 1 as -1."""
    text = _read(f"{folder}/cpu.max") or f"{_read(f'{folder}/cpu.cfs_quota_us')} {_read(f'{folder}/cpu.cfs_period_us')}"
    try:
        quota, period = map(int, text.split())
    except ValueError:
        return math.inf
    return quota / period if quota > 0 and period > 0 else math.inf


def _read(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""
