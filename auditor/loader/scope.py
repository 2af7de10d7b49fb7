"""The files that a lookup searches, in order."""

from collections.abc import Iterable
from functools import cached_property

from auditor.elf.file import ElfFile


class Scope:
    def __init__(self, files: Iterable[ElfFile]) -> None:
        self.files = list(dict.fromkeys(files))

    @cached_property
    def positions(self) -> dict[ElfFile, int]:
        return {file: position for position, file in enumerate(self.files)}

    def holders(self, key: int) -> list[ElfFile]:
        """The files that have a symbol with a key, in order."""
        sole, shared = self._index
        return shared.get(key) or ([sole[key]] if key in sole else [])

    def shared_keys(self, file: ElfFile) -> set[int]:
        """The keys of a file that another has too."""
        return file.symbols.by_key.keys() & self._index[1].keys()

    @cached_property
    def _index(self) -> tuple[dict[int, ElfFile], dict[int, list[ElfFile]]]:
        """Most keys belong to one file, and are entered in bulk. Only the others get a list."""
        sole: dict[int, ElfFile] = {}
        shared: dict[int, list[ElfFile]] = {}
        for file in self.files:
            for key in file.symbols.by_key.keys() & sole.keys():
                shared.setdefault(key, [sole[key]]).append(file)
            sole.update(dict.fromkeys(file.symbols.by_key, file))
        return sole, shared
