"""Read the loader's own list of a process's files, and what its private structures tell of their scopes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from msgspec import Struct

from auditor.elf.header import MAGIC
from auditor.elf.segments import SMALLEST_PAGE, round_down
from auditor.errors import TargetError
from auditor.inputs.live.files import FileFinder, LoadedFile
from auditor.inputs.live.snapshot import FileMapping, Snapshot
from auditor.inputs.recording.memory import word
from auditor.inputs.recording.procfs import AT_BASE, AT_ENTRY
from auditor.inputs.recording.rdebug import RT_CONSISTENT, RDebug, address_of

_PATIENCE, _PAUSE = 0.5, 0.005
"""In seconds, for a running process to finish changing its list."""
_E_TYPE, _ET_EXEC = 16, 2
_USE_SYSROOT = "Pass --sysroot with the root or image that the process ran in"


class LoadedFiles(Struct, kw_only=True):
    files: list[LoadedFile]
    """In load order, with the program first."""
    loader: LoadedFile | None = None
    global_scope: list[LoadedFile] | None = None
    """None if the loader does not tell, as musl's does not."""
    deep_bound: set[LoadedFile] = set()
    """Those that search their own needs before the global scope."""
    unseen: list[str] = []
    """Sentences that say what could not be read."""

    def is_still_in(self, later: "LoadedFiles") -> bool:
        """Whether a later reading agrees, apart from files that have been added."""
        ours, theirs = ([(each.name, each.real, each.bias, each.change) for each in one.files] for one in (self, later))
        return ours == theirs[: len(ours)] and self.unseen == later.unseen


def read_loaded_files(snapshot: Snapshot) -> LoadedFiles:
    """Raises `OSError` if the memory cannot be read."""
    vector, mappings = snapshot.auxiliary_vector, snapshot.mappings()
    # There is no interpreter if the program is static, or if the loader itself was run.
    first = _file_with(snapshot, mappings, vector.get(AT_BASE) or vector.get(AT_ENTRY, 0))
    glibc, musl = (address_of(first.file, first.bias, name) for name in ("_r_debug", "_dl_debug_addr"))
    if not (glibc or musl) or (first.file.is_program and not vector.get(AT_BASE)):
        if vector.get(AT_BASE):
            raise TargetError(snapshot.name, f"its loader, {first.real}, does not tell debuggers what it loads")
        loaded = LoadedFiles(files=[first])
    else:
        listed = RDebug(snapshot.read, glibc or word(snapshot.read, musl))
        link_maps, mappings, is_settled = _when_settled(snapshot, listed)
        loaded = _describe(snapshot, listed, link_maps, FileFinder(snapshot, mappings), first)
        if not is_settled:
            loaded.unseen.append("It is in the middle of loading or unloading a file, so its list may not be whole.")
    if not loaded.unseen and (unlisted := sorted(set(_unlisted(snapshot, mappings, loaded)))):
        how = "with dlmopen, as an audit module, or without the loader"
        loaded.unseen += (f"It has loaded {path} {how}, so that is not audited." for path in unlisted)
    return loaded


def _file_with(snapshot: Snapshot, mappings: list[FileMapping], address: int) -> LoadedFile:
    finder = FileFinder(snapshot, mappings)
    if not (mapping := finder.mapping_at(address)):
        raise TargetError(snapshot.name, "no file is mapped where its loader or program should be")
    bias = address if address == snapshot.auxiliary_vector.get(AT_BASE) else finder.start_of(mapping)
    with suppress(OSError):
        bias *= word(snapshot.read, bias + _E_TYPE) & 0xFFFF != _ET_EXEC
    if not (found := finder.find(mapping, bias)) or not found.is_original:
        raise _lost(snapshot, mapping.path)
    return found


def _lost(snapshot: Snapshot, path: str) -> TargetError:
    return TargetError(snapshot.name, f"it ran with {path}, and that build of the file is not there. {_USE_SYSROOT}")


