"""Packages as they would lie once installed, without installing them."""

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cache, partial

from auditor.catalog.loading import Catalog
from auditor.engine.engine import Engine
from auditor.inputs.containers.into import InEnvironment
from auditor.inputs.containers.packages import UNPACKED, Package, names_by_folder
from auditor.inputs.containers.requirements import Requirements
from auditor.loader.root import MAX_READ, Candidate, Entry, Layer, Root
from auditor.loader.sysroot import follow_links
from auditor.model.scenario import Environment
from auditor.text.printable import decoded

_NOWHERE = ".."


def install(engine: Engine, packages: list[Package]) -> "Installation | InEnvironment":
    """The file system with the packages in the environment of ``--into``, or else by themselves."""
    root, environment = engine.machine.root, engine.options.into
    return InEnvironment(root, packages, environment) if environment else Installation(root, packages, engine.catalog)


class Installation(Layer):
    """Adds the packages to another root, each under a prefix of its own.

    Beside each package lies one build of every other project, so that a path into a sibling package resolves. Another
    build of its own project does not, since no user has both.
    """

    def __init__(self, base: Root, packages: list[Package], catalog: Catalog) -> None:
        super().__init__(base)
        self._by_prefix = {package.prefix: package for package in packages}
        self._by_name = {package.name: package for package in packages}
        self._builds: dict[str, list[Package]] = defaultdict(list)
        self._files: dict[str, list[Package]] = defaultdict(list)
        self._listings: dict[str, dict[Package, set[str]]] = defaultdict(dict)
        for package in packages:
            self._builds[package.project].append(package)
            for place in (*package.installed, *package.links):
                self._files[place].append(package)
            for place, listing in names_by_folder((*package.installed, *package.links)).items():
                self._listings[place][package] = listing
        self._build_beside = cache(self._choose_build)
        self._place = cache(self._follow)
        self._requirements = {
            each: Requirements(each, partial(self._build_beside, each), self, catalog) for each in packages
        }
        for package in (each for each in packages if self._requirements[each].are_linked):
            # What it builds on may load its files in ways that cannot be seen, so it is judged as an installed one is.
            package.environment = Environment(kind=package.kind, name=decoded(package.name), path=package.prefix)

    def is_beside(self, first: str, second: str) -> bool:
        """Whether the second of two packages, given by name, is installed beside the first."""
        package, other = self._by_name.get(first), self._by_name.get(second)
        return package is not None and other is not None and self._build_beside(package, other.project) is other

    def package_of(self, path: str) -> str:
        return decoded(package.name) if (package := self._package_at(path)) else ""

    def will_be_elsewhere(self, path: str) -> bool:
        return self._package_at(path) is not None

    def left_to_requirements(self, path: str) -> Mapping[str, tuple[str, ...]]:
        return self._requirements[package].left if (package := self._package_at(path)) else {}

    def may_take_from_system(self, path: str, name: str) -> bool:
        package = self._package_at(path)
        return not (package and package.shares_library_folder and name in self._requirements[package].left)

    def display(self, path: str) -> str:
        if not path.startswith(UNPACKED):
            return self._base.display(path)
        number, _, place = path.removeprefix(UNPACKED).partition("/")
        if not (package := self._by_prefix.get(UNPACKED + number)):
            return decoded(place or number)
        member = package.installed.get(place) or os.path.relpath(f"/{place}", f"/{package.top}")
        return decoded(f"{package.name}!{member}")

    def is_file(self, path: str) -> bool:
        return self._file_at(path) is not None if path.startswith(UNPACKED) else self._base.is_file(path)

    def entries(self, folder: str) -> list[Entry]:
        is_unpacked = folder.startswith(UNPACKED)
        return self._entries_named(folder, self.names(folder)) if is_unpacked else self._base.entries(folder)

    def names(self, folder: str) -> list[str]:
        if not folder.startswith(UNPACKED):
            return self._base.names(folder)
        listings = self._listings.get(self._place(folder), {})
        return sorted({name for package in self._seen_from(folder, listings) for name in listings[package]})

    def look(self, path: str) -> tuple[int, str]:
        return self._look_in(_prefix(path), path) if path.startswith(UNPACKED) else self._base.look(path)

    def read(self, path: str) -> bytes | None:
        if path.startswith(UNPACKED) and (found := self._file_at(path)):
            return found[0].read(found[1], MAX_READ)
        return self._base.read(path)

    def _resolve(self, path: str) -> str:
        if not path.startswith(UNPACKED):
            return self._base.real(path)
        return f"{found[0].prefix if (found := self._file_at(path)) else _prefix(path)}/{self._place(path)}"

    def _is_folder(self, path: str) -> bool:
        return self._has_folder(path, self._place(path)) if path.startswith(UNPACKED) else self._base.is_folder(path)

    def _open(self, path: str) -> tuple[Hashable, Candidate]:
        if not path.startswith(UNPACKED):
            return (candidate := self._base.open(path)), candidate
        if not (found := self._file_at(path)) or not (image := found[0].images.get(found[1])):
            raise FileNotFoundError(errno.ENOENT, path)
        return found, Candidate(image, stat.S_IFREG)

    def _package_at(self, path: str) -> Package | None:
        return self._by_prefix.get(_prefix(path)) if path.startswith(UNPACKED) else None

    def _choose_build(self, package: Package, project: str) -> Package | None:
        """Of a project's builds that fit a package, one of the same version, or else the last."""
        if project == package.project:
            return package
        fitting = [build for build in reversed(self._builds[project]) if package.can_be_installed_with(build)]
        return max(fitting, key=lambda build: build.version == package.version, default=None)

    def _seen_from(self, path: str, packages: Iterable[Package]) -> Iterator[Package]:
        """Those of ``packages`` that are installed in the prefix of ``path``."""
        owner = self._by_prefix.get(_prefix(path))
        return (package for package in packages if owner and self._build_beside(owner, package.project) is package)

    def _holder(self, path: str, place: str) -> Package | None:
        """The package that has a file or link at a place in the prefix of ``path``. The prefix's own package wins."""
        own = self._by_prefix.get(_prefix(path))
        if own and (place in own.installed or place in own.links):
            return own
        return next(self._seen_from(path, self._files.get(place, ())), None)

    def _file_at(self, path: str) -> tuple[Package, str] | None:
        """The package that holds a file, and the file's name in it."""
        package = self._holder(path, place := self._place(path))
        return (package, package.installed[place]) if package else None

    def _has_folder(self, path: str, place: str) -> bool:
        holders = self._listings.get(place, {})
        return self._by_prefix.get(_prefix(path)) in holders or any(self._seen_from(path, holders))

    def _follow(self, path: str) -> str:
        """Where under the prefix a path leads."""
        prefix = _prefix(path)
        try:
            return follow_links(path, partial(self._look_in, prefix)).removeprefix(prefix).lstrip("/")
        except OSError:
            return _NOWHERE

    def _look_in(self, prefix: str, path: str) -> tuple[int, str]:
        """As `Root.look`, but nothing exists outside the prefix, and a name that no package has passes for a file."""
        if f"{prefix}/".startswith(f"{path}/"):
            return stat.S_IFDIR, ""
        if not path.startswith(f"{prefix}/"):
            raise FileNotFoundError(errno.ENOENT, path)
        if self._has_folder(path, place := path[len(prefix) + 1 :]):
            return stat.S_IFDIR, ""
        link = package.links.get(place) if (package := self._holder(path, place)) else None
        return (stat.S_IFLNK, link) if link else (stat.S_IFREG, "")


def _prefix(path: str) -> str:
    return UNPACKED + path.removeprefix(UNPACKED).partition("/")[0]
