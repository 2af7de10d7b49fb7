"""What is learnt about each program that the command runs."""

import signal

from msgspec import Struct

from auditor.inputs.recording.holding import MappedFile
from auditor.model.scenario import SetVariable

STOP_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
"""Those by which a user asks a command to stop."""
CRASH_SIGNALS = frozenset(
    signal.Signals[f"SIG{name}"] for name in ("SEGV", "BUS", "ILL", "FPE", "ABRT", "TRAP", "SYS", "XCPU", "XFSZ")
)


class Dlopen(Struct, frozen=True, kw_only=True):
    """A request for a file that was not loaded yet, from the program or from inside the C library."""

    name: str
    """A name to search for, or an absolute path."""
    flags: int
    caller: MappedFile | None = None
    """None for the program."""
    named: MappedFile | None = None
    """The file that was at that path, even if the loader refused it."""
    files: tuple[MappedFile, ...] = ()
    """What it mapped, the opened file first."""
    succeeded: bool = False
    lacks_library: bool = False
    """Whether it failed because one of its files needs a library that was not found."""


class Promotion(Struct, frozen=True):
    """A file and its needs join the global scope. For a new file, that is after its constructors have run."""

    file: MappedFile


class Unload(Struct, frozen=True):
    file: MappedFile


Event = Dlopen | Promotion | Unload | SetVariable


class Execution(Struct, eq=False, kw_only=True):
    """One program in one process: from an exec or a fork to the next exec or the end."""

    name: str
    """The last part of its ``argv[0]``."""
    program: MappedFile | None = None
    """None if it cannot be audited, or if the loader only listed its libraries, as under ldd."""
    cwd: str = "/"
    env: dict[str, str] = {}
    """The variables of linking and threads that it started with."""
    is_fork: bool = False
    has_loaded: bool = False
    """Whether it has asked for a file itself, and not only inherited its parent's."""
    started: bool = False
    """Whether the loader got as far as running it."""
    libraries: tuple[MappedFile, ...] = ()
    """Those mapped at start-up."""
    events: list[Event] = []
    status: int | None = None
    """The exit status, or minus the signal that ended it. None if it became another program, or still runs."""
    last_fault: tuple[str, ...] = ()
    """The files on the stack, innermost first, when it last got a signal that can crash it."""
    thread_starters: frozenset[str] = frozenset()
    """The files whose code a thread was started on."""
    parent: "Execution | None" = None
    """For a fork."""
    threads_at_fork: frozenset[str] = frozenset()
    """For a fork, its parent's `thread_starters` at that moment."""
    unseen: list[str] = []
    """Sentences that say what could not be observed."""

    @property
    def title(self) -> str:
        return f"fork of {self.name}" if self.is_fork else self.name

    @property
    def has_crashed(self) -> bool:
        return self.status is not None and -self.status in CRASH_SIGNALS

    @property
    def is_worker(self) -> bool:
        """Whether it is a fork that went on with its parent's code. One whose exec fails exits with 127 or 255."""
        return self.is_fork and (self.status not in (None, 127, 255) or bool(self.unseen))


def is_failure(status: int | None) -> bool:
    """Being asked to stop is no failure. A shell reports a signal as 128 more than its number."""
    return status is not None and status != 0 and not {-status, status - 128} & set(STOP_SIGNALS)
