"""A progress bar on stderr, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_PATIENCE = 0.5
"""Seconds. Shorter work is not worth a bar, nor the import of one."""


def with_progress(items: Sequence[T]) -> Iterator[T]:
    deadline = time.monotonic() + _PATIENCE if sys.stderr.isatty() else float("inf")
    for done, item in enumerate(items):
        if time.monotonic() > deadline:
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            yield from track(items[done:], "Auditing", len(items), done, console=console, transient=True)
            return
        yield item
