"""Bind a file's references in a scope, as glibc's ``_dl_lookup_symbol_x`` and musl's ``find_sym2`` do.

Which of one file's references another can satisfy does not depend on the process, so it is worked out once for each
pair. Binding is then a few set operations. Processes whose scopes differ only in files that satisfy nothing share the
result.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.elf.symbols import SHN_UNDEF, STB_GNU_UNIQUE, STB_WEAK, STV_PROTECTED, Reference, Symbol
from auditor.loader.matching import match_glibc, match_musl
from auditor.loader.scope import KeyIndex, Scope

References = frozenset[Reference]

_MET, _WEAK, _UNIQUE, _PROTECTED = 1, 2, 4, 8
"""The bits of a file's answer to a reference."""
_NONE: References = frozenset()
_MOST_PAIRED = 100
"""In a larger scope, trying every pair of files costs more than indexing them all."""


class Bindings(Struct, frozen=True, eq=False):
    """Where one file's lookups end. A reference that is not listed binds to the file's own definition."""

    providers: Mapping[ElfFile, References] = {}
    unmet: References = frozenset()
    unique: tuple[tuple[References, ElfFile], ...] = ()
    """The lookups that landed on a ``GNU_UNIQUE`` definition, and where."""
    contested: References = frozenset()
    """The references that another file answers, and that more than one file in the scope defines."""

    def moved(self, destinations: Mapping[Reference, ElfFile]) -> "Bindings":
        """The same, with some references bound elsewhere."""
        providers = {file: set(references - destinations.keys()) for file, references in self.providers.items()}
        for reference, file in destinations.items():
            providers.setdefault(file, set()).add(reference)
        kept = {file: frozenset(references) for file, references in providers.items() if references}
        return Bindings(kept, self.unmet.difference(destinations), self.unique, self.contested)

    def provider_of(self, reference: Reference, consumer: ElfFile) -> ElfFile:
        """Where one of ``consumer``'s references binds, given that it is met."""
        return next((file for file, references in self.providers.items() if reference in references), consumer)

    def by_reference(self) -> dict[Reference, ElfFile | None]:
        """The provider of each reference that is listed."""
        listed: dict[Reference, ElfFile | None] = dict.fromkeys(self.unmet)
        for file, references in self.providers.items():
            listed.update(dict.fromkeys(references, file))
        return listed


class Matches(Struct, frozen=True, eq=False):
    """The references of one file that another can satisfy."""

    provider: ElfFile
    are_own: bool
    """Whether they refer to the consumer's own definitions."""
    references: References
    weak: References
    unique: References
    protected: References
    """Those to the consumer's own protected symbols, unless the provider holds just a stand-in for one."""


