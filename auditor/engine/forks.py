"""Share tasks with copies of this process, which inherit the rules and every file that has been read.

A pool would start cold, could take no closures, and would cost more to import than a small audit takes.
"""

import mmap
import os
import pickle
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import IO, TypeVar

from auditor.config.options import Progress
from auditor.errors import AuditError

T = TypeVar("T")


def in_forks(tasks: Sequence[Callable[[], T]], workers: int, progress: Progress) -> list[T | None]:
    """The result of each task, from this process or one of its copies.

    None stands for a task whose worker died, and for one that raised `AuditError` and any after it. The caller does
    those itself, in order, and so ends just as it would have alone.
    """
    with mmap.mmap(-1, len(tasks)) as taken, ExitStack() as children:

        def work(number: int, progress: Progress = iter) -> dict[int, T]:
            results = {}
            for index in progress(_order_for(number, workers, len(tasks))):
                # Two workers may take one task at the same moment, which only wastes that task.
                if not taken[index]:
                    taken[index] = True
                    try:
                        results[index] = tasks[index]()
                    except AuditError:
                        taken[index:] = b"\1" * (len(tasks) - index)
            return results

        pipes = []
        with suppress(OSError):  # With too few processes or too little memory allowed, fewer workers do the work.
            for number in range(1, workers):
                pipes.append(_start(work, number, children))
        results = work(0, progress)
        for pipe in pipes:
            with suppress(EOFError, pickle.UnpicklingError):
                results |= pickle.load(pipe)
    return [results.get(index) for index in range(len(tasks))]


def _order_for(number: int, workers: int, count: int) -> list[int]:
    """A worker's own stretch of the tasks, since neighbours share files, and then what is left, from the far end."""
    start, end = count * number // workers, count * (number + 1) // workers
    return [*range(start, end), *reversed(range(start)), *reversed(range(end, count))]


def _start(work: Callable[[int], object], number: int, children: ExitStack) -> IO[bytes]:
    """The pipe that brings a new worker's results. The worker is ended with ``children``."""
    reading, writing = os.pipe()
    pipe = children.enter_context(open(reading, "rb"))  # noqa: SIM115 - the stack closes it
    # An interrupt that lands in the hooks which Python runs around a fork is printed, and then lost.
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        if pid := os.fork():
            children.callback(_end, pid)
            return pipe
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
            pipe.close()
            with open(writing, "wb") as to_parent:
                to_parent.write(pickle.dumps(work(number), pickle.HIGHEST_PROTOCOL))
        finally:
            os._exit(0)
    finally:
        os.close(writing)
        signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)


def _end(pid: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # The caller's program may reap children by itself.
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
