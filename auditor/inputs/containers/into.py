"""An environment as it would be with some packages installed in it, for ``--into``. Nothing is written."""

import errno
import os
import stat
from collections.abc import Hashable
from contextlib import suppress
from functools import cache

from auditor.errors import UsageError
from auditor.inputs.containers.packages import Package, names_by_folder
from auditor.loader.root import MAX_READ, Candidate, Entry, Layer, Root, Status
from auditor.loader.sysroot import follow_links
from auditor.text.printable import decoded


class InEnvironment(Layer):
    """Each package takes the place of the environment's own build of that project. No requirement is added."""

    def __init__(self, base: Root, packages: list[Package], environment: str) -> None:
        super().__init__(base)
        _check_projects_differ(packages)
        self._real_folder = cache(self._find_real_folder)
        self._looks: dict[str, tuple[int, str]] = {}
        self._removed = {self._entry(path) for package in packages for path in package.move_into(environment, base)}
        self._files = {
            self._entry(f"{package.prefix}/{place}"): (package, member)
            for package in packages
            for place, member in package.installed.items()
        }
        self._links = {
            self._entry(f"{package.prefix}/{place}"): text
            for package in packages
            for place, text in package.links.items()
        }
        self._added = names_by_folder((*self._files, *self._links))

    def is_beside(self, first: str, second: str) -> bool:
        return True

    def package_of(self, path: str) -> str:
        return decoded(self._files[path][0].name) if path in self._files else ""

    def display(self, path: str) -> str:
        package, member = self._files.get(path, (None, ""))
        return decoded(f"{package.name}!{member}") if package else self._base.display(path)

    def look(self, path: str) -> tuple[int, str]:
        if path in self._files:
            return stat.S_IFREG, ""
        if path in self._links:
            return stat.S_IFLNK, self._links[path]
        if path in self._added:
            return stat.S_IFDIR, ""
        if path in self._removed:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        if path not in self._looks:
            self._looks[path] = self._base.look(path)
        return self._looks[path]

    def is_file(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def status(self, path: str) -> Status:
        package, member = self._files.get(real := follow_links(path, self.look), (None, ""))
        return Status(stat.S_IFREG, package.size_of(member)) if package else self._base.status(real)

    def start_of(self, path: str, size: int) -> bytes:
        """Of a package's files, only the binaries are read."""
        package, member = self._files.get(real := self.real(path), (None, ""))
        return package.images.get(member, b"")[:size] if package else self._base.start_of(real, size)

    def names(self, folder: str) -> list[str]:
        real, names = self.real(folder).rstrip("/"), set()
        with suppress(OSError):
            names = {name for name in self._base.names(real or "/") if f"{real}/{name}" not in self._removed}
        return sorted(names | self._added.get(real, set()))

    def entries(self, folder: str) -> list[Entry]:
        return self._entries_named(folder, self.names(folder))

    def read(self, path: str) -> bytes | None:
        if not self.is_file(path):
            return None
        package, member = self._files.get(real := self.real(path), (None, ""))
        return package.read(member, MAX_READ) if package else self._base.read(real)

    def _resolve(self, path: str) -> str:
        try:
            return follow_links(path, self.look)
        except OSError:
            return self._base.real(path)

    def _mode(self, path: str) -> int:
        """0 if the path leads nowhere."""
        try:
            return self.look(follow_links(path, self.look))[0]
        except (OSError, ValueError):
            return 0

    def _is_folder(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(path))

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        package, member = self._files.get(real := follow_links(path, self.look), (None, ""))
        if not package:
            return (candidate := self._base.open(real)), candidate
        if member not in package.images:
            raise FileNotFoundError(errno.ENOENT, path)
        return real, Candidate(package.images[member], stat.S_IFREG)

    def _entry(self, path: str) -> str:
        """The path with its folder resolved, as it is when an installer writes or removes the file."""
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)

    def _find_real_folder(self, folder: str) -> str:
        if self._base.is_folder(folder):
            return self._base.real(folder)
        return self._entry(folder)


def _check_projects_differ(packages: list[Package]) -> None:
    first: dict[str, Package] = {}
    for package in packages:
        if (other := first.setdefault(package.project, package)) is not package:
            raise UsageError(f"{other.name} and {package.name} are builds of one project; --into takes one at a time")
