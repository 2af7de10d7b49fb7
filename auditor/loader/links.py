"""Where one file's lookups end."""

from collections.abc import Mapping

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.symbols import Reference

References = frozenset[Reference]


class Links(Struct, frozen=True, eq=False):
    """A reference that is not listed binds to the file's own definition."""

    providers: Mapping[ElfFile, References] = {}
    unmet: References = frozenset()
    unique: tuple[tuple[Reference, ElfFile], ...] = ()
    """The lookups that landed on a ``GNU_UNIQUE`` definition, and where."""

    def moved(self, destinations: Mapping[Reference, ElfFile]) -> "Links":
        """The same, with some references bound elsewhere."""
        providers = {file: set(references - destinations.keys()) for file, references in self.providers.items()}
        for reference, file in destinations.items():
            providers.setdefault(file, set()).add(reference)
        kept = {file: frozenset(references) for file, references in providers.items() if references}
        return Links(kept, self.unmet.difference(destinations), self.unique)

    def provider_of(self, reference: Reference, consumer: ElfFile) -> ElfFile:
        """Where one of ``consumer``'s references binds, given that it is met."""
        return next((file for file, references in self.providers.items() if reference in references), consumer)

    def by_reference(self) -> dict[Reference, ElfFile | None]:
        """The provider of each reference that is listed."""
        listed: dict[Reference, ElfFile | None] = dict.fromkeys(self.unmet)
        for file, references in self.providers.items():
            listed.update(dict.fromkeys(references, file))
        return listed
