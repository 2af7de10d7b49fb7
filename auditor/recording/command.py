"""Run the user's command once, with the loader's trace going to a temporary folder."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import IO, Any

from msgspec import Struct

from auditor.errors import TargetError
from auditor.recording.trace import CATEGORIES, Image, read_trace
from auditor.recording.watch import Sighting, Watcher

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.02
_STOP_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)


class Traced(Struct, frozen=True):
    """An image, and what was seen of it while it ran."""

    image: Image
    sightings: list[Sighting]
    is_command: bool
    """Whether it is the last program that the command's own process ran."""


class Outcome(Struct, frozen=True):
    status: int
    """The exit status, or minus the signal that ended the command."""
    traced: list[Traced]

    @property
    def has_failed(self) -> bool:
        """Being asked to stop is no failure. A shell reports a signal as 128 more than its number."""
        return self.status != 0 and not {-self.status, self.status - 128} & set(_STOP_SIGNALS)


def run_traced(command: Sequence[str], env: dict[str, str], stdout: IO[Any] | None) -> Outcome:
    """Wait for the command, however it ends. Signals that ask for a stop go to it, so its trace is still read."""
    with _catching_signals() as caught, TemporaryDirectory(prefix="linkaudit-", ignore_cleanup_errors=True) as folder:
        output = os.path.join(os.path.abspath(folder), "trace")
        watcher = Watcher(output)
        child = _start(command, env | {"LD_DEBUG": CATEGORIES, "LD_DEBUG_OUTPUT": output}, stdout)
        pause = _SHORTEST_PAUSE
        while child.poll() is None:
            while caught:
                child.send_signal(caught.pop(0))
            pause = _SHORTEST_PAUSE if watcher.look() else min(pause * 1.1, _LONGEST_PAUSE)
            time.sleep(pause)
        # Process ids rise from the command's own, until they wrap around.
        traces = sorted(watcher.traces().items(), key=lambda trace: (trace[0] < child.pid, trace[0]))
        traced = [each for pid, path in traces for each in _read(path, pid, watcher, pid == child.pid)]
        return Outcome(child.returncode, traced)


def _start(command: Sequence[str], env: dict[str, str], stdout: IO[Any] | None) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, env=env, stdout=stdout, close_fds=False)
    except OSError as error:
        is_unknown = isinstance(error, FileNotFoundError) and not os.path.exists(command[0])
        cause = "command not found" if is_unknown else f"cannot run it: {error.strerror}"
        raise TargetError(command[0], cause) from None


def _read(path: str, pid: int, watcher: Watcher, is_command: bool) -> Iterator[Traced]:
    with open(path, "rb") as file:
        images = read_trace(file, pid)
        size = file.tell()
    own = [image for image in images if not image.is_fork]
    ends = dict(zip((image.start for image in own), [*(image.start for image in own[1:]), size], strict=False))
    for image in images:
        sightings = [
            sighting
            for sighting in watcher.sightings.get(pid, ())
            if image.start < sighting.trace_size <= ends[image.start]
            and (image.by_loader or sighting.argv0 == image.program)
        ]
        yield Traced(image, sightings, is_command and image is own[-1])


@contextmanager
def _catching_signals() -> Iterator[list[int]]:
    """The list fills with the signals that the command has not had itself."""
    caught: list[int] = []

    def catch(number: int, _: object) -> None:
        if not (number in (signal.SIGINT, signal.SIGQUIT) and _is_in_foreground()):
            caught.append(number)

    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {
        number: signal.signal(number, catch)
        for number in numbers
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    """If so, the terminal has sent the signal of a key to the command already."""
    for descriptor in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
