"""Sort the members of containers into the binaries to judge and the files that cannot or need not be."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError, NotLoadable, OtherSystem
from auditor.errors import TargetError
from auditor.inputs.containers.base import Container, Member
from auditor.inputs.containers.ledger import Ledger
from auditor.inputs.containers.systems import NOT_LINUX, System, is_labelled_for, is_python_module, system_of_file
from auditor.loader.machine import SHELL, Machine

NOTHING_TO_AUDIT = "nothing to audit: no ELF library or program was found"
_LINKER_SCRIPT = re.compile(rb"\b(GROUP|INPUT|OUTPUT_FORMAT) *\(")


class Binary(Struct, eq=False):
    """A library or program in one place. A file with hard links is read once, and is a binary in each place."""

    container: Container
    member: Member
    file: ElfFile
    real_path: str
    place: Hashable
    """Its file and its real folder, which together decide what ``$ORIGIN`` finds."""
    names: set[str]
    """The names that another file could need it by."""


def by_name(binaries: list[Binary]) -> dict[str, list[Binary]]:
    """The binaries that answer to each name."""
    named: dict[str, list[Binary]] = defaultdict(list)
    for binary in binaries:
        for name in binary.names:
            named[name].append(binary)
    return named


class Contents:
    """Enters every member in the ledger, and settles all but `binaries` and `damaged`."""

    def __init__(self, containers: Sequence[Container], machine: Machine, ledger: Ledger) -> None:
        self._machine = machine
        self._root = machine.root
        self._ledger = ledger
        self.binaries: list[Binary] = []
        self.damaged: dict[str, tuple[Member, str]] = {}
        """By real path, each with what is wrong. If a process tries to load one, that is a finding."""
        self.empty: dict[Container, str | None] = {}
        """The containers with nothing to judge, each with the reason if it holds files for another system."""
        self._by_path: dict[str, Binary] = {}
        self._by_place: dict[Hashable, Binary] = {}
        for container in containers:
            self._add_container(container)

    def _add_container(self, container: Container) -> None:
        foreign: list[tuple[Member, ElfFile | None, str]] = []
        has_own = False
        for member in container.members():
            self._ledger.enter(member)
            if member.skipped_because:
                self._ledger.skip(member, member.skipped_because)
            elif member.failed_because:
                self._ledger.fail(member, member.failed_because)
                has_own = True
            else:
                has_own |= self._add(container, member, foreign)
        if not has_own:
            self.empty[container] = foreign[0][2] if foreign else None
        for member, file, cause in foreign:
            if not has_own:
                self._ledger.settle(member)  # The container is listed in its place.
            elif self._is_meant_for_another_system(container, member, file):
                self._ledger.skip(member, cause)
            else:
                self._ledger.fail(member, cause)

    def _add(self, container: Container, member: Member, foreign: list[tuple[Member, ElfFile | None, str]]) -> bool:
        """Whether it is a binary for this system, or a damaged file that may have been one."""
        try:
            file = self._root.open(member.path).file
        except NotLoadable as error:
            self._ledger.skip(member, str(error))
            return False
        except OtherSystem as error:
            foreign.append((member, None, str(error)))
            return False
        except OSError as error:
            self._ledger.fail(member, error.strerror or "unreadable")
            return True
        except ElfError as error:
            return self._add_damaged(member, str(error))
        if cause := self._why_foreign(container, member, file):
            foreign.append((member, file, cause))
            return False
        self._add_binary(container, member, file)
        return True

    def _add_damaged(self, member: Member, cause: str) -> bool:
        if _LINKER_SCRIPT.search(self._root.open(member.path).start):
            self._ledger.skip(member, "a script for the linker")
            return False
        first, _ = self.damaged.setdefault(self._root.real(member.path), (member, cause))
        if first is not member:
            self._ledger.settle_as(member, first)
        return True

    def _why_foreign(self, container: Container, member: Member, file: ElfFile) -> str | None:
        if container.system and not (system := system_of_file(file)).agrees_with(container.system):
            return f"built for {system}, though its package is for {container.system}"
        try:
            self._machine.platform_of(member.path)
        except TargetError as error:
            return error.cause
        return None

    def _is_meant_for_another_system(self, container: Container, member: Member, file: ElfFile | None) -> bool:
        """Packages ship helpers for several systems, and say so in their paths. Anything else may be a wrong build."""
        system = system_of_file(file) if file else NOT_LINUX
        usual = container.system if container.system and container.system.processor else self._own_system
        if system.agrees_with(usual):
            return False  # A program for this system whose loader is missing.
        if is_labelled_for(system, member.key, usual):
            return True
        if is_python_module(member.key, file):
            return False
        return not container.package_kind or system.is_for_a_gpu_or_the_like

    @cached_property
    def _own_system(self) -> System:
        with suppress(TargetError):
            return system_of_file(self._machine.read(SHELL))
        return system_of_file(self.binaries[0].file) if self.binaries else NOT_LINUX

    def _add_binary(self, container: Container, member: Member, file: ElfFile) -> None:
        folder, name = os.path.split(member.path)
        real_path, place = self._root.real(member.path), (file, self._root.real(folder))
        same = self._by_place.get(place) if member.is_link else None
        if not same and not (member.is_link and _depends_on_link(file, name)):
            same = self._by_path.get(real_path)
        if same:
            same.names.add(name)
            self._ledger.settle_as(member, same.member)
            return
        binary = Binary(container, member, file, real_path, place, set(filter(None, (name, file.soname))))
        self.binaries.append(binary)
        self._by_path.setdefault(real_path, binary)
        self._by_place.setdefault(place, binary)


def _depends_on_link(file: ElfFile, name: str) -> bool:
    """Whether opening a file through a link in another folder can load other libraries than opening it directly.

    The loader takes a library's ``$ORIGIN`` from the link. A ``libx.so`` that leads to ``libx.so.1`` is for the linker.
    """
    uses_origin = any("ORIGIN" in text for text in (file.rpath or "", file.runpath or "", *file.needed))
    is_for_linker = name.startswith("lib") and name.endswith(".so") and file.soname not in (None, name)
    return uses_origin and not file.is_program and not is_for_linker
