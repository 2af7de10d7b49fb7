"""A simulated process: start-up, then any number of dlopen calls."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.elf.symbols import STV_PROTECTED
from auditor.loader.binding import Binder
from auditor.loader.linkmap import LinkMap
from auditor.loader.mapped import Group, Mapped
from auditor.loader.matching import musl_supplies
from auditor.loader.mismatches import mismatches
from auditor.loader.platform import LIBC
from auditor.loader.refusals import refusal_of
from auditor.loader.scope import Scope
from auditor.loader.search import NotFound, Search
from auditor.model.scenario import Load


class SimulatedProcess:
    """Starts when it is made.

    A library as the main file is resolved as ldd resolves it, but bound as if an unknown host had opened it with
    ``RTLD_LOCAL | RTLD_NOW``, so it stays out of the global scope.
    """

    def __init__(self, search: Search, binder: Binder, hostless: bool = False) -> None:
        self.platform = search.platform
        self.main = search.main
        self.binder = binder
        self.env = dict(search.env)
        """The environment now. The loader keeps the one that it started with."""
        self.map = LinkMap(search, knows_main_file=hostless or self._knows_main_file())
        self.groups: list[Group] = []
        self.global_scope: dict[Mapped, Group] = {}
        """In lookup order, each with the group that put it there."""
        self.by_file: dict[ElfFile, Mapped] = {}
        self.relocated: list[Mapped] = []
        """In the order in which the loader binds them."""
        self._unique: dict[str, ElfFile] = {}
        self._waiting: list[Mapped] = []
        """Lazily bound files with calls that nothing provides yet."""
        self._start(hostless)

    @property
    def objects(self) -> list[Mapped]:
        return self.map.objects

    def dependents(self) -> dict[Mapped, list[Mapped]]:
        """For each file, those that name it in ``DT_NEEDED``, in load order."""
        dependents: dict[Mapped, list[Mapped]] = {}
        for mapped in self.objects:
            for dependency in dict.fromkeys(mapped.dependencies or ()):
                dependents.setdefault(dependency, []).append(mapped)
        return dependents

    def is_at_start(self, mapped: Mapped) -> bool:
        """Whether the host has a file before it opens anything. An unknown one has the C library."""
        group = self.global_scope.get(mapped)
        is_libc = mapped.file is self.platform.loader or mapped.file.soname == LIBC
        return is_libc or (group is not None and group.load is None)

    def is_opened(self, mapped: Mapped) -> bool:
        """Whether a file can only have come in through dlopen. A library that is audited alone may also be linked."""
        return not self.is_at_start(mapped) and (mapped.groups[0].load is not None or self._main_is_module)

    @cached_property
    def _main_is_module(self) -> bool:
        """Whether the main file is a Python extension module, which the interpreter always opens."""
        return self.main.file.is_python_module(self.main.opened_as)

    def _knows_main_file(self) -> bool:
        platform, file = self.platform, self.main.file
        if file.is_program or platform.is_musl:
            return file is platform.loader
        return file is platform.loader or platform.release.notes_inode_of_target

    def _start(self, hostless: bool) -> None:
        """glibc's ``dl_main`` and musl's ``__dls3``: map the preloads and the dependencies, and then bind them."""
        if refusal := refusal_of(self.platform, self.main.file, self.main.opened_as, is_main=True):
            self.map.refuse(self.main, refusal.reason)
        preloads = []
        for name in self.map.search.preloads() if self.main.file.dynamic.entries else ():
            if isinstance(found := self.map.request(name, self.main, "preload"), NotFound):
                self.map.fail(name, None, found, fatal=False)
            else:
                preloads.append(found)
        if hostless:
            self.objects.sort(key=lambda mapped: mapped is self.main)
        roots = [*preloads, self.main] if hostless else [self.main, *preloads]
        group = Group(root=self.main, members=self.map.walk(roots), load=None)
        shared = group.members if hostless or self.main.file.is_program else self.map.walk(preloads)
        self.global_scope = dict.fromkeys(shared, group)
        # Preloads are bound before the host opens its library, so only their lazy calls can reach that.
        self._bind(_relocation_order(shared, self.main, set(shared)), lazy=not self.platform.is_musl)
        self._join(group)
        self._bind(_relocation_order(group.members, self.main, set(group.members).difference(shared)), lazy=False)
        self._bind_waiting_calls(self._waiting)
        self._check(group.members, None)
        for member in filter(self.is_opened, group.members) if self._main_is_module else ():
            if reason := self.map.search.refusal_to_open(member.file):
                self.map.refuse(member, reason)
        self.map.is_running = True

    def dlopen(self, load: Load, caller: Mapped | None = None) -> Group | None:
        """Open a library, as glibc's ``dl_open_worker`` does.

        The result is None if the library is not found, or if the load is allowed to fail and does.
        """
        failures = self.map.failures
        earlier = len(failures)
        group = None
        if isinstance(root := self.map.request(load.path, caller or self.main, "dlopen"), NotFound):
            self.map.fail(load.path, caller, root)
        else:
            group = Group(root=root, members=self.map.walk([root]), load=load)
        failures[earlier:] = [replace(failure, load=load) for failure in failures[earlier:]]
        if group is None:
            return None
        new = {member for member in group.members if not member.groups}
        if not load.certain and any(failure.fatal for failure in failures[earlier:]):
            self.map.unload(new)
            return None
        if caller:
            caller.opens.append(group.root)
            group.root.needed_by = group.root.needed_by if group.root.groups else caller
        self._join(group)
        self._bind(_relocation_order(group.members, group.root, new), load.lazy)
        self._check(filter(new.__contains__, group.members), load)
        if load.mode == "global":
            for member in group.members:
                self.global_scope.setdefault(member, group)
        self._bind_waiting_calls(mapped for mapped in self._waiting if self._may_gain(mapped, group))
        return group

    def _check(self, new: Iterable[Mapped], load: Load | None) -> None:
        for mapped, reason in mismatches(self.map, new):
            self.map.refuse(mapped, reason, load)

    def scope(self, mapped: Mapped) -> list[Mapped]:
        """Where a file's lookups search now, in order: glibc's ``l_scope``."""
        groups = [group.members for group in mapped.groups]
        load = mapped.groups[0].load if groups else None
        if self.platform.is_musl:
            lists = [self.global_scope, *groups[:1]]
        elif load and load.mode == "deepbind":
            lists = [groups[0], self.global_scope, *groups[1:]]
        else:
            lists = [[mapped] if mapped.file.symbolic else [], self.global_scope, *groups]
        return list(dict.fromkeys(chain.from_iterable(lists)))

    def _files_in_scope(self, mapped: Mapped) -> Scope:
        return Scope(map(attrgetter("file"), self.scope(mapped)))

    def _join(self, group: Group) -> None:
        self.groups.append(group)
        for member in group.members:
            member.groups.append(group)
            self.by_file.setdefault(member.file, member)

    def _bind(self, new: Iterator[Mapped], lazy: bool) -> None:
        scopes: dict[Mapped | None, Scope] = {}
        for member in new:
            # New files share one scope, except those that put themselves first.
            if (owner := member if member.file.symbolic else None) not in scopes:
                scopes[owner] = self._files_in_scope(member)
            member.bindings = self.binder.bind(member.file, scopes[owner])
            self.relocated.append(member)
            self._share_unique_symbols(member)
            if self.platform.is_musl and (libc := self.platform.loader) in scopes[owner].positions:
                supplied = [reference for reference in member.bindings.unmet if musl_supplies(reference.symbol.name)]
                member.bindings = member.bindings.moved(dict.fromkeys(supplied, libc))
            member.lazy = lazy and not member.file.binds_now and not self.map.search.env.get("LD_BIND_NOW")
            if member.lazy and any(reference.use == "call" for reference in member.bindings.unmet):
                self._waiting.append(member)

    def _share_unique_symbols(self, mapped: Mapped) -> None:
        """glibc's ``do_lookup_unique``: the first unique definition that a lookup finds answers all later ones."""
        moves = {}
        for references, provider in mapped.bindings.unique:
            for reference in references:
                is_copy = reference.use == "copy"
                first = self._unique.setdefault(reference.symbol.name, mapped.file if is_copy else provider)
                if first is not provider and not is_copy and reference.symbol.visibility != STV_PROTECTED:
                    moves[reference] = first
        if moves:
            mapped.bindings = mapped.bindings.moved(moves)

    def _may_gain(self, mapped: Mapped, group: Group) -> bool:
        """Whether a new group is in a file's scope, and may hold something that the file lacks."""
        if mapped.groups[-1] is not group and not (group.load and group.load.mode == "global"):
            return False
        keys = {reference.symbol.key for reference in mapped.bindings.unmet}
        return not all(member.file.symbols.by_key.keys().isdisjoint(keys) for member in group.members)

    def _bind_waiting_calls(self, waiting: Iterable[Mapped]) -> None:
        """glibc's ``_dl_fixup`` binds a lazy call when it is made, so it can reach a library that was opened later."""
        for mapped in waiting:
            if not (calls := {reference for reference in mapped.bindings.unmet if reference.use == "call"}):
                continue
            now = self.binder.bind(mapped.file, self._files_in_scope(mapped))
            if moves := {call: file for file, references in now.providers.items() for call in calls & references}:
                mapped.bindings = mapped.bindings.moved(moves)


def _relocation_order(members: list[Mapped], root: Mapped, new: set[Mapped]) -> Iterator[Mapped]:
    """Dependencies before their users, as in glibc's ``_dl_sort_maps_dfs``, which starts from the last file."""
    pending = new - {root}
    for start in reversed(members):
        stack = [(start, iter(start.dependencies or ()))] if start in pending else []
        pending.discard(start)
        while stack:
            if dependency := next((dependency for dependency in stack[-1][1] if dependency in pending), None):
                pending.remove(dependency)
                stack.append((dependency, iter(dependency.dependencies or ())))
            else:
                yield stack.pop()[0]
    if root in new:
        yield root
