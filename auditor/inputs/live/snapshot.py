"""What a running process and a core dump both show."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct

from auditor.inputs.recording.memory import Read
from auditor.loader.root import Root

DELETED = " (deleted)"
"""The kernel adds this to the path of a file that is no longer in its folder."""


class FileMapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str
    is_deleted: bool
    is_writable: bool


class Crash(NamedTuple):
    signal: int
    addresses: list[int]
    """Those in the registers and on the stack of the thread that got it, innermost first."""


class Snapshot(Struct, frozen=True, kw_only=True):
    name: str
    """As the user gave it: ``pid 42``, or the core's path."""
    pid: int
    is_running: bool
    root: Root
    cwd: str
    read: Read
    auxiliary_vector: Mapping[int, int]
    mappings: Callable[[], list[FileMapping]]
    """Reads them anew, in the order of their addresses."""
    initial_variables: Callable[[list[int]], Mapping[str, str]]
    """Takes the addresses of the strings that are in its environment now."""
    threads: int
    busy_threads: int = 0
    """Those that are running, or waiting for a core."""
    cores: int | None = None
    crash: Crash | None = None
