"""Tell which files' code a stopped thread is in, from the addresses on its stack.

Optimised code keeps no chain of frames, so every word that points into code is taken for a return address. A few are
left over from calls that have returned, which is why this is only ever one piece of evidence.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import suppress

from auditor.elf.segments import Segments
from auditor.inputs.recording.memory import WORD, Read, words

_INNERMOST = 8192
"""How many bytes of a stack are read."""
_PIECE = 512
"""Read at a time, since the stack may end sooner than was asked for."""


class CodeMap:
    """Where the code of some loaded files lies."""

    def __init__(self, files: Iterable[tuple[str, int, Segments]]) -> None:
        """From the real path, the load bias and the segments of each."""
        self._ranges = sorted(
            (bias + load.address, bias + load.address + load.memory_size, path)
            for path, bias, segments in files
            for load in segments.loads
            if load.executable
        )
        self._starts = [start for start, _, _ in self._ranges]

    def files_at(self, addresses: Iterable[int]) -> tuple[str, ...]:
        """The real paths of the files whose code holds some of the addresses, in the order of the addresses."""
        found: dict[str, None] = {}
        for address in addresses:
            if (index := bisect(self._starts, address)) and address < self._ranges[index - 1][1]:
                found[self._ranges[index - 1][2]] = None
        return tuple(found)


def stack_words(read: Read, stack_pointer: int) -> Iterator[int]:
    """The innermost part of a stack, or as much as there is."""
    with suppress(OSError):
        for address in range(stack_pointer, stack_pointer + _INNERMOST, _PIECE):
            yield from words(read, address, _PIECE // WORD)
