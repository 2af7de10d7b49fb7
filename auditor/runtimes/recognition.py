"""What a single file is, by its content alone."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import TypeVar

from msgspec import Struct

from auditor.catalog.families import Family, classifier
from auditor.catalog.loading import Catalog
from auditor.catalog.signatures import Banner, Case, Part, Signature
from auditor.elf.file import ElfFile
from auditor.elf.symbols import Reference
from auditor.loader.binding import References
from auditor.model import Integers
from auditor.runtimes.builds import Definitions, compare_definitions
from auditor.runtimes.evidence import evidence, passes, read_version
from auditor.text.globs import words

T = TypeVar("T", bound=str)

_BANNER_REACH = 80


class Identity(Struct, frozen=True, eq=False, kw_only=True):
    """A file's share in a runtime. None stands for what this part does not decide."""

    signature: Signature
    part: Part
    static: bool
    layer: str | None
    threading: str | None
    integers: Integers | None
    version: str | None
    evidence: tuple[str, ...]


class Recogniser:
    """Answers questions about files, each of them once."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._parts = [(signature, part) for signature in catalog.signatures for part in signature.files]
        # Most parts must export something, and most files export none of that.
        self._telling_exports = tuple(name for _, part in self._parts for name in words(part.match.exports))
        self._parts_without_exports = [(signature, part) for signature, part in self._parts if not part.match.exports]
        self.identities = cache(self._identities)
        self.has_trait = cache(self._has_trait)
        self.families_held = cache(self._families_held)
        self.runtime_calls = cache(self._runtime_calls)
        self.compare_definitions = cache(self._compare_definitions)

    @cached_property
    def family_of(self) -> Callable[[str], Family]:
        return classifier(self.catalog.families)

    @cached_property
    def _runtime_family_of(self) -> Callable[[str], Family]:
        return classifier(family for family in self.catalog.families if family.runtime)

    def as_runtime(self, file: ElfFile) -> Identity | None:
        """What the file is, if it is a runtime's own, and not some other file with a copy inside."""
        return next((identity for identity in self.judged_identities(file).values() if not identity.static), None)

    def judged_identities(self, file: ElfFile) -> dict[str, Identity]:
        """Without the kinds that are only listed."""
        kinds = self.catalog.kinds
        return {kind: identity for kind, identity in self.identities(file).items() if not kinds[kind].listed_only}

    def _identities(self, file: ElfFile) -> dict[str, Identity]:
        found: dict[str, Identity] = {}
        has_telling_export = file.symbols.exports_among(self._telling_exports)
        for signature, part in self._parts if has_telling_export else self._parts_without_exports:
            if signature.kind not in found and (clues := evidence(part.match, file)) is not None:
                found[signature.kind] = _identify(file, signature, part, clues)
        return found

    def _has_trait(self, file: ElfFile, name: str) -> bool:
        return any(passes(trait.match, file) for trait in self.catalog.traits if trait.name == name)

    def _families_held(self, file: ElfFile) -> dict[Family, list[str]]:
        """The families whose code the file exports, with the markers that show it."""
        held = {family: file.symbols.exports_among(family.markers) for family in self.catalog.families}
        return {family: markers for family, markers in held.items() if markers}

    def _compare_definitions(self, ours: ElfFile, theirs: ElfFile, references: References) -> list[Definitions]:
        return compare_definitions(self.family_of, ours, theirs, references)

    def _runtime_calls(self, references: References) -> dict[Family, References]:
        """Those of ``references`` that are calls to a runtime, by family."""
        grouped: dict[Family, list[Reference]] = {}
        family_of = self._runtime_family_of
        for reference in references:
            if (family := family_of(reference.symbol.name)).runtime:
                grouped.setdefault(family, []).append(reference)
        return {family: frozenset(grouped[family]) for family in sorted(grouped, key=lambda family: family.name)}


def _identify(file: ElfFile, signature: Signature, part: Part, clues: list[str]) -> Identity:
    def decide(cases: tuple[Case[T], ...] | T | None) -> T | None:
        if not isinstance(cases, tuple):
            return cases
        for case in cases:
            if (found := evidence(case.if_, file) if case.if_ else []) is not None:
                clues.extend(found)
                return case.is_
        return None

    return Identity(
        signature=signature,
        part=part,
        static=part.static if isinstance(part.static, bool) else passes(part.static, file),
        layer=decide(part.layer),
        threading=decide(part.threading),
        integers=decide(part.integers),
        version=(part.banner and _read_banner(file, part.banner))
        or decide(part.version)
        or read_version(part.version_numbers, file),
        evidence=tuple(dict.fromkeys(clues)),
    )


def _read_banner(file: ElfFile, banner: Banner) -> str | None:
    for text in file.constants.around(banner.near.encode(), _BANNER_REACH):
        if found := re.search(banner.pattern, text.decode("latin-1")):
            return found[1 if found.re.groups else 0]
    return None
