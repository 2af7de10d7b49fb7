"""Find the file for one name. The subclasses hold what glibc and musl each do."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.errors import TargetError
from auditor.loader.mapped import Mapped
from auditor.loader.platform import Platform
from auditor.loader.refusals import refusal_of
from auditor.loader.root import Candidate, Root
from auditor.loader.tunables import Tunables
from auditor.model import FoundVia

MAX_TRIED = 1_000_000
"""Paths in one process. Each need is tried in each folder, so a small file can ask for millions."""
_USUAL_LENGTH = 256
"""A longer path counts as several."""
_OF_SYSTEM = ("cache", "default")

Next = Literal["path", "list", "stop"]
PathList = tuple[FoundVia, Iterable[str]]


class Found(Struct, frozen=True):
    file: ElfFile
    path: str
    via: FoundVia
    tried: tuple[str, ...]


class NotFound(Struct, frozen=True):
    tried: tuple[str, ...]
    refused: str | None = None
    is_fatal: bool = False
    """Whether the loader fails only after it has taken the file, so that not even a preload is skipped."""


class Seen:
    """The files that a real process has loaded. Its searches ended on them, wherever one would end today."""

    def __init__(self, root: Root, paths: Iterable[str]) -> None:
        found = [Found(root.open(path).file, path, "path", ()) for path in paths]
        self._files = {each.file for each in found}
        self._by_name: dict[str | None, Found] = {each.file.soname: each for each in reversed(found)}
        self._by_name |= {name: each for each in reversed(found) for name in (each.path, os.path.basename(each.path))}

    def in_place_of(self, name: str, outcome: Found | NotFound) -> Found | NotFound:
        if not self._files or (isinstance(outcome, Found) and outcome.file in self._files):
            return outcome
        return self._by_name.get(name) or self._by_name.get(os.path.basename(name), outcome)


class Search(ABC):
    """The search of one process."""

    def __init__(
        self, platform: Platform, main: Mapped, env: Mapping[str, str], cwd: str, secure: bool, seen: Seen
    ) -> None:
        self._seen = seen
        self.platform = platform
        self.main = main
        self.env = env
        self.cwd = cwd
        self.secure = secure
        """Whether the program is set-uid or set-gid."""
        self.withheld: dict[str, str] = {}
        """By name, the files that a package's own search paths lead to on this machine, and will not on another."""
        self._tries = 0

    @cached_property
    def tunables(self) -> Tunables:
        return self.platform.tunables({} if self.secure else self.env)

    def find(self, name: str, requester: Mapped) -> Found | NotFound:
        """Where the search for ``name`` ends."""
        return self._seen.in_place_of(name, next(self.find_all(name, requester)))

    def find_all(self, name: str, requester: Mapped) -> Iterator[Found | NotFound]:
        """Where the search ends, and then where it would end if that file were not there."""
        tried: dict[str, None] = {}
        passed_over: tuple[str, str] | None = None
        for via, paths in self._path_list(name, requester) if "/" in name else self._lists(name, requester):
            for path in paths if via not in _OF_SYSTEM else self._from_system(name, requester, paths):
                self._count(path)
                try:
                    file = self._accept(self.platform.root.open(path))
                    refusal = refusal_of(self.platform, file, path) if file else None
                    if refusal and refusal.effect == "passed-over":
                        passed_over = passed_over or (path, refusal.reason)
                    elif refusal:
                        yield _refused(tried, path, refusal.reason, refusal.effect == "fatal")
                    elif file:
                        yield Found(file, path, via, tuple(tried))
                    tried[path] = None
                except ElfError as error:
                    yield _refused(tried, path, str(error))
                except OSError as error:
                    tried[path] = None
                    if (after := self._after(error, path)) == "stop":
                        yield NotFound(tuple(tried), error.strerror)
                    elif after == "list":
                        break
        yield _refused(tried, *passed_over) if passed_over else NotFound(tuple(tried))

    def _path_list(self, path: str, requester: Mapped) -> Iterator[PathList]:
        paths = [self.absolute(path)]
        yield "path", self._within_reach(requester, paths) if path in requester.file.needed else paths

    def _within_reach(self, owner: Mapped, paths: Iterable[str]) -> Iterable[str]:
        """Of the paths that a file names, those that its users will have. A package's users have no build tree."""
        return filter(self._is_on_every_machine, paths) if self.platform.root.will_be_elsewhere(owner.path) else paths

    def _is_on_every_machine(self, path: str) -> bool:
        if self.platform.root.package_of(path) or self.platform.is_below_default_folder(os.path.normpath(path)):
            return True
        self._withhold(path)
        return False

    def _from_system(self, name: str, requester: Mapped, paths: Iterable[str]) -> Iterable[str]:
        if self.platform.root.may_take_from_system(requester.path, name):
            return paths
        for path in paths:
            self._withhold(path)
        return ()

    def _withhold(self, path: str) -> None:
        self._count(path)
        if self.platform.root.exists(path):
            self.withheld.setdefault(os.path.basename(path), path)

    def _count(self, path: str) -> None:
        self._tries += 1 + len(path) // _USUAL_LENGTH
        if self._tries > MAX_TRIED:
            cause = f"the search for its libraries passes the limit of {MAX_TRIED:,} paths"
            raise TargetError(self.platform.root.display(self.main.path), cause)

    def absolute(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.cwd.rstrip('/')}/{path}"

    @abstractmethod
    def expand(self, name: str, requester: Mapped) -> str:
        """A needed name with its tokens replaced."""

    @abstractmethod
    def aliases(self, mapped: Mapped, name: str) -> list[str]:
        """The names that a file answers to without a search, once a request for ``name`` has led to it."""

    @abstractmethod
    def requester(self, via: FoundVia, caller: Mapped) -> Mapped:
        """Whose search paths serve a preload or a dlopen."""

    @abstractmethod
    def refusal_to_open(self, file: ElfFile) -> str | None:
        """Why a file that would do at start-up cannot come in through dlopen."""

    @abstractmethod
    def means_loader(self, name: str) -> bool:
        """Whether a name stands for the loader itself."""

    @abstractmethod
    def preloads(self) -> list[str]:
        """The names to load before the program's needs."""

    @abstractmethod
    def _lists(self, name: str, requester: Mapped) -> Iterator[PathList]:
        """The paths to try for a name without a slash, in the lists that they come from."""

    @abstractmethod
    def _accept(self, candidate: Candidate) -> ElfFile | None:
        """The file, or None if it is for another loader. Raises `ElfError` if the loader stops at its header."""

    @abstractmethod
    def _after(self, error: OSError, path: str) -> Next:
        """What the loader goes on to when a path cannot be opened."""


def _refused(tried: Iterable[str], path: str, reason: str, is_fatal: bool = False) -> NotFound:
    return NotFound((*(other for other in tried if other != path), path), reason, is_fatal)
