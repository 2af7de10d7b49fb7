"""What differs between builds of glibc's loader.

Vendors carry changes back to old releases, so the version number is a poor guide. Where a change added or removed
some text in the loader, that text decides.
"""

import re
from functools import cached_property

from auditor.elf.file import ElfFile

_NEWEST = (2, 99)


class Release:
    def __init__(self, loader: ElfFile, libc: ElfFile | None) -> None:
        self._texts = loader.constants
        self._files = (loader, libc)

    @cached_property
    def version(self) -> tuple[int, int]:
        """Before 2.33 only libc holds it."""
        for file in filter(None, self._files):
            for text in file.constants.around(b" release version ", 8):
                if found := re.search(rb"version (\d+)\.(\d+)", text):
                    return int(found[1]), int(found[2])
        return _NEWEST

    @property
    def names_x86_models(self) -> bool:
        """Whether ``haswell``, ``avx512_1`` and the capability ``x86_64`` exist, as they do since 2.26."""
        return b"haswell" in self._texts

    @property
    def has_hwcaps_folders(self) -> bool:
        """``glibc-hwcaps``, since 2.33."""
        return b"glibc-hwcaps" in self._texts

    @property
    def has_legacy_folders(self) -> bool:
        """``tls`` and the folders named for the platform and its capabilities."""
        return self.version < (2, 37)

    @property
    def refuses_programs(self) -> bool:
        """Whether a position-independent program cannot serve as a library, as is so since 2.30."""
        return b"position-independent executable" in self._texts

    @property
    def notes_inode_of_target(self) -> bool:
        """Whether ldd recognises its target under another name."""
        return self.version < (2, 31)

    @property
    def resolves_links_of_target(self) -> bool:
        """Whether ldd follows links to its target before it derives ``$ORIGIN``."""
        return self.version >= (2, 42)

    @property
    def copies_replace_protected(self) -> bool:
        """Whether a library uses a program's copy of its protected variable. 2.36 warns of the copy instead."""
        return b"non-copyable protected" not in self._texts and self.version >= (2, 22)

    @property
    def asserts_version_table(self) -> bool:
        """Whether binding to the file that a version need names aborts if it has no versions. 2.41 allows it."""
        return b"version->filename == NULL" in self._texts
