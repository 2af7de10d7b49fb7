"""The dynamic symbol table, decoded one symbol at a time and only where needed."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from operator import ne

from msgspec import Struct

from auditor.elf.dynamic import Dynamic
from auditor.elf.hashes import key_of, read_keys
from auditor.elf.image import ElfError
from auditor.elf.layout import integers
from auditor.elf.relocations import Use, read_uses
from auditor.elf.versions import INDEX, Version, Versions

STB_LOCAL, STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 0, 1, 2, 10
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_COMMON, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 5, 6, 10
STV_DEFAULT, STV_INTERNAL, STV_HIDDEN, STV_PROTECTED = range(4)
SHN_UNDEF, SHN_ABS = 0, 0xFFF1

_IS_UNIQUE = bytes(info >> 4 == STB_GNU_UNIQUE for info in range(256))


class Symbol(Struct, eq=False, gc=False):
    name: str
    key: int
    binding: int
    type: int
    visibility: int
    section: int
    value: int
    size: int
    version: Version | None
    version_index: int


class Reference(Struct, eq=False, gc=False):
    """A lookup that the file's relocations cause. There is one object for each, so sets of them are cheap."""

    symbol: Symbol
    use: Use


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
        self._with_key: dict[int, list[Symbol]] = {}
        self._own: dict[int, list[Reference]] = {}
        self._decoded: dict[int, Symbol] = {}
        self._keyed = range(self._first_keyed, self._first_keyed + len(self._keys))
        count = max(self._keyed.stop, *(max(indexes, default=-1) + 1 for indexes in self._uses.values()))
        if count and not self._offset:
            raise ElfError("damaged: the dynamic section names no symbol table")
        self._outward = self._find_outward(count)
        self.versions = Versions(dynamic)
        self._version_indexes = None
        if (offset := dynamic.offset("DT_VERSYM")) is not None:
            little_endian = dynamic.layout.little_endian
            self._version_indexes = integers(dynamic.image.data, offset, count, 2, little_endian, "version table")

    def _find_outward(self, count: int) -> set[int]:
        """The symbols whose lookups need a search even when no other file defines them."""
        data, keyed = self._dynamic.image.data, self._keyed
        sections = self._record.column(data, self._offset, count, "st_shndx")
        infos = self._record.column(data, self._offset, count, "st_info").tobytes()
        outward = {*range(keyed.start), *range(keyed.stop, count), *self._uses["copy"]}
        if SHN_UNDEF in sections[keyed.start :]:
            outward.update(index for index in keyed if not sections[index])
        if 1 in (unique := infos.translate(_IS_UNIQUE)):
            outward.update(compress(range(count), unique))
        return outward

    @property
    def has_version_table(self) -> bool:
        return self._version_indexes is not None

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
        fields = self._record.unpack_from(self._dynamic.image.data, self._offset + index * self._record.size)
        name_index, info, other, section, value, size = self._pick(fields)
        name = self._dynamic.string(name_index)
        version_index = self._version_indexes[index] if self._version_indexes else 1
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

    def _references(self, index: int) -> list[Reference]:
        symbol = self._symbol(index)
        if symbol.binding == STB_LOCAL or symbol.visibility in (STV_INTERNAL, STV_HIDDEN):
            return []
        return [Reference(symbol, use) for use, indexes in self._uses.items() if index in indexes]

    def with_key(self, key: int) -> list[Symbol]:
        """The symbols with a key from `by_key`, in the order in which the loader meets them."""
        if not (symbols := self._with_key.get(key)):
            symbols = self._with_key[key] = [self._symbol(index) for index in self._indexes(key)]
        return symbols

    @cached_property
    def outward_references(self) -> dict[int, list[Reference]]:
        """By key, the lookups of undefined symbols, of copied data and of unique symbols."""
        references: dict[int, list[Reference]] = {}
        for index in sorted(set().union(*(self._outward & indexes for indexes in self._uses.values()))):
            for reference in self._references(index):
                references.setdefault(reference.symbol.key, []).append(reference)
        return references

    def own_references(self, key: int) -> list[Reference]:
        """The other lookups, of the file's own definitions, with a key from `by_key`."""
        if (references := self._own.get(key)) is None:
            calls, addresses = self._uses["call"], self._uses["address"]
            references = self._own[key] = [
                reference
                for index in self._indexes(key)
                if (index in calls or index in addresses) and index not in self._outward
                for reference in self._references(index)
            ]
        return references

    def references_to(self, name: str) -> list[Reference]:
        key = key_of(name.encode(errors="replace"))
        references = self.outward_references.get(key, []) + (self.own_references(key) if key in self.by_key else [])
        return [reference for reference in references if reference.symbol.name == name]

    def all_references(self) -> Iterator[Reference]:
        """Every lookup. This decodes the whole table."""
        for references in self.outward_references.values():
            yield from references
        for key in self.by_key:
            yield from self.own_references(key)

    def export(self, name: str) -> Symbol | None:
        """The definition that the file offers under a name."""
        if (key := key_of(name.encode(errors="replace"))) in self.by_key:
            return next((symbol for symbol in self.with_key(key) if symbol.name == name and _offered(symbol)), None)
        return None

    def all_exports(self) -> Iterator[Symbol]:
        """Every definition that the file offers. This decodes the whole table."""
        return filter(_offered, map(self._symbol, self._keyed))

    @cached_property
    def imports(self) -> frozenset[str]:
        """The names that the file uses and does not define."""
        symbols = (reference.symbol for references in self.outward_references.values() for reference in references)
        return frozenset(symbol.name for symbol in symbols if symbol.section == SHN_UNDEF)


def _offered(symbol: Symbol) -> bool:
    return symbol.section != SHN_UNDEF and symbol.binding != STB_LOCAL
