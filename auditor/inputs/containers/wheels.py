"""A Python wheel: what its file name says, and where an installer puts its files."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from auditor.engine.owners.pip import normal_name, recorded_path, required_projects
from auditor.errors import TargetError
from auditor.inputs.containers.packages import Package
from auditor.inputs.containers.systems import System, processor_in_tag
from auditor.inputs.containers.zips import ZipPackage
from auditor.loader.root import MAX_READ, Root
from auditor.model import Owner

_SITE_PACKAGES = "lib/python3/site-packages/"
_DATA = re.compile(r"[^/]+\.data/(\w+)/")
_SCHEME = {"scripts": "bin/", "data": "", "headers": "include/"}
"""Where the folders in ``NAME.data`` go, apart from those for site-packages."""
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_CPYTHON = re.compile(r"cp(\d)(\d+)")
_LIBCS = {"manylinux": "glibc", "musllinux": "musl", "linux": None, "any": None}
"""By the start of the platform tag."""


class _FileName(NamedTuple):
    distribution: str
    version: str
    python: str
    abi: str
    platform: str


class Wheel(ZipPackage):
    kind = "wheel"
    top = _SITE_PACKAGES

    @cached_property
    def _file_name(self) -> _FileName:
        distribution, *rest = os.path.basename(self.name)[: -len(".whl")].split("-")
        python, abi, platform = rest[-3:] if len(rest) > 3 else ("py3", "none", "any")
        return _FileName(distribution, rest[0] if rest else "", python, abi, platform)

    @cached_property
    def project(self) -> str:
        return normal_name(self._file_name.distribution)

    @property
    def version(self) -> str:
        return self._file_name.version

    @cached_property
    def system(self) -> System:
        tag = self._file_name.platform
        return System(
            processor_in_tag(tag), next((_LIBCS[start] for start in _LIBCS if tag.startswith(start)), "other")
        )

    @property
    def owner(self) -> Owner:
        return Owner(path=self.name, manager="pip", package=self._file_name.distribution, version=self.version or None)

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        metadata = next(filter(_METADATA.fullmatch, self.installed.values()), None)
        return required_projects(os.fsdecode(self.read(metadata, MAX_READ))) if metadata else ()

    @classmethod
    def may_hold_binaries(cls, name: str) -> bool:
        return "linux" in name.rpartition("-")[2]

    def place_of(self, member: str) -> str:
        if data := _DATA.match(member):
            return os.path.normpath(_SCHEME.get(data[1], self.top) + member[data.end() :])
        return super().place_of(member)

    def can_be_installed_with(self, other: Package) -> bool:
        if not isinstance(other, Wheel):
            return False
        abis = {self._file_name.abi, other._file_name.abi} - {"none"}
        return len([abi for abi in abis if not abi.startswith("abi3")]) < 2 and self.system.agrees_with(other.system)

    def move_into(self, environment: str, root: Root) -> Iterator[str]:
        from auditor.inputs.python.files import Files
        from auditor.inputs.python.interpreter import find_interpreter
        from auditor.inputs.python.searchpath import search_path

        files = Files(root)
        python = find_interpreter(files, environment, root.variables)
        if not self._suits(python.version, is_free_threaded=python.stdlib.endswith("t")):
            tags, has = f"{self._file_name.python}-{self._file_name.abi}", os.path.basename(python.stdlib)
            raise TargetError(self.path, f"it is built for {tags}, so it cannot go into {environment}, which has {has}")
        self.prefix = root.real(python.prefix).rstrip("/")
        own = (each for each in search_path(files, python, {}).folders if each.startswith(f"{self.prefix}/"))
        usual = f"{self.prefix}/lib/{os.path.basename(python.stdlib)}/site-packages"
        site = next((each for each in own if each.endswith("-packages")), usual)
        self.top = f"{site.removeprefix(self.prefix)[1:]}/"
        records = files.glob(site, "*.dist-info")
        return (
            os.path.normpath(f"{site}/{recorded_path(line)}")
            for folder in records
            if normal_name(os.path.basename(folder).partition("-")[0]) == self.project
            for line in files.text(f"{folder}/RECORD").splitlines()
        )

    def _suits(self, version: tuple[int, int], is_free_threaded: bool) -> bool:
        """Whether pip would take it for that CPython. A wheel for the stable ABI suits later versions too."""
        python, abi = self._file_name.python, self._file_name.abi
        built_for = [(int(major), int(minor)) for major, minor in _CPYTHON.findall(python)]
        if abi == "none":
            return not built_for or version in built_for
        if abi.startswith("abi3"):
            return min(built_for, default=version) <= version and ("abi3t" in abi or not is_free_threaded)
        return version in built_for and abi.endswith("t") == is_free_threaded
