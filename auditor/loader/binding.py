"""Bind a file's references in a scope.

What one file can offer another does not depend on the process, so it is worked out once for each pair. Binding is
then a few set operations, and processes whose scopes differ only in files with nothing to offer share the result.
"""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.elf.symbols import SHN_UNDEF, STB_GNU_UNIQUE, STB_WEAK, STV_PROTECTED, Reference, Symbol
from auditor.loader.matching import match_glibc, match_musl

References = frozenset[Reference]


class Links(Struct, frozen=True, eq=False):
    """Where one file's lookups end. A reference that is not listed binds to the file's own definition."""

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

    def rows(self, consumer: ElfFile) -> Iterator[tuple[Reference, ElfFile | None]]:
        """Every lookup of ``consumer``, with its provider."""
        listed: dict[Reference, ElfFile | None] = dict.fromkeys(self.unmet)
        for file, references in self.providers.items():
            listed.update(dict.fromkeys(references, file))
        return ((reference, listed.get(reference, consumer)) for reference in consumer.symbols.all_references())


class Offer(Struct, frozen=True, eq=False):
    """The references of one file that another can satisfy."""

    provider: ElfFile
    references: References
    weak: References
    unique: References
    protected: References
    """Those to the consumer's own protected symbols, unless the provider holds just a stand-in for one."""


class Binder:
    """Binds by the rules of one C library, and remembers its work."""

    def __init__(
        self, is_musl: bool = False, dynamic_weak: bool = False, copies_replace_protected: bool = False
    ) -> None:
        self._is_musl = is_musl
        self._dynamic_weak = dynamic_weak
        """``LD_DYNAMIC_WEAK``: a weak definition gives way to a later strong one."""
        self._copies_replace_protected = copies_replace_protected
        self._match = match_musl if is_musl else match_glibc
        self._offers: dict[tuple[ElfFile, bool], dict[ElfFile, Offer | None]] = {}
        self._links: dict[tuple[ElfFile, tuple[Offer, ...]], Links] = {}

    def bind(self, consumer: ElfFile, scope: list[ElfFile]) -> Links:
        """Look up all of ``consumer``'s references in ``scope``, which must hold it."""
        rivals = scope if self._dynamic_weak else scope[: scope.index(consumer)]
        offers = (*self._offers_to(consumer, scope, own=False), *self._offers_to(consumer, rivals, own=True))
        if (links := self._links.get((consumer, offers))) is None:
            links = self._links[consumer, offers] = self._keep_protected(
                consumer, offers, self._choose(consumer, offers)
            )
        return links

    def satisfies(self, provider: ElfFile, reference: Reference) -> bool:
        """Whether a lookup would accept ``provider``, if it got that far."""
        key, table = reference.symbol.key, provider.symbols
        return key in table.by_key and self._match(reference, table.with_key(key)) is not None

    def _offers_to(self, consumer: ElfFile, providers: list[ElfFile], own: bool) -> Iterable[Offer]:
        known = self._offers.setdefault((consumer, own), {})
        for provider in set(providers).difference(known):
            known[provider] = self._offer(consumer, provider, own)
        return filter(None, map(known.get, providers))

    def _offer(self, consumer: ElfFile, provider: ElfFile, own: bool) -> Offer | None:
        """Match either the consumer's outward references, or those to its ``own`` definitions."""
        wanted, table = consumer.symbols, provider.symbols
        keys = (wanted.by_key if own else wanted.outward_references).keys() & table.by_key.keys()
        references_with = wanted.own_references if own else wanted.outward_references.__getitem__
        met, weak, unique, protected = [], [], [], []
        for key in keys:
            for reference in references_with(key):
                definition = self._match(reference, table.with_key(key))
                if not definition or (reference.use == "copy" and provider is consumer):
                    continue
                met.append(reference)
                if definition.binding == STB_WEAK:
                    weak.append(reference)
                elif definition.binding == STB_GNU_UNIQUE:
                    unique.append(reference)
                if reference.symbol.visibility == STV_PROTECTED and not self._is_stand_in(provider, definition):
                    protected.append(reference)
        if self._is_musl:
            unique, protected = [], []
        return Offer(provider, *map(frozenset, (met, weak, unique, protected))) if met else None

    def _is_stand_in(self, provider: ElfFile, definition: Symbol) -> bool:
        """A program's stub that serves as a function's address or, for some loaders, its copy of a variable."""
        references = provider.symbols.outward_references.get(definition.key, ())
        is_copy = any(reference.use == "copy" and reference.symbol is definition for reference in references)
        return definition.section == SHN_UNDEF or (is_copy and self._copies_replace_protected)

    def _keep_protected(self, consumer: ElfFile, offers: tuple[Offer, ...], links: Links) -> Links:
        """glibc looks a protected symbol up again, without stand-ins. If another file wins, it binds to itself."""
        if not any(offer.protected for offer in offers):
            return links
        again = self._choose(consumer, tuple(replace(offer, references=offer.protected) for offer in offers))
        rivalled = [reference for file, won in again.providers.items() if file is not consumer for reference in won]
        return replace(links.moved(dict.fromkeys(rivalled, consumer)), unique=links.unique + again.unique)

    def _choose(self, consumer: ElfFile, offers: tuple[Offer, ...]) -> Links:
        rounds = [(offer, offer.references) for offer in offers]
        if self._dynamic_weak:
            rounds = [(offer, offer.references - offer.weak) for offer in offers] + rounds
        providers: dict[ElfFile, References] = {}
        unique: list[tuple[Reference, ElfFile]] = []
        bound: set[Reference] = set()
        for offer, references in rounds:
            if won := references - bound:
                bound |= won
                providers[offer.provider] = won.union(providers.get(offer.provider, ()))
                unique += [(reference, offer.provider) for reference in won & offer.unique]
        outward = frozenset().union(*consumer.symbols.outward_references.values())
        return Links(providers, outward - bound, tuple(unique))
