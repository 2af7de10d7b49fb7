"""Start simulated processes in one root. They share every parsed file and all binding work."""

import stat
from collections.abc import Iterable, Mapping
from functools import cache

from auditor.elf.file import ElfFile
from auditor.elf.image import ElfError
from auditor.errors import TargetError
from auditor.loader.binding import Binder
from auditor.loader.glibc import GlibcSearch
from auditor.loader.mapped import Mapped
from auditor.loader.musl import MuslSearch
from auditor.loader.platform import LIBC, NoLoader, Platform, Platforms
from auditor.loader.process import SimulatedProcess
from auditor.loader.root import Root
from auditor.loader.search import Found, Search, Seen
from auditor.model import FoundVia

SHELL = "/bin/sh"
"""A program that every root has, which tells its native loader."""


class Machine:
    def __init__(self, root: Root, seen: Iterable[str] = ()) -> None:
        """``seen`` has the paths of the files that a real process is known to have loaded."""
        self.root = root
        self._seen = Seen(root, seen)
        self._platforms = Platforms(root)
        self._binders = cache(Binder)

    def on(self, root: Root) -> "Machine":
        """A machine with other files, which shares the binding work for those that are the same."""
        machine = Machine(root)
        machine._binders = self._binders
        return machine

    def read(self, path: str) -> ElfFile:
        """A file that the user named, so any fault in it ends the audit."""
        try:
            return self.root.open(path).file
        except OSError as error:
            raise TargetError(self.root.display(path), error.strerror or "unreadable") from None
        except ElfError as error:
            raise TargetError(self.root.display(path), str(error)) from None

    def require_program(self, path: str, given: str, option: str) -> None:
        """Raise `TargetError` if the file that the user gave for ``option`` is a library."""
        if not self.read(path).is_program:
            raise TargetError(given, f"a library, but {option} takes a program")

    def platform_of(self, path: str) -> Platform:
        try:
            return self._platforms.of(self.read(path), path)
        except NoLoader as error:
            cause = f"{error}; pass --sysroot with the root of a system that it runs on"
            raise TargetError(self.root.display(path), cause) from None

    def start(self, path: str, env: Mapping[str, str], cwd: str, via: FoundVia = "target") -> SimulatedProcess:
        """Run a program, or resolve a library as ldd does."""
        file, platform, real = self.read(path), self.platform_of(path), self.root.real(path)
        # The kernel resolves links in a program's path.
        as_given = not file.is_program and (platform.is_musl or not platform.release.resolves_links_of_target)
        main = Mapped(file=file, path=real, opened_as=path if as_given else real, name=path, found_via=via)
        secure = file.is_program and bool(self.root.open(path).mode & (stat.S_ISUID | stat.S_ISGID))
        platform = platform if secure else platform.under(env)
        return SimulatedProcess(self._search(platform, main, env, cwd, secure), self._binder(platform, env))

    def start_unknown_host(self, platform: Platform, env: Mapping[str, str], cwd: str) -> SimulatedProcess:
        """A program of which nothing is known, but that it uses the C library, which stands in for it."""
        platform = platform.under(env)
        main = Mapped(file=platform.loader, path=platform.path, opened_as=platform.path, name="", found_via="host")
        search = self._search(platform, main, env, cwd, secure=False)
        if not platform.is_musl and isinstance(libc := search.find(LIBC, main), Found):
            main.file, main.opened_as, main.name = libc.file, libc.path, LIBC
        main.path = self.root.real(main.opened_as)
        return SimulatedProcess(search, self._binder(platform, env), hostless=True)

    def _binder(self, platform: Platform, env: Mapping[str, str]) -> Binder:
        if platform.is_musl:
            return self._binders(is_musl=True)
        return self._binders(
            dynamic_weak="LD_DYNAMIC_WEAK" in env, copies_replace_protected=platform.release.copies_replace_protected
        )

    def _search(self, platform: Platform, main: Mapped, env: Mapping[str, str], cwd: str, secure: bool) -> Search:
        return (MuslSearch if platform.is_musl else GlibcSearch)(platform, main, env, cwd, secure, self._seen)
