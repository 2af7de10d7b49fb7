"""Time whole commands, side by side."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | os.PathLike[str]]
Row = tuple[str, Command, dict[str, Command]]
"""The work, our command, and the peers' commands by name."""

LINKAUDIT = Path(sys.executable).with_name("linkaudit")

_BUDGET = 12.0
"""Seconds after which a row makes do with three rounds."""


class Timing(NamedTuple):
    seconds: float
    """The median."""
    megabytes: float
    """The largest resident set of any of its processes."""


def importing_each(python: Path, modules: Sequence[str]) -> Command:
    """The peer that imports each module in a process of its own."""
    return ["sh", "-c", 'for module; do "$0" -c "import $module"; done', python, *modules]


def side_by_side(commands: Sequence[Command], rounds: int) -> list[Timing]:
    """The commands take turns, so that a change in the machine's load touches them all. A first round warms up."""
    for command in commands:
        _once(command)
    runs: list[list[Timing]] = []
    deadline = time.monotonic() + _BUDGET
    while len(runs) < rounds and (len(runs) < 3 or time.monotonic() < deadline):
        runs.append([_once(command) for command in commands])
    return [
        Timing(statistics.median(run.seconds for run in each), max(run.megabytes for run in each))
        for each in zip(*runs, strict=True)
    ]


def _once(command: Command) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0 and "linkaudit" in str(command[0]) and process.returncode != 1:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024)
