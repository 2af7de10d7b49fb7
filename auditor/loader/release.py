"""What differs between builds of glibc's loader.

Vendors carry changes back to old releases, so the version number is a poor guide. Where a change added or removed
some text in the loader, that text decides.
"""

import re
from functools import cache, cached_property

from auditor.elf.file import ElfFile

_NEWEST = (2, 99)


def _version_in(file: ElfFile) -> tuple[int, int] | None:
    for text in file.constants.around(b" release version ", 8):
        if found := re.search(rb"version (\d+)\.(\d+)", text):
            return int(found[1]), int(found[2])
    return None


class Release:
    def __init__(self, loader: ElfFile, libc: ElfFile | None) -> None:
        self._texts = loader.constants
        self._files = (loader, libc)
        self.version_in = cache(_version_in)
        """The release that the banner of a loader or C library names."""
        content = cache(lambda: loader.image[:])
        self.has_tunable = cache(lambda name: name.encode() + b"\0" in content())
        """Whether a tunable exists. Their names are in a table that is not among the constants."""

    @cached_property
    def stated_version(self) -> tuple[int, int] | None:
        """Before 2.33 only libc holds it."""
        return next(filter(None, map(self.version_in, filter(None, self._files))), None)

    @property
    def version(self) -> tuple[int, int]:
        return self.stated_version or _NEWEST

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

    @property
    def checks_segment_alignment(self) -> bool:
        """Whether a segment's own alignment must be whole pages, and be kept to. Since 2.35 only the page counts."""
        return b"alignment not page-aligned" in self._texts

    @property
    def checks_kernel_version(self) -> bool:
        """Whether ABI notes and ``LD_ASSUME_KERNEL`` are read, as they are before 2.36."""
        return b"kernel too old" in self._texts

    @property
    def checks_x86_level(self) -> bool:
        """Whether a file's mark of the instruction set that it needs is checked, as it is since 2.33."""
        return b"ISA level is lower" in self._texts

    @property
    def checks_relr_version(self) -> bool:
        """Whether ``DT_RELR`` must come with a version need, as it must since 2.36."""
        return b"DT_RELR without" in self._texts

    def asserts_value_of(self, tag: str) -> bool:
        """Whether the build has the assertion on a dynamic tag. Some vendors compile assertions out."""
        return f"info[{tag}]->d_un.d_val ==".encode() in self._texts

    @property
    def validates_tunables(self) -> bool:
        """Whether a malformed ``GLIBC_TUNABLES`` or number is ignored as a whole, as it is since 2.39."""
        return b"invalid GLIBC_TUNABLES" in self._texts

    @property
    def refuses_late_executable_stack(self) -> bool:
        """Whether dlopen no longer makes the stack executable, as is so since 2.41."""
        return b"executable stack is not allowed" in self._texts

    @property
    def can_force_executable_stack(self) -> bool:
        """Whether ``glibc.rtld.execstack=2`` exists, as it does in later builds of 2.41."""
        return b"executable stack as tunable requires" in self._texts

    @property
    def keeps_rseq_in_tls(self) -> bool:
        """Whether the area for restartable sequences lies in the static TLS block."""
        return self.version >= (2, 41)