def _when_settled(snapshot: Snapshot, listed: RDebug) -> tuple[list[int], list[FileMapping], bool]:
    """The list and the mappings at one moment. Nothing stops the process, so they are read until they agree."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        link_maps, mappings = list(listed.link_maps()), snapshot.mappings()
        is_settled = listed.state == RT_CONSISTENT and link_maps == list(listed.link_maps()) != []
        if is_settled or not snapshot.is_running or time.monotonic() > deadline:
            return link_maps, mappings, is_settled
        time.sleep(_PAUSE)


def _describe(
    snapshot: Snapshot, listed: RDebug, link_maps: list[int], finder: FileFinder, loader: LoadedFile
) -> LoadedFiles:
    if not link_maps:
        raise TargetError(snapshot.name, "its loader had not yet listed any file")
    files: dict[int, LoadedFile] = {}
    unseen = []
    for link_map in link_maps:
        bias, dynamic = listed.place(link_map)
        name = ""
        with suppress(OSError):  # A core need not hold a name that is a constant of the program.
            name = "" if link_map == link_maps[0] else listed.describe(link_map)[0]
        if not (mapping := finder.mapping_at(dynamic)) and "/" not in name and link_map != link_maps[0]:
            continue  # The vDSO, which the kernel supplies.
        if found := mapping and finder.find(mapping, bias, name, dynamic):
            files[link_map] = found
        elif link_map == link_maps[0]:
            raise _lost(snapshot, mapping.path if mapping else "its program")
        if found and _is_overwritten(snapshot, found, loader):
            found.change, found.is_original = "overwritten", False
        elif not found or not found.is_original:
            state = "has been replaced by another build, which is audited in its place" if found else "is not there"
            unseen.append(f"It had loaded {mapping.path if mapping else name}, which {state}. {_USE_SYSROOT}.")
    loaded = LoadedFiles(files=list(files.values()), unseen=unseen)
    loaded.loader = next((each for each in loaded.files if each.bias == loader.bias), None)
    with suppress(OSError):
        rtld_global = address_of(loader.file, loader.bias, "_rtld_global")
        if rtld_global and (scope := listed.global_scope(rtld_global)):
            loaded.global_scope = [files[each] for each in scope if each in files]
            loaded.deep_bound = {files[each] for each in files if listed.is_deep_bound(each, rtld_global)}
    return loaded


def _is_overwritten(snapshot: Snapshot, loaded: LoadedFile, loader: LoadedFile) -> bool:
    """Writing to a mapped file, as ``cp`` does, throws away all that the loader wrote to its pages.

    glibc adds the load bias to the addresses in each dynamic section, its own included, so that shows the loss.
    """

    def is_untouched(each: LoadedFile) -> bool:
        if not each.bias or not (segment := each.file.segments.get("PT_DYNAMIC")) or not segment.writable:
            return False
        on_disk = each.file.image[segment.offset : segment.offset + min(segment.file_size, 1 << 16)]
        return snapshot.read(each.bias + segment.address, len(on_disk)) == on_disk

    with suppress(OSError):
        return is_untouched(loaded) and not is_untouched(loader)
    return False


def _unlisted(snapshot: Snapshot, mappings: list[FileMapping], loaded: LoadedFiles) -> Iterator[str]:
    """The ELF files that are mapped as a loader maps them, with data of their own, but are not on the list."""
    with_data = {each.path for each in mappings if each.is_writable}
    ends = {round_down(each.addresses.start, SMALLEST_PAGE): each.addresses.stop for each in loaded.files}
    end = 0
    for mapping, following in pairwise(mappings):
        end = max(end, ends.get(mapping.start, 0))
        if mapping.start >= end and not mapping.offset and mapping.path == following.path and mapping.path in with_data:
            with suppress(OSError):
                if snapshot.read(mapping.start, len(MAGIC)) == MAGIC:
                    yield mapping.path