class _Answers(dict[Reference, int]):
    """One file's answers, each worked out when first asked for."""

    def __init__(self, answer: Callable[[Reference], int]) -> None:
        self._answer = answer

    def __missing__(self, reference: Reference) -> int:
        answer = self[reference] = self._answer(reference)
        return answer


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
        self._answers = cache(lambda provider: _Answers(partial(self._answer, provider)))
        self._index = KeyIndex()
        self._matches: dict[tuple[ElfFile, bool], dict[ElfFile, Matches | None]] = {}
        self._bindings: dict[tuple[ElfFile, tuple[Matches, ...]], Bindings] = {}

    def bind(self, consumer: ElfFile, scope: Scope) -> Bindings:
        """Look up all of ``consumer``'s references in ``scope``, which must hold it."""
        is_large = len(scope.files) > _MOST_PAIRED and not self._dynamic_weak
        files = self._contenders(consumer, scope) if is_large else scope.files
        rivals = files if self._dynamic_weak else files[: files.index(consumer)]
        candidates = (*self._matches_in(consumer, files, own=False), *self._matches_in(consumer, rivals, own=True))
        if (bindings := self._bindings.get((consumer, candidates))) is None:
            bindings = self._bindings[consumer, candidates] = self._keep_protected(
                consumer, candidates, self._choose(consumer, candidates)
            )
        return bindings

    def satisfies(self, provider: ElfFile, reference: Reference) -> bool:
        """Whether a lookup would accept ``provider``, if it got that far."""
        return reference.symbol.key in provider.symbols.by_key and bool(self._answers(provider)[reference])

    def _contenders(self, consumer: ElfFile, scope: Scope) -> list[ElfFile]:
        """The files in which some lookup can end, each with its runner-up, which shows that it is contested."""
        table, index, contenders = consumer.symbols, self._index, {consumer}
        index.use(scope)
        shared = (reference for key in index.shared_keys(consumer) for reference in table.own_references(key))
        for reference in (*table.outward, *shared):
            found = 0
            for holder in index.holders(reference.symbol.key):
                if self._answers(holder)[reference]:
                    contenders.add(holder)
                    # A program may hold just a stand-in, so it does not count.
                    if (found := found + (not holder.is_program)) == 2:
                        break
        return sorted(contenders, key=scope.positions.__getitem__)

    def _matches_in(self, consumer: ElfFile, providers: list[ElfFile], own: bool) -> Iterable[Matches]:
        known = self._matches.setdefault((consumer, own), {})
        for provider in set(providers).difference(known):
            known[provider] = self._match_pair(consumer, provider, own)
        return filter(None, map(known.get, providers))

    def _match_pair(self, consumer: ElfFile, provider: ElfFile, own: bool) -> Matches | None:
        """Match either the consumer's outward references, or those to its ``own`` definitions."""
        wanted, defined = consumer.symbols, provider.symbols.by_key
        if own:
            asked = [each for key in wanted.by_key.keys() & defined.keys() for each in wanted.own_references(key)]
        else:
            asked = list(compress(wanted.outward, map(defined.__contains__, wanted.outward_keys)))
        if not asked:
            return None
        answers = list(map(self._answers(provider).__getitem__, asked))
        if not any(distinct := set(answers)):
            return None

        def those(bit: int) -> References:
            is_used = any(map(bit.__and__, distinct))
            return frozenset(compress(asked, map(bit.__and__, answers))) if is_used else _NONE

        weak = those(_WEAK) if self._dynamic_weak else _NONE
        return Matches(provider, own, frozenset(compress(asked, answers)), weak, those(_UNIQUE), those(_PROTECTED))

    def _answer(self, provider: ElfFile, reference: Reference) -> int:
        """Whether ``provider`` satisfies a reference, and with what kind of definition, as a set of bits."""
        definition = self._match(reference, provider.symbols.candidates(reference.symbol.key, reference.symbol.name))
        if not definition or (reference.use == "copy" and definition is reference.symbol):
            return 0
        answer = _MET | _WEAK if definition.binding == STB_WEAK else _MET
        if self._is_musl:
            return answer
        if reference.symbol.visibility == STV_PROTECTED and not self._is_stand_in(provider, definition):
            answer |= _PROTECTED
        return answer | _UNIQUE if definition.binding == STB_GNU_UNIQUE else answer

    def _is_stand_in(self, provider: ElfFile, definition: Symbol) -> bool:
        """A program's stub that serves as a function's address or, for some loaders, its copy of a variable."""
        references = provider.symbols.references_to(definition.name) if provider.is_program else ()
        is_copy = any(reference.use == "copy" and reference.symbol is definition for reference in references)
        return definition.section == SHN_UNDEF or (is_copy and self._copies_replace_protected)

    def _keep_protected(self, consumer: ElfFile, candidates: tuple[Matches, ...], bindings: Bindings) -> Bindings:
        """``_dl_lookup_symbol_x`` looks a protected symbol up twice. If another file wins, it binds to its own."""
        if not any(candidate.protected for candidate in candidates):
            return bindings
        again = self._choose(
            consumer, tuple(replace(candidate, references=candidate.protected) for candidate in candidates)
        )
        rivalled = [reference for file, won in again.providers.items() if file is not consumer for reference in won]
        return replace(bindings.moved(dict.fromkeys(rivalled, consumer)), unique=bindings.unique + again.unique)

    def _choose(self, consumer: ElfFile, candidates: tuple[Matches, ...]) -> Bindings:
        """Give each reference to the first file in the scope that satisfies it, as glibc's ``do_lookup_x`` does."""
        rounds = [(candidate, candidate.references) for candidate in candidates]
        if self._dynamic_weak:
            rounds = [(candidate, candidate.references - candidate.weak) for candidate in candidates] + rounds
        providers: dict[ElfFile, References] = {}
        unique: list[tuple[References, ElfFile]] = []
        met: set[Reference] = set()
        contested: set[Reference] = set()
        for candidate, defined in rounds:
            # Two files seldom define the same names. If none is met yet, the set is kept without a copy.
            lost = _NONE if met.isdisjoint(defined) else defined & met
            contested |= defined if candidate.are_own else lost
            if won := defined - lost if lost else defined:
                met |= won
                providers[candidate.provider] = (
                    won | providers[candidate.provider] if candidate.provider in providers else won
                )
                if won_unique := won & candidate.unique:
                    unique.append((won_unique, candidate.provider))
        return Bindings(providers, consumer.symbols.outward_set - met, tuple(unique), frozenset(contested))
