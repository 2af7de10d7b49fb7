"""A conda package: a tar file of a prefix, with its description under ``info/``."""

import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from io import BytesIO
from typing import IO
from zipfile import BadZipFile, ZipFile

import msgspec

from auditor.elf.image import Image
from auditor.errors import TargetError
from auditor.inputs.containers.compression import inflated_start
from auditor.inputs.containers.packages import MAX_INFLATED, ArchivedFile, Package
from auditor.inputs.containers.scratch import Scratch
from auditor.inputs.containers.systems import System, processor_in_tag
from auditor.inputs.containers.tars import Limits, Tar, TarMember
from auditor.inputs.containers.zips import check_compression
from auditor.loader.root import MAX_READ, Root
from auditor.model import Owner
from auditor.storage.reading import check_size
from auditor.text.printable import as_file_name, decoded

_INDEX = "info/index.json"
_FOR_CONDA = ("info/", "etc/conda/test-files/")
"""Its description, and the tests that its recipe runs. Users load nothing from there."""
_ENDING = re.compile(r"\.(?:conda|tar\.bz2)$", re.IGNORECASE)
_FILE_NAME = re.compile(r".+-\d[^-/]*-[^-/]+")
"""The name, the version and the build."""
_PROJECT = re.compile(r"(?:\S*::)?([\w.-]+)")
_SITE_PACKAGES = re.compile(r"lib/(python\d\.\d+t?)/site-packages/")


class _Index(msgspec.Struct):
    name: str
    version: str = ""
    subdir: str | None = None
    depends: list[str] = []


class _Installed(msgspec.Struct):
    files: list[str] = []


class CondaPackage(Package):
    """A ``.conda`` file, which is a zip file of two tar files."""

    kind = "conda package"
    shares_library_folder = True
    read_errors = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)

    def list_files(self) -> Iterator[ArchivedFile]:
        members = _by_name(self._tar_members(Limits(os.path.getsize(self.path), MAX_INFLATED)))
        if not (index := members.get(_INDEX)):
            raise ValueError(f"it has no {_INDEX}")
        check_size(f"{self.path}!{_INDEX}", index.size, MAX_READ)
        self._index = msgspec.json.decode(index.read(index.size, 0), type=_Index)
        for name, member in members.items():
            file = members.get(os.path.normpath(member.link)) if member.is_hard_link else member
            if not file or file.is_hard_link:
                raise ValueError(f"{name} is a hard link to {member.link}, which is not a file in it")
            if not name.startswith(_FOR_CONDA) and (stat.S_ISREG(file.mode) or stat.S_ISLNK(file.mode)):
                content = Image(f"{self.path}!{name}", file.read, file.size)
                yield ArchivedFile(name, file.size, file.mode, content.open, file.link or None, content)
        yield self._record([name for name in members if not name.startswith(_FOR_CONDA)])

    def _record(self, files: list[str]) -> ArchivedFile:
        """What conda would write about it, by which the files of an environment are told apart."""
        text = msgspec.json.encode({**msgspec.structs.asdict(self._index), "files": list(map(decoded, files))})
        return ArchivedFile(f"conda-meta/{self.project}-{self.version}-0.json", len(text), 0, partial(BytesIO, text))

    def _tar_members(self, limits: Limits) -> Iterator[TarMember]:
        with ZipFile(self.path) as archive:
            parts = [info for info in archive.infolist() if re.fullmatch(r"(?:info|pkg)-.*\.tar\.zst", info.filename)]
        if not any(info.filename.startswith("pkg-") for info in parts):
            raise ValueError("it has no pkg-*.tar.zst")
        for info in parts:
            check_compression(self, info)
            yield from Tar(self.path, partial(self._open_part, info.filename), self.scratch, limits, None).members()

    def _open_part(self, name: str) -> IO[bytes]:
        return self.scratch.open(ZipFile, self.path).open(name)

    @property
    def project(self) -> str:
        return self._index.name

    @property
    def version(self) -> str:
        return self._index.version

    @cached_property
    def system(self) -> System:
        system, _, processor = (self._index.subdir or "noarch").partition("-")
        if system != "linux":
            return System(None, None if system == "noarch" else "other")
        return System("x86_64" if processor == "64" else processor_in_tag(f"_{processor}"), "glibc")

    @property
    def owner(self) -> Owner:
        return Owner(path=self.name, manager="conda", package=self.project, version=self.version or None)

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        """A name that starts with two underscores describes the machine, and is no package."""
        names = (found[1] for found in map(_PROJECT.match, self._index.depends) if found)
        return tuple(dict.fromkeys(name for name in names if not name.startswith("__")))

    @classmethod
    def is_to_be_audited(cls, path: str, root: Root, is_in_folder: bool) -> bool:
        """In conda's cache, each package lies beside its unpacked copy, which is audited as a folder."""
        return not (is_in_folder and root.is_file(f"{_ENDING.sub('', path)}/{_INDEX}"))

    @classmethod
    def may_hold_binaries(cls, name: str) -> bool:
        return False  # Inside another package, it is data for tests. Nothing installs it from there.

    def can_be_installed_with(self, other: Package) -> bool:
        if not isinstance(other, CondaPackage):
            return False
        return len({self._python, other._python} - {""}) < 2 and self.system.agrees_with(other.system)

    def move_into(self, environment: str, root: Root) -> Iterator[str]:
        self.prefix = _prefix_of(environment, root)
        has = [name for name in root.listing(f"{self.prefix}/lib").folders if self._is_standard_library(name, root)]
        if self._python and has and self._python not in has and not self._brings_python:
            cause = f"it is built for {self._python}, so it cannot go into {environment}, which has {max(has, key=len)}"
            raise TargetError(self.path, cause)
        records = (name for name in root.names(f"{self.prefix}/conda-meta") if name.rsplit("-", 2)[0] == self.project)
        return (path for name in records for path in self._recorded_in(f"{self.prefix}/conda-meta/{name}", root))

    @cached_property
    def _python(self) -> str:
        """The Python that its modules are for, such as ``python3.11``, if it has any."""
        return next((found[1] for found in map(_SITE_PACKAGES.match, self.installed) if found), "")

    @property
    def _brings_python(self) -> bool:
        return f"lib/{self._python}/os.py" in self.installed

    def _is_standard_library(self, name: str, root: Root) -> bool:
        return name.startswith("python") and root.is_file(f"{self.prefix}/lib/{name}/os.py")

    def _recorded_in(self, record: str, root: Root) -> list[str]:
        try:
            files = msgspec.json.decode(root.read(record) or b"", type=_Installed).files
        except (ValueError, RecursionError) as error:
            raise TargetError(root.display(record), f"not a readable record of a conda package: {error}") from None
        return [record, *(os.path.normpath(f"{self.prefix}/{as_file_name(file)}") for file in files)]


