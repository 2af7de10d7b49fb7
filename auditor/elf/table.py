"""The dynamic symbol table, decoded only where needed."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import is_not

from auditor.elf.dynamic import Dynamic
from auditor.elf.hashes import MAX_DEFINITIONS, key_of, key_of_name, keys_of_names, read_keys
from auditor.elf.image import ElfError
from auditor.elf.layout import integers, zeros_in
from auditor.elf.relocations import Relocations, Use
from auditor.elf.symbols import SHN_UNDEF, STB_GNU_UNIQUE, STB_LOCAL, Reference, Symbol, imported, is_looked_up
from auditor.elf.versions import INDEX, Version, Versions

_ZERO_IF_UNIQUE = bytes(info >> 4 != STB_GNU_UNIQUE for info in range(256))


class SymbolTable:
    """What a file offers, and what it looks up.

    Most lookups of a large library are of its own definitions, and end there. Those are kept as bare indexes, and
    only become `Reference` objects, in `own_references`, when another file has a symbol with the same key.
    """

    def __init__(self, dynamic: Dynamic, machine: str, relocations: Relocations) -> None:
        """Checks the tables. The symbols and their names are read, and indexed, when they are first needed."""
        self._dynamic = dynamic
        self._relocations = relocations
        self._record = dynamic.layout.symbol
        self._pick = self._record.picker("st_name", "st_info", "st_other", "st_shndx", "st_value", "st_size")
        self._offset = dynamic.offset("DT_SYMTAB") or 0
        self._first_keyed, self._keys, may_pass_limit = read_keys(dynamic, self._offset, machine)
        self._keyed = range(self._first_keyed, self._first_keyed + len(self._keys))
        self._count = max(self._keyed.stop, relocations.last_symbol and relocations.last_symbol + 1)
        if self._count and not self._offset:
            raise ElfError("damaged: the dynamic section names no symbol table")
        self._record.require_table(dynamic.image, self._offset, self._count)
        self.versions = Versions(dynamic)
        self._version_indexes: Sequence[int] = b"\1" * self._count
        self.has_version_table = "DT_VERSYM" in dynamic.values
        if (offset := dynamic.offset("DT_VERSYM")) is not None:
            data, little_endian = dynamic.image, dynamic.layout.little_endian
            self._version_indexes = integers(data, offset, self._count, 2, little_endian, "version table")
        self._own: dict[int, list[Reference]] = {}
        self._own_by_name: dict[int, dict[str, list[Reference]]] = {}
        self._decoded: dict[int, Symbol] = {}
        self._namesakes: dict[int, dict[str, list[Symbol]]] = {}
        if may_pass_limit:
            self._check_definitions()

    def _check_definitions(self) -> None:
        for key, others in self._repeated.items():
            if len(others) >= MAX_DEFINITIONS and max(map(len, self._by_name(key).values())) > MAX_DEFINITIONS:
                raise ElfError(f"it passes the limit of {MAX_DEFINITIONS} symbols with one name")

    @cached_property
    def _rows(self) -> bytes:
        return self._record.table(self._dynamic.image, self._offset, self._count)

    @cached_property
    def _index(self) -> tuple[dict[int, int], dict[int, list[int]]]:
        """`by_key` and `_repeated`, which one pass over the keys gives."""
        firsts: dict[int, int] = {}
        repeated: dict[int, list[int]] = {}
        indexes = list(self._keyed)
        for index in compress(indexes, map(is_not, map(firsts.setdefault, self._keys, indexes), indexes)):
            repeated.setdefault(self._keys[index - self._first_keyed], []).append(index)
        return firsts, repeated

    @cached_property
    def by_key(self) -> dict[int, int]:
        """The key of each symbol that can be found by name, with the first index that has it."""
        return self._index[0]

    @cached_property
    def _repeated(self) -> dict[int, list[int]]:
        """The further indexes with a key: more versions of a name, and names whose hashes collide."""
        return self._index[1]

    @cached_property
    def _undefined(self) -> set[int]:
        return self._record.rows_with_zero(self._rows, "st_shndx")

    @cached_property
    def _special(self) -> set[int]:
        """The defined symbols whose lookups need a search though no other file has them."""
        _, infos, _ = self._columns
        unique = zeros_in(infos.tobytes().translate(_ZERO_IF_UNIQUE))
        unkeyed = range(self._keyed.start), range(self._keyed.stop, self._count)
        return unique.union(self._relocations.uses["copy"], *unkeyed) - self._undefined

    def _indexes(self, key: int) -> list[int]:
        return [self.by_key[key], *self._repeated.get(key, ())]

    def _symbol(self, index: int) -> Symbol:
        if symbol := self._decoded.get(index):
            return symbol
        fields = self._record.unpack_from(self._rows, index * self._record.size)
        name_index, info, other, section, value, size = self._pick(fields)
        name = self._dynamic.string(name_index)
        version_index = self._version_indexes[index]
        self._decoded[index] = symbol = Symbol(
            name.decode("utf-8", "backslashreplace"),
            self._keys[index - self._first_keyed] if index in self._keyed else key_of(name),
            info >> 4,
            info & 15,
            other & 3,
            section,
            value,
            size,
            self.versions.by_index.get(version_index & INDEX),
            version_index,
        )
        return symbol

    def _references(self, indexes: Iterable[int]) -> list[Reference]:
        return [
            Reference(symbol, use)
            for index in indexes
            for use, used in self._relocations.uses.items()
            if index in used and is_looked_up((symbol := self._symbol(index)).binding, symbol.visibility)
        ]

    def _brief(self, indexes: Iterable[int]) -> list[tuple[bytes, int, int, Version | None]]:
        """The name, ``st_info``, ``st_other`` and version of many symbols, without an object for each."""
        names, infos, others = self._columns
        string, version, numbers = self._dynamic.string, self.versions.by_index.get, self._version_indexes
        return [(string(names[at]), infos[at], others[at], version(numbers[at] & INDEX)) for at in indexes]

    @cached_property
    def _columns(self) -> list["array[int]"]:
        return [self._record.column(self._rows, field) for field in ("st_name", "st_info", "st_other")]

    def _by_name(self, key: int) -> dict[str, list[Symbol]]:
        """The symbols that share a key. Any number of names can be made to."""
        if key not in self._namesakes:
            self._namesakes[key] = {}
            for symbol in map(self._symbol, self._indexes(key)):
                self._namesakes[key].setdefault(symbol.name, []).append(symbol)
        return self._namesakes[key]

    def candidates(self, key: int, name: str) -> list[Symbol]:
        """The symbols that may have a name, whose key is in `by_key`, in the order in which the loader meets them."""
        if key in self._repeated:
            # Any more lie in other chains of a damaged hash table, where the loader does not look.
            return self._by_name(key).get(name, [])[:MAX_DEFINITIONS]
        return [self._symbol(self.by_key[key])]

    @cached_property
    def outward(self) -> list[Reference]:
        """The lookups of undefined symbols, of copied data and of unique symbols."""
        references = [
            imported(name, info, other, version, use)
            for use, used in self._relocations.uses.items()
            if (indexes := self._undefined & used)
            for name, info, other, version in self._brief(indexes)
        ]
        return [*filter(None, references), *self._references(self._special)]

    @cached_property
    def outward_set(self) -> frozenset[Reference]:
        return frozenset(self.outward)

    @cached_property
    def outward_keys(self) -> list[int]:
        return [reference.symbol.key for reference in self.outward]

    def own_references(self, key: int) -> list[Reference]:
        """The other lookups, of the file's own definitions, with a key from `by_key`."""
        if (references := self._own.get(key)) is None:
            own = (index for index in self._indexes(key) if index not in self._undefined and index not in self._special)
            references = self._own[key] = self._references(own)
        return references

    @cached_property
    def _outward_by_name(self) -> dict[str, list[Reference]]:
        return _grouped(self.outward)

    def references_to(self, name: str) -> list[Reference]:
        if (key := key_of_name(name)) in self.by_key and key not in self._own_by_name:
            self._own_by_name[key] = _grouped(self.own_references(key))
        return [*self._outward_by_name.get(name, ()), *self._own_by_name.get(key, {}).get(name, ())]

    def known_references(self) -> list[Reference]:
        """The outward lookups, and those of own definitions that have been asked for."""
        return [*self.outward, *(reference for references in self._own.values() for reference in references)]

    def known_indexes(self) -> set[int]:
        """Those of the symbols that the `known_references` are to."""
        return self._undefined.union(self._special, *map(self._indexes, self._own))

    def references_at(self, indexes: Collection[int], use: Use) -> Iterator[tuple[int, Reference]]:
        """The lookup, for one use, of each of some symbols that has one."""
        for index in set(indexes).difference(self._undefined, self._special):
            self.own_references(self._keys[index - self._first_keyed])
        known = {(each.symbol.name, each.symbol.version): each for each in self.known_references() if each.use == use}
        for index, (name, _, _, version) in zip(indexes, self._brief(indexes), strict=True):
            if reference := known.get((name.decode("utf-8", "backslashreplace"), version)):
                yield index, reference

    def other_lookups(self) -> list[tuple[str, Version | None]]:
        """The name and version of each lookup that is not among the `known_references`, so ends in this file."""
        indexes = (self._relocations.uses["call"] | self._relocations.uses["address"]) - self.known_indexes()
        return [
            (name.decode("utf-8", "backslashreplace"), version)
            for name, info, other, version in self._brief(indexes)
            if is_looked_up(info >> 4, other & 3)
        ]

    def all_references(self) -> Iterator[Reference]:
        """Every lookup. This decodes the whole table."""
        yield from self.outward
        for key in self.by_key:
            yield from self.own_references(key)

    def export(self, name: str) -> Symbol | None:
        """The definition that the file offers under a name."""
        if (key := key_of_name(name)) in self.by_key:
            return next((each for each in self.candidates(key, name) if each.name == name and _offered(each)), None)
        return None

    def exports_among(self, names: tuple[str, ...]) -> list[str]:
        """Those of some names that the file offers."""
        return [] if self.by_key.keys().isdisjoint(keys_of_names(names)) else list(filter(self.export, names))

    def all_exports(self) -> Iterator[Symbol]:
        """Every definition that the file offers. This decodes the whole table."""
        return filter(_offered, map(self._symbol, self._keyed))

    def exports_starting_with(self, start: str) -> list[Symbol]:
        """This decodes the whole table only if the string table holds such a name."""
        has_such_text = start.encode() in self._dynamic.strings
        return [each for each in self.all_exports() if each.name.startswith(start)] if has_such_text else []

    @cached_property
    def imports(self) -> frozenset[str]:
        """The names that the file uses and does not define."""
        return frozenset([each.symbol.name for each in self.outward if each.symbol.section == SHN_UNDEF])


def _grouped(references: list[Reference]) -> dict[str, list[Reference]]:
    by_name: dict[str, list[Reference]] = {}
    for reference in references:
        by_name.setdefault(reference.symbol.name, []).append(reference)
    return by_name


def _offered(symbol: Symbol) -> bool:
    return symbol.section != SHN_UNDEF and symbol.binding != STB_LOCAL
