"""Work out the calls of dlopen that give a process's list of files.

The list keeps their order, but not when a file joined the global scope. That is taken to be as early as it can be, and
the real bindings then set right whatever this gets wrong.
"""

import os
from collections import deque
from collections.abc import Iterator

from auditor.elf.file import ElfFile
from auditor.inputs.live.bindings import RealBindings
from auditor.inputs.live.files import LoadedFile
from auditor.inputs.live.loaded import LoadedFiles
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.model.scenario import Load, Mode
from auditor.runtimes.opening import with_suffix_of
from auditor.runtimes.recognition import Recogniser
from auditor.text.globs import words

_Groups = dict[LoadedFile, set[ElfFile]]
"""Each file that was opened, with all that it needs."""


def loads_of(
    loaded: LoadedFiles, started: SimulatedProcess, bindings: RealBindings, recogniser: Recogniser
) -> Iterator[Load]:
    """``started`` is the program as it starts. Files are added to its map, so it is of no further use."""
    present = {mapped.file for mapped in started.objects}
    groups = _groups(loaded, started)
    scope = loaded.global_scope if loaded.global_scope is not None else _seen_to_be_global(loaded, groups, bindings)
    is_global, waiting = set(present), deque(scope)
    openers = _Openers(recogniser)
    for file in (each for each in loaded.files if each.file in present):
        openers.add(file)
    by_file = {each.file: each for each in loaded.files}
    for root, members in groups.items():
        while waiting and waiting[0].file in is_global:
            waiting.popleft()
        mode: Mode = (
            "deepbind" if root in loaded.deep_bound else "global" if waiting and waiting[0] is root else "local"
        )
        yield Load(path=root.name, mode=mode, lazy=True, caller=openers.of(root))
        for new in (members - present) & by_file.keys():
            openers.add(by_file[new])
        present |= members
        is_global |= members if mode == "global" else set()
        while waiting and waiting[0].file in present:
            if (promoted := waiting.popleft()).file not in is_global:
                yield Load(path=promoted.name, mode="global", lazy=True)
                is_global |= _closure(started, promoted)


def _groups(loaded: LoadedFiles, process: SimulatedProcess) -> _Groups:
    """A file that no earlier one needs was opened."""
    groups: _Groups = {}
    present = {mapped.file for mapped in process.objects}
    for file in loaded.files:
        if file.file not in present and file is not loaded.loader:
            groups[file] = _closure(process, file)
            present |= groups[file]
    return groups


def _closure(process: SimulatedProcess, file: LoadedFile) -> set[ElfFile]:
    root = process.map.request(file.name, process.main, "dlopen")
    return {mapped.file for mapped in process.map.walk([root])} if isinstance(root, Mapped) else {file.file}


def _seen_to_be_global(loaded: LoadedFiles, groups: _Groups, bindings: RealBindings) -> list[LoadedFile]:
    """A file is global if one that was opened apart from it is bound to it."""
    done = {each.file for each in loaded.files}.difference(*groups.values())
    known, shared = {each.file for each in loaded.files}, set()
    for members in groups.values():
        for file in (members & known) - done:
            shared |= bindings.providers_to(file) - members
        done |= members
    return [each for each in loaded.files if each.file in shared]


class _Openers:
    """The loader does not record who opened a file, so it is put down to a runtime that opens files of its name."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._by_name: dict[str, str] = {}

    def add(self, opener: LoadedFile) -> None:
        for identity in self._recogniser.identities(opener.file).values():
            names = [name for opening in identity.part.opens for each in opening.choices for name in words(each.open)]
            for name in (*names, *words(identity.part.plugins or ())):
                self._by_name.setdefault(with_suffix_of(opener.file.soname or opener.name, name), opener.real)

    def of(self, file: LoadedFile) -> str | None:
        return self._by_name.get(os.path.basename(file.name))