class OldCondaPackage(CondaPackage):
    """A ``.tar.bz2`` file."""

    def _tar_members(self, limits: Limits) -> Iterator[TarMember]:
        return iter(Tar(self.path, Image.of_file(self.path).open, self.scratch, limits, None).members())

    @classmethod
    def is_to_be_audited(cls, path: str, root: Root, is_in_folder: bool) -> bool:
        """Most files with this ending hold source code. One that cannot be read is known by its name."""
        if not super().is_to_be_audited(path, root, is_in_folder):
            return False
        is_named_so = _FILE_NAME.fullmatch(os.path.basename(path)) is not None
        with suppress(OSError, TargetError):
            if root.is_file(path):
                content = root.open(path).image
                # conda's own tools put the description first.
                if inflated_start(content.open()).removeprefix(b"./").startswith(b"info/"):
                    return True
                tar = Tar(path, content.open, Scratch(), Limits(len(content), MAX_INFLATED), None)
                return is_named_so and _INDEX in _by_name(iter(tar.members()))
        return is_named_so


def _by_name(members: Iterator[TarMember]) -> dict[str, TarMember]:
    return {member.name.removeprefix("./"): member for member in members}


def _prefix_of(environment: str, root: Root) -> str:
    """From the environment's folder, or a program in its ``bin``."""
    with suppress(ValueError):
        path = root.enter(environment)
        folder = os.path.dirname(os.path.dirname(path)) if root.is_file(path) else path
        if root.is_folder(f"{folder}/conda-meta"):
            return root.real(folder).rstrip("/")
    raise TargetError(environment, "not a conda environment: it has no conda-meta folder")
