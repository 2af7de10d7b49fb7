"""Turn the calls of dlopen in one process, and the changes to its list of mapped files, into events.

Nothing stops a thread when dlopen returns. So a call counts as a miss until its file appears in the list, and then as
a success unless the same thread unmaps that file with no dlclose.
"""

import os
from collections.abc import Container, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from auditor.inputs.recording.events import Dlopen, Event, Promotion, Unload
from auditor.inputs.recording.holding import MappedFile


class Loaded(Struct, frozen=True):
    """A file that is mapped now."""

    file: MappedFile
    bias: int

    @property
    def addresses(self) -> range:
        extent = self.file.held.segments.extent
        return range(self.bias + extent.start, self.bias + extent.stop)


class Journal:
    """Files are keyed by the address of their link map, and threads by their id."""

    def __init__(self) -> None:
        self.loaded: dict[int, Loaded] = {}
        self._names: dict[str, MappedFile] = {}
        """The names that the loaded files answer to without a search."""
        self._events: dict[int, Event] = {}
        self._count = 0
        self._calls: dict[int, tuple[int, Dlopen]] = {}
        """Each thread's latest call, with its key among the events."""
        self.promotions: dict[int, MappedFile] = {}
        """The files opened with RTLD_GLOBAL whose constructors may still be running."""

    def forked(self) -> "Journal":
        child = Journal()
        child.loaded, child._names, child.promotions = dict(self.loaded), dict(self._names), dict(self.promotions)
        child._events, child._count = dict(self._events), self._count
        return child

    def events(self) -> list[Event]:
        return [*self._events.values(), *map(Promotion, reversed(self.promotions.values()))]

    def add(self, event: Event) -> int:
        self._count += 1
        self._events[self._count] = event
        return self._count

    def file_at(self, address: int) -> MappedFile | None:
        return next(
            (each.file for each in self.loaded.values() if address - each.bias in each.file.held.segments.extent), None
        )

    def promote(self, global_scope: Container[int] | None) -> None:
        """Note the files that have reached the global scope. If that cannot be read, all are taken to have."""
        for link_map in list(self.promotions)[::-1]:
            if global_scope is None or link_map in global_scope:
                self.add(Promotion(self.promotions.pop(link_map)))

    def call(self, tid: int, given: str, call: Dlopen) -> None:
        """A thread enters dlopen with the name ``given``."""
        self.end_call(tid)
        if file := self._names.get(given) or self._same_file(call.named):
            if call.flags & os.RTLD_GLOBAL:
                self.add(Promotion(file))
        elif not call.flags & os.RTLD_NOLOAD or self._may_be_alias(call):
            self._calls[tid] = self.add(call), call

    def end_call(self, tid: int) -> None:
        """A thread's latest dlopen is past failing."""
        self._calls.pop(tid, None)

    def start(self, files: dict[int, Loaded]) -> None:
        """The files that the process starts with."""
        self._enter(files)

    def mapped(self, tid: int, files: dict[int, Loaded], libc: MappedFile | None, has_failed: bool) -> None:
        """A thread has added files to the list, for its latest dlopen or else for the C library's own use."""
        link_map, root = next((link_map, each.file) for link_map, each in files.items())
        key, call = self._calls.pop(tid, (0, None))
        opened = next((each.file for each in files.values() if call and _leads_to(call, each.file)), None)
        if call and opened:
            del self._events[key]
            # A filter's filtees come before it in the list.
            link_map, root = next((link_map, opened) for link_map, each in files.items() if each.file is opened)
        else:
            call = Dlopen(name=root.path, flags=os.RTLD_LAZY, caller=libc)
        self._enter(files, by_path=root if "/" in call.name else None)
        new = root, *(each.file for each in files.values() if each.file is not root)
        lacks_library = has_failed and any(name not in self._names for name in _needs(new))
        name = root.path if call.named else call.name
        call = replace(call, name=name, files=new, succeeded=not has_failed, lacks_library=lacks_library)
        key = self.add(call)
        if opened:
            self._calls[tid] = key, call
        if call.succeeded and (call.flags | self._overtake(call)) & os.RTLD_GLOBAL:
            self.promotions[link_map] = root

    def unmapped(self, tid: int, link_maps: Iterable[int]) -> None:
        key, call = self._calls.pop(tid, (0, None))
        gone = []
        for link_map in link_maps:
            gone.append(file := self.loaded.pop(link_map).file)
            self.promotions.pop(link_map, None)
            self.add(Unload(file))
        self._names = {name: file for name, file in self._names.items() if file not in gone}
        if call and call.files and call.files[0] in gone:
            self._events[key] = replace(call, succeeded=False)

    def _enter(self, files: dict[int, Loaded], by_path: MappedFile | None = None) -> None:
        """A file that was opened by its path does not answer to its base name."""
        self.loaded |= files
        for file in (each.file for each in files.values()):
            searched = None if file is by_path else os.path.basename(file.name)
            for name in filter(None, (file.name, file.held.dynamic.path("DT_SONAME"), searched)):
                self._names.setdefault(name, file)

    def _overtake(self, winner: Dlopen) -> int:
        """Other threads that wait to open the same file will find it loaded. Drop their calls, and give their flags."""
        flags = 0
        for tid, (key, call) in list(self._calls.items()):
            if not call.files and call.name == winner.name:
                del self._calls[tid], self._events[key]
                flags |= call.flags
        return flags

    def _same_file(self, named: MappedFile | None) -> MappedFile | None:
        return named and next((each.file for each in self.loaded.values() if each.file.held is named.held), None)

    def _may_be_alias(self, call: Dlopen) -> bool:
        """Whether a search may lead to a loaded file, which the call then promotes. The simulation will tell."""
        names = (os.path.basename(each.file.name) for each in self.loaded.values())
        return bool(call.flags & os.RTLD_GLOBAL) and call.name in names


def _leads_to(call: Dlopen, file: MappedFile) -> bool:
    if call.files:
        return False
    name = os.path.basename(call.name)
    return name == os.path.basename(file.name) or "$" in name or bool(call.named and call.named.held is file.held)


def _needs(files: Iterable[MappedFile]) -> Iterator[str]:
    for dynamic in (file.held.dynamic for file in files):
        yield from (os.fsdecode(dynamic.string(value)) for tag, value in dynamic.entries if tag == "DT_NEEDED")
