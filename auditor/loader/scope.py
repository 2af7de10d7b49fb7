"""The files that a lookup searches, in order."""

from collections.abc import Iterable
from functools import cached_property

from auditor.elf.file import ElfFile


class Scope:
    def __init__(self, files: Iterable[ElfFile]) -> None:
        self.files = list(dict.fromkeys(files))

    @cached_property
    def positions(self) -> dict[ElfFile, int]:
        return dict(zip(self.files, range(len(self.files)), strict=True))


class KeyIndex:
    """Which files have a symbol with each key. A file is entered once, however many scopes hold it."""

    def __init__(self) -> None:
        self._entered: set[ElfFile] = set()
        # Most keys belong to one file, and are entered in bulk. Only the others get a list.
        self._sole: dict[int, ElfFile] = {}
        self._shared: dict[int, list[ElfFile]] = {}
        self._scope = Scope(())
        self._ordered: dict[int, list[ElfFile]] = {}

    def use(self, scope: Scope) -> None:
        """Answer for ``scope`` from now on."""
        if scope is self._scope:
            return
        self._scope, self._ordered = scope, {}
        for file in set(scope.files) - self._entered:
            for key in file.symbols.by_key.keys() & self._sole.keys():
                self._shared.setdefault(key, [self._sole[key]]).append(file)
            self._sole.update(dict.fromkeys(file.symbols.by_key, file))
            self._entered.add(file)

    def holders(self, key: int) -> list[ElfFile]:
        """The files of the scope that have a key, in order."""
        positions = self._scope.positions
        if key not in self._shared:
            return [self._sole[key]] if self._sole.get(key) in positions else []
        if key not in self._ordered:
            self._ordered[key] = sorted(filter(positions.__contains__, self._shared[key]), key=positions.__getitem__)
        return self._ordered[key]

    def shared_keys(self, file: ElfFile) -> list[int]:
        """The keys of a file that another in the scope has too."""
        return [key for key in file.symbols.by_key.keys() & self._shared.keys() if len(self.holders(key)) > 1]
