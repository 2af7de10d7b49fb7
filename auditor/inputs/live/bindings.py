"""Read where a process's references really lead, from the words that the loader has filled in."""

from array import array
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.elf.relocations import Slots, Use, read_slots
from auditor.elf.symbols import STB_WEAK, STT_GNU_IFUNC, Reference
from auditor.inputs.live.files import LoadedFile
from auditor.inputs.recording.memory import WORD, Read
from auditor.loader.binding import Bindings
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.loader.scope import Scope

_PAGE = 4096


class _Slot(NamedTuple):
    reference: Reference
    value: int
    owner: LoadedFile | None
    """The file that the value points into."""


class _Pages(dict[int, "array[int]"]):
    """The words of each page, read when first asked for."""

    def __init__(self, read: Read) -> None:
        self._read = read

    def __missing__(self, number: int) -> "array[int]":
        words = self[number] = array("Q", self._read(number * _PAGE, _PAGE))
        return words


class RealBindings:
    """Reads the global offset tables once, when it is made. Raises `OSError` if the memory cannot be read."""

    def __init__(self, files: Sequence[LoadedFile], read: Read) -> None:
        self._in_order = sorted(files, key=lambda each: each.addresses.start)
        self._starts = [each.addresses.start for each in self._in_order]
        self._ends = [each.addresses.stop for each in self._in_order]
        self._loaded = {each.file: each for each in files}
        self._values = {each.file: _read_values(each, _Pages(read)) for each in files if each.is_original}

    def providers_to(self, file: ElfFile) -> set[ElfFile]:
        """The other files that a file's references are bound to."""
        own = self._loaded[file]
        return {slot.owner.file for slot in self._slots(own) if slot.owner and _is_defined_there(slot, own)} - {file}

    def correct(self, process: SimulatedProcess) -> None:
        """Replace each predicted binding that the process contradicts."""
        for mapped in process.by_file.values():
            if mapped.file in self._values:
                mapped.bindings = self._corrected(process, mapped)

    def _corrected(self, process: SimulatedProcess, mapped: Mapped) -> Bindings:
        own, bindings = self._loaded[mapped.file], mapped.bindings
        predicted = bindings.by_reference()
        real: dict[Reference, ElfFile | None] = {}
        not_yet_bound = []
        for slot in self._slots(own):
            reference, value, owner = slot
            if owner and owner is not own and owner.file is predicted.get(reference):
                continue
            if not value and reference.symbol.binding == STB_WEAK:
                real[reference] = None
            elif owner and owner.file in process.by_file and _is_defined_there(slot, own):
                real[reference] = owner.file
            elif owner is own and reference.use == "call":
                not_yet_bound.append(reference)
        if not_yet_bound and (mapped.groups[0].load or bindings.unmet):
            real |= _as_bound_now(process, mapped, not_yet_bound)
        wrong = {each: file for each, file in real.items() if file is not predicted.get(each, mapped.file)}
        return _with(bindings, wrong, process) if wrong else bindings

    def _slots(self, own: LoadedFile) -> Iterator[_Slot]:
        """Those that lead to another file, or that could. Most are of a file's own definitions, which no other has."""
        symbols, inside = own.file.symbols, own.addresses
        for use, values in self._values.get(own.file, {}).items():
            away = {index for index, value in values.items() if value not in inside}
            for index, reference in symbols.references_at(away | (symbols.known_indexes() & values.keys()), use):
                position = bisect(self._starts, value := values[index]) - 1
                is_inside = position >= 0 and value < self._ends[position]
                yield _Slot(reference, value, self._in_order[position] if is_inside else None)


def _read_values(loaded: LoadedFile, pages: _Pages) -> dict[Use, dict[int, int]]:
    """For each use, by the index of a symbol, the address that the loader found for it."""

    def values(slots: Slots) -> dict[int, int]:
        places = ((index, loaded.bias + address, addend) for index, (address, addend) in slots.items())
        return {
            index: (pages[place // _PAGE][place % _PAGE // WORD] - addend) % (1 << 64)
            for index, place, addend in places
            if not place % WORD
        }

    file = loaded.file
    return {use: values(slots) for use, slots in read_slots(file.dynamic, file.header.architecture.machine).items()}


def _is_defined_there(slot: _Slot, own: LoadedFile) -> bool:
    """Whether the value is a definition of the symbol. It may be a stub, or a pointer that the program has changed."""
    reference, value, owner = slot
    name, key = reference.symbol.name, reference.symbol.key
    if not owner or key not in owner.file.symbols.by_key:
        return False
    return any(
        each.name == name and (owner.bias + each.value == value or (each.type == STT_GNU_IFUNC and owner is not own))
        for each in owner.file.symbols.candidates(key, name)
        if each.section or reference.use != "call"
    )


def _as_bound_now(process: SimulatedProcess, mapped: Mapped, calls: list[Reference]) -> dict[Reference, ElfFile | None]:
    """A lazy call that has not been made will search the scope as it is then, which may have grown."""
    now = process.binder.bind(mapped.file, Scope(each.file for each in process.scope(mapped))).by_reference()
    return {call: now.get(call, mapped.file) for call in calls}


def _with(bindings: Bindings, real: Mapping[Reference, ElfFile | None], process: SimulatedProcess) -> Bindings:
    met = {reference: file for reference, file in real.items() if file}
    unmet = frozenset(real.keys() - met.keys())
    moved = bindings.moved(met)
    providers = {file: kept for file, references in moved.providers.items() if (kept := references - unmet)}
    satisfies = process.binder.satisfies
    contested = {each for each in met if sum(satisfies(file, each) for file in process.by_file) > 1}
    return replace(moved, providers=providers, unmet=moved.unmet | unmet, contested=moved.contested | contested)
