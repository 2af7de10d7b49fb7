"""Find the function that a new thread will run, from the call of ``clone`` or ``clone3`` that makes it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from auditor.inputs.recording.memory import WORD, Read, words

_LONGEST_CLONE3_ARGUMENTS = 4096
"""The second argument is their size for ``clone3``, and an address for ``clone``."""
_PARENT_TID = 3
"""Its index in the kernel's ``struct clone_args``."""
_WORDS_AFTER_TID = 128
_WORDS_ON_NEW_STACK = 4


def words_around_start(read: Read, arguments: Sequence[int]) -> Iterator[int]:
    """Some words that the C library has just written for the thread, among which is the address of its function.

    glibc keeps that in ``struct pthread``, after the id that it has the kernel fill in. musl puts it on top of the new
    stack. The caller's own stack is no guide, since it also holds addresses that earlier calls have left there.
    """
    first, second, parent_tid = arguments
    with suppress(OSError, OverflowError):
        if second <= _LONGEST_CLONE3_ARGUMENTS:
            parent_tid = words(read, first, _PARENT_TID + 1)[_PARENT_TID]
        else:
            yield from words(read, second, _WORDS_ON_NEW_STACK)
        yield from words(read, parent_tid - parent_tid % WORD, _WORDS_AFTER_TID)
