"""The parts of a simulated process: mapped files, the groups that they came in, and loads that failed."""

import os
from collections.abc import Iterator

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.loader.binding import Bindings
from auditor.model import FoundVia
from auditor.model.scenario import Load

MAX_SHOWN = 50
"""The links of a chain that a report gives."""


class Mapped(Struct, eq=False, kw_only=True):
    """A file in a process: glibc's ``struct link_map``."""

    file: ElfFile
    path: str
    """The real path."""
    opened_as: str
    name: str
    """What it was first asked for by."""
    found_via: FoundVia
    needed_by: "Mapped | None" = None
    parent: "Mapped | None" = None
    """Whose search paths it inherits: its first requester, or the main program if that used dlopen."""
    tried: tuple[str, ...] = ()
    """The paths tried in vain before this one."""
    dependencies: "list[Mapped] | None" = None
    """What its ``DT_NEEDED`` entries and filters resolve to, once the loader has come to it."""
    opens: "list[Mapped]" = []
    """What it opens with dlopen."""
    groups: "list[Group]" = []
    """Every group that holds it. The first brought it in."""
    bindings: Bindings = Bindings()
    lazy: bool = False
    """Whether its calls are bound at first use."""

    def __repr__(self) -> str:
        return f"<{self.path}>"

    @property
    def origin(self) -> str:
        """The value of ``$ORIGIN``, in which links are not followed."""
        return os.path.dirname(self.opened_as)

    @property
    def certain(self) -> bool:
        return any(group.load is None or group.load.certain for group in self.groups)

    def chain(self, most: int | None = None) -> "list[Mapped]":
        """The requesters that lead to it, from a target or a load down to itself, or the last ``most`` of them."""
        chain = [self]
        while (requester := chain[-1].needed_by) and len(chain) != most:
            chain.append(requester)
        return chain[::-1]

    def lineage(self) -> "Iterator[Mapped]":
        """Itself, its parent, and so on."""
        member: Mapped | None = self
        while member:
            yield member
            member = member.parent

    def closure(self) -> "Iterator[Mapped]":
        """Itself and its dependencies, direct or not, breadth first."""
        queue, seen = [self], {self}
        for member in queue:
            yield member
            for dependency in member.dependencies or ():
                if dependency not in seen:
                    seen.add(dependency)
                    queue.append(dependency)


class Group(Struct, eq=False, kw_only=True):
    """What start-up or one dlopen brings in, in lookup order: glibc's ``l_searchlist`` of the ``root``."""

    root: Mapped
    members: list[Mapped]
    load: Load | None
    """None for start-up."""


class Failure(Struct, frozen=True, kw_only=True):
    """A library that the loader does not find, or refuses."""

    name: str
    needed_by: Mapped | None
    tried: tuple[str, ...]
    refused: str | None = None
    """Why the last path tried cannot be loaded."""
    load: Load | None = None
    """The dlopen that fails because of it."""
    fatal: bool = True
    """False for a preload or an auxiliary filter, which the loader skips."""

    @property
    def certain(self) -> bool:
        """Whether the process is sure to ask for it, and cannot do without."""
        return self.fatal and (self.load is None or self.load.certain)
