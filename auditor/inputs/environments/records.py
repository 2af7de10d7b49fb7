"""What the package managers of an environment say that they have installed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec import Struct

from auditor.engine.owners.pip import OTHER_MANAGERS, normal_name, recorded_path, requirement_lines
from auditor.inputs.containers.base import is_named_as_library, is_named_as_source_or_data
from auditor.inputs.python.files import Files
from auditor.text.printable import as_file_name, decoded

_SITES = ("lib*/python*/site-packages", "usr/lib*/python*/*-packages", "usr/local/lib*/python*/*-packages")
_DPKG = "var/lib/dpkg"
_DPKG_FIELD = re.compile(r"^([\w-]+): (.*)", re.MULTILINE)
_NAME = re.compile(r"[\w.+-]+")


class InstalledPackage(Struct, frozen=True, eq=False):
    name: str
    requires: list[list[str]]
    """For each requirement, the names that would meet it."""
    is_solved: bool
    """Whether its manager insists on every requirement. With pip, users leave some out, or swap in others."""


class _CondaRecord(Struct):
    name: str
    depends: list[str] = []
    files: list[str] = []


class PackageRecords:
    """The packages of the environment at ``top``. A damaged record lists nothing."""

    def __init__(self, files: Files, top: str) -> None:
        self._files = files
        self._top = top.rstrip("/")
        self._providers: dict[str, InstalledPackage] = {}
        """By each name that a requirement can give."""
        self._listed: dict[str, list[tuple[str, InstalledPackage]]] = defaultdict(list)
        """For each file name, the folders in which packages have put one. Source and data files are left out."""
        self._read_conda()
        self._read_dpkg()
        self._read_pip()

    def owner(self, path: str) -> InstalledPackage | None:
        folder, name = os.path.split(path)
        real = self._real(folder)
        return next((package for each, package in self._listed.get(name, ()) if self._real(each) == real), None)

    def lists(self, name: str) -> bool:
        """Whether some package has installed a file of this name."""
        return name in self._listed

    def is_gone(self, name: str) -> bool:
        """Whether such a file is no longer there."""
        return any(not self._files.is_file(f"{folder}/{name}") for folder, _ in self._listed.get(name, ()))

    def required_by(self, package: InstalledPackage) -> set[InstalledPackage]:
        """The installed packages that meet its requirements."""
        return {self._providers[name] for choices in package.requires for name in choices if name in self._providers}

    def should_have(self, name: str, package: InstalledPackage) -> bool:
        """Whether a library that a package lacks should be there, so that it is no optional extra.

        It should if it was installed and is gone, if a requirement has another version of it, or if a requirement is
        not installed.
        """
        if self.is_gone(name):
            return True
        stem = _stem(name)
        if name not in self._listed and not self.required_by(package).isdisjoint(self._holders_by_stem.get(stem, ())):
            return True
        unmet = (each for choices in package.requires if self._providers.keys().isdisjoint(choices) for each in choices)
        return any(package.is_solved or stem.removeprefix("lib").lower() in each for each in unmet)

    def gone_libraries(self, starts: tuple[str, ...]) -> Iterator[tuple[str, InstalledPackage]]:
        """The libraries that a package lists and that are not there, if their real paths have one of some starts."""
        for name in filter(is_named_as_library, self._listed):
            for folder, package in self._listed[name]:
                path = f"{self._real(folder)}/{name}"
                if path.startswith(starts) and not any(name in names for names in self._files.listing(folder)):
                    yield path, package

    @cached_property
    def _holders_by_stem(self) -> dict[str, set[InstalledPackage]]:
        holders: dict[str, set[InstalledPackage]] = defaultdict(set)
        for name in filter(is_named_as_library, self._listed):
            holders[_stem(name)].update(package for _, package in self._listed[name])
        return holders

    def _real(self, folder: str) -> str:
        try:
            return self._files.root.real(folder)
        except (OSError, ValueError):
            return folder

    def _add(self, package: InstalledPackage, names: Iterable[str], start: str, paths: Iterable[str]) -> None:
        for name in names:
            self._providers.setdefault(normal_name(name), package)
        for path in paths:
            if not is_named_as_source_or_data(path):
                folder, _, name = f"{start}/{path}".rpartition("/")
                self._listed[name].append((folder, package))

    def _read_conda(self) -> None:
        for path in self._files.glob(self._top, "conda-meta/*.json"):
            with suppress(ValueError, RecursionError):
                record = msgspec.json.decode(self._files.root.read(path) or b"", type=_CondaRecord)
                # A name such as __glibc describes the machine.
                requires = [_names(each)[:1] for each in record.depends if not each.startswith("__")]
                paths = (path if path.isascii() else as_file_name(path) for path in record.files)
                self._add(InstalledPackage(record.name, requires, is_solved=True), [record.name], self._top, paths)

    def _read_dpkg(self) -> None:
        folder, text = f"{self._top}/{_DPKG}", self._files.text
        for paragraph in text(f"{folder}/status").split("\n\n"):
            fields = defaultdict(str, _DPKG_FIELD.findall(paragraph))
            if (name := fields["Package"]) and not fields["Status"].endswith(("config-files", "not-installed")):
                wanted = filter(str.strip, f"{fields['Pre-Depends']},{fields['Depends']}".split(","))
                requires = [[name for choice in each.split("|") for name in _names(choice)[:1]] for each in wanted]
                provides = [name, *(name for each in fields["Provides"].split(",") for name in _names(each)[:1])]
                start = f"{folder}/info/{name}"
                listed = text(f"{start}:{fields['Architecture']}.list") or text(f"{start}.list")
                paths = (path[1:] for path in listed.splitlines())
                self._add(InstalledPackage(decoded(name), requires, is_solved=True), provides, self._top, paths)

    def _read_pip(self) -> None:
        files = self._files
        sites = dict.fromkeys(self._real(site) for pattern in _SITES for site in files.glob(self._top, pattern))
        for folder in (folder for site in sites for folder in files.glob(site, "*.*-info")):
            site, record = os.path.split(folder)
            name = record.rpartition(".")[0].partition("-")[0]
            required = requirement_lines(files.text(f"{folder}/METADATA"))
            requires = [[normal_name(project)] for line, project in required if ";" not in line]
            # Another manager that ships a RECORD may have moved the files that it lists.
            is_of_others = (files.root.read(f"{folder}/INSTALLER") or b"").strip() in OTHER_MANAGERS
            lines = () if is_of_others else files.text(f"{folder}/RECORD").splitlines()
            paths = (recorded_path(line) if line.startswith('"') else line.partition(",")[0] for line in lines)
            self._add(InstalledPackage(decoded(name), requires, is_solved=False), [name], site, paths)


def _names(requirement: str) -> list[str]:
    return list(map(normal_name, _NAME.findall(requirement)))


def _stem(name: str) -> str:
    return name.partition(".so")[0]
