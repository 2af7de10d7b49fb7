"""Gather the recognised files of a process into runtimes."""

import os
from collections.abc import Hashable
from functools import cached_property

from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.loader.search import Found
from auditor.model import Integers, Linkage
from auditor.runtimes.opening import with_suffix_of
from auditor.runtimes.recognition import Identity, Recogniser
from auditor.text.globs import matcher


class LoadedRuntime:
    """One runtime in one process, which may be made of several files."""

    def __init__(self, process: SimulatedProcess, members: dict[Mapped, Identity]) -> None:
        self._process = process
        self.members = members
        self.main = next(
            (mapped for mapped, identity in members.items() if not identity.part.joins), next(iter(members))
        )
        """The file that stands for it in messages."""
        self.signature = members[self.main].signature
        self.kind: str = self.signature.kind
        self.vendor = self.signature.vendor
        is_home = not self.main.file.soname and matcher(self.signature.home)(os.path.basename(self.main.opened_as))
        self.linkage: Linkage = "static" if members[self.main].static and not is_home else "shared"
        self.version = next((identity.version for identity in members.values() if identity.version), None)

    @cached_property
    def threading_part(self) -> Mapped | None:
        """The file that decides its threading."""
        return self._winner([mapped for mapped, identity in self.members.items() if identity.threading])

    @cached_property
    def interface_part(self) -> Mapped | None:
        """The file that decides its integer width."""
        return self._winner([mapped for mapped, identity in self.members.items() if identity.integers])

    @property
    def threading(self) -> str:
        return (self.threading_part and self.members[self.threading_part].threading) or "unknown"

    @property
    def integers(self) -> Integers:
        return (self.interface_part and self.members[self.interface_part].integers) or "unknown"

    def interface_behind(self, member: Mapped) -> Mapped:
        """The file whose integer width and calling convention a call to ``member`` meets."""
        return member if self.members[member].integers else self.interface_part or member

    def _winner(self, rivals: list[Mapped]) -> Mapped | None:
        """Of interchangeable layers, the one that the rest of the process binds to; failing that, the first."""
        if len(rivals) < 2:
            return next(iter(rivals), None)
        users = [mapped for mapped in self._process.objects if mapped not in rivals]
        return max(rivals, key=lambda rival: sum(len(user.bindings.providers.get(rival.file, ())) for user in users))


def find_runtimes(process: SimulatedProcess, recogniser: Recogniser) -> list[LoadedRuntime]:
    """In the order in which their first files are loaded."""
    grouped: dict[Hashable, dict[Mapped, Identity]] = {}
    for mapped in process.objects:
        for kind, identity in recogniser.identities(mapped.file).items():
            if process.by_file[mapped.file] is mapped:
                grouped.setdefault((kind, _group_of(mapped, identity, recogniser)), {})[mapped] = identity
    runtimes = [LoadedRuntime(process, members) for members in grouped.values()]
    for runtime in runtimes:
        runtime.version = _version_beside(runtime, process, recogniser) or runtime.version
    return runtimes


def _version_beside(runtime: LoadedRuntime, process: SimulatedProcess, recogniser: Recogniser) -> str | None:
    main = runtime.main
    if not (name := runtime.members[main].part.version_from):
        return None
    found = process.map.search.find(f"{main.origin}/{with_suffix_of(main.file.soname or main.name, name)}", main)
    identity = recogniser.identities(found.file).get(runtime.kind) if isinstance(found, Found) else None
    return identity.version if identity else None


def _group_of(mapped: Mapped, identity: Identity, recogniser: Recogniser) -> Hashable:
    signature = identity.signature
    if identity.part.joins:
        for need in mapped.closure():
            other = recogniser.identities(need.file).get(signature.kind)
            if other and other.signature is signature and not other.part.joins:
                return _group_of(need, other, recogniser)
    # Parts of different releases do not work together, and the ends of their SONAMEs differ.
    release = (mapped.file.soname or "").rpartition(".so")[2]
    return (signature.vendor, release) if identity.part.part else mapped
