"""The dynamic symbol table, decoded only where needed."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import ne, not_

from auditor.elf.dynamic import Dynamic
from auditor.elf.hashes import key_of, key_of_name, read_keys
from auditor.elf.image import ElfError
from auditor.elf.layout import integers
from auditor.elf.relocations import Use, read_uses
from auditor.elf.symbols import SHN_UNDEF, STB_GNU_UNIQUE, STB_LOCAL, Reference, Symbol, imported, is_looked_up
from auditor.elf.versions import INDEX, Version, Versions

MAX_DEFINITIONS = 100
"""Of one name in one file, each in another version. Every lookup of the name tries them all."""

_IS_UNIQUE = bytes(info >> 4 == STB_GNU_UNIQUE for info in range(256))


class SymbolTable:
    """What a file offers, and what it looks up.

    Most lookups of a large library are of its own definitions, and end there. Those are kept as bare indexes, and
    only become `Reference` objects, in `own_references`, when another file has a symbol with the same key.
    """

    def __init__(self, dynamic: Dynamic, machine: str, is_program: bool) -> None:
        self._dynamic = dynamic
        self._record = dynamic.layout.symbol
        self._pick = self._record.picker("st_name", "st_info", "st_other", "st_shndx", "st_value", "st_size")
        self._offset = dynamic.offset("DT_SYMTAB") or 0
        self._first_keyed, self._keys = read_keys(dynamic, self._offset, machine)
        self._uses = read_uses(dynamic, machine, is_program)
        self._own: dict[int, list[Reference]] = {}
        self._own_by_name: dict[int, dict[str, list[Reference]]] = {}
        self._decoded: dict[int, Symbol] = {}
        self._keyed = range(self._first_keyed, self._first_keyed + len(self._keys))
        self._count = max(self._keyed.stop, *(max(indexes, default=-1) + 1 for indexes in self._uses.values()))
        if self._count and not self._offset:
            raise ElfError("damaged: the dynamic section names no symbol table")
        self._rows = self._record.table(dynamic.image, self._offset, self._count)
        self._undefined, self._special = self._sort_out()
        self.versions = Versions(dynamic)
        self._version_indexes: Sequence[int] = b"\1" * self._count
        self.has_version_table = "DT_VERSYM" in dynamic.values
        if (offset := dynamic.offset("DT_VERSYM")) is not None:
            data, little_endian = dynamic.image, dynamic.layout.little_endian
            self._version_indexes = integers(data, offset, self._count, 2, little_endian, "version table")
        self._namesakes: dict[int, dict[str, list[Symbol]]] = {}
        if len(self._keys) - len(self.by_key) >= MAX_DEFINITIONS:
            self._check_definitions()

    def _check_definitions(self) -> None:
        for key, others in self._shadowed.items():
            if len(others) >= MAX_DEFINITIONS and max(map(len, self._by_name(key).values())) > MAX_DEFINITIONS:
                raise ElfError(f"it passes the limit of {MAX_DEFINITIONS} symbols with one name")

    def _sort_out(self) -> tuple[set[int], set[int]]:
        """The undefined symbols, and the defined ones whose lookups need a search though no other file has them."""
        keyed, count = self._keyed, self._count
        sections = self._record.column(self._rows, 0, count, "st_shndx")
        infos = self._record.column(self._rows, 0, count, "st_info")
        unkeyed = {*range(keyed.start), *range(keyed.stop, count)}
        undefined = set(compress(range(count), map(not_, sections)))
        unique = (found.start() for found in re.finditer(b"\1", infos.tobytes().translate(_IS_UNIQUE)))
        return undefined, {*unkeyed, *self._uses["copy"], *unique} - undefined

    @cached_property
    def by_key(self) -> dict[int, int]:
        """The key of each symbol that can be found by name, with the last index that has it."""
        return dict(zip(self._keys, self._keyed, strict=True))

    @cached_property
    def _shadowed(self) -> dict[int, list[int]]:
        """The other indexes with each key: more versions of a name, and names whose hashes collide."""
        shadowed: dict[int, list[int]] = {}
        if len(self.by_key) < len(self._keys):
            for index in compress(self._keyed, map(ne, map(self.by_key.get, self._keys), self._keyed)):
                shadowed.setdefault(self._keys[index - self._first_keyed], []).append(index)
        return shadowed

    def _indexes(self, key: int) -> list[int]:
        return [*self._shadowed.get(key, ()), self.by_key[key]]

    def _symbol(self, index: int) -> Symbol:
        if symbol := self._decoded.get(index):
            return symbol
        fields = self._record.unpack_from(self._rows, index * self._record.size)
        name_index, info, other, section, value, size = self._pick(fields)
        name = self._dynamic.string(name_index)
        version_index = self._version_indexes[index]
        self._decoded[index] = symbol = Symbol(
            name.decode(errors="backslashreplace"),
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
            for use, used in self._uses.items()
            if index in used and is_looked_up((symbol := self._symbol(index)).binding, symbol.visibility)
        ]

    def _brief(self, indexes: Collection[int]) -> Iterator[tuple[bytes, int, int, Version | None]]:
        """The name, ``st_info``, ``st_other`` and version of many symbols, without an object for each."""
        data, record, versions = self._rows, self._record, self.versions.by_index
        rows = [record.unpack_from(data, index * record.size) for index in indexes]
        names, infos, others = (map(record.picker(field), rows) for field in ("st_name", "st_info", "st_other"))
        numbers = map(INDEX.__and__, map(self._version_indexes.__getitem__, indexes))
        return zip(map(self._dynamic.string, names), infos, others, map(versions.get, numbers), strict=True)

    def _by_name(self, key: int) -> dict[str, list[Symbol]]:
        """The symbols that share a key. Any number of names can be made to."""
        if key not in self._namesakes:
            self._namesakes[key] = {}
            for symbol in map(self._symbol, self._indexes(key)):
                self._namesakes[key].setdefault(symbol.name, []).append(symbol)
        return self._namesakes[key]

    def candidates(self, key: int, name: str) -> list[Symbol]:
        """The symbols that may have a name, whose key is in `by_key`, in the order in which the loader meets them."""
        if key in self._shadowed:
            return self._by_name(key).get(name, [])
        return [self._symbol(self.by_key[key])]

    @cached_property
    def outward(self) -> list[Reference]:
        """The lookups of undefined symbols, of copied data and of unique symbols."""
        references = [
            imported(name, info, other, version, use)
            for use, used in self._uses.items()
            if (indexes := self._undefined & used)
            for name, info, other, version in self._brief(indexes)
        ]
        return [*filter(None, references), *self._references(self._special)]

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
            if reference := known.get((name.decode(errors="backslashreplace"), version)):
                yield index, reference

    def other_lookups(self) -> list[tuple[str, Version | None]]:
        """The name and version of each lookup that is not among the `known_references`, so ends in this file."""
        indexes = (self._uses["call"] | self._uses["address"]) - self.known_indexes()
        return [
            (name.decode(errors="backslashreplace"), version)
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
