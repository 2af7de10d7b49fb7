"""Read the list of mapped files that glibc's and musl's loaders keep for debuggers: ``struct r_debug`` in <link.h>."""

import errno
from collections.abc import Iterator
from itertools import pairwise

from auditor.elf.file import ElfFile
from auditor.inputs.recording.memory import WORD, Read, string, word, words

RT_CONSISTENT, RT_ADD, RT_DELETE = range(3)

_MOST_FILES = 1 << 20
_WORDS_AROUND_SCOPES = 48
"""In ``struct link_map``, ``l_scope_mem`` lies within this many words after ``l_searchlist``."""


def address_of(file: ElfFile, bias: int, name: str) -> int:
    """Where an exported symbol is, or 0 if there is none."""
    symbol = file.symbols.export(name)
    return bias + symbol.value if symbol else 0


class RDebug:
    """The default namespace of one process. A file is known by the address of its ``struct link_map``."""

    def __init__(self, read: Read, address: int) -> None:
        self._read = read
        self._address = address

    @property
    def state(self) -> int:
        """Whether the loader is about to add files, is about to delete some, or has finished."""
        return word(self._read, self._address + 3 * WORD) & 0xFFFFFFFF

    def link_maps(self, after: int | None = None) -> Iterator[int]:
        """The files in load order: all of them, with the program first, or those that follow one."""
        link = word(self._read, self._address + WORD if after is None else after + 3 * WORD)
        seen: set[int] = set()
        while link:
            if link in seen or len(seen) == _MOST_FILES:
                raise OSError(errno.ELOOP, "the loader's list of files has no end")
            seen.add(link)
            yield link
            link = word(self._read, link + 3 * WORD)

    def place(self, link_map: int) -> tuple[int, int]:
        """A file's load bias, and the address of its dynamic section."""
        bias, _, dynamic = words(self._read, link_map, 3)
        return bias, dynamic

    def describe(self, link_map: int) -> tuple[str, int]:
        """The path that the loader opened a file by, and its load bias, which is added to the file's addresses."""
        bias, name = words(self._read, link_map, 2)
        return string(self._read, name) if name else "", bias

    def global_scope(self, rtld_global: int) -> tuple[int, ...] | None:
        """The files in glibc's global scope, or None if its ``_rtld_global`` is not laid out as expected.

        That structure is private. It starts with the default namespace's ``_ns_loaded``, ``_ns_nloaded`` and
        ``_ns_main_searchlist``.
        """
        program, _, search_list = words(self._read, rtld_global, 3)
        if program != next(self.link_maps(), None) or not search_list:
            return None
        members, count = words(self._read, search_list, 2)
        scope = words(self._read, members, min(count & 0xFFFFFFFF, _MOST_FILES))
        return scope if scope[:1] == (program,) else None

    def is_deep_bound(self, link_map: int, rtld_global: int) -> bool:
        """Whether a file was opened with ``RTLD_DEEPBIND``, given that `global_scope` can be read.

        glibc's ``_dl_new_object`` then puts the file's own search list just before the global one among its scopes.
        """
        program, _, global_list = words(self._read, rtld_global, 3)
        own_list = link_map + global_list - program
        return (own_list, global_list) in pairwise(words(self._read, own_list, _WORDS_AROUND_SCOPES))
