"""What package managers' records say about the packages of a finding: who installed them, and what they require."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct, json

from auditor.cures.case import Case
from auditor.engine.owners.pip import normal_name, requirement_lines, sites
from auditor.engine.owners.records import folders_above
from auditor.model import Owner
from auditor.text.printable import as_file_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_SITE_IN_PREFIX = re.compile(r"(.*)/lib(?:64)?/python(\d\.\d+)t?/site-packages")
_COMMAND_IN_HISTORY = re.compile(rb"^# cmd: (?:\S*/)?([\w-]+)", re.MULTILINE)
_CHANNEL = re.compile(rb'"channel":\s*"(?:[^"]*/)??([\w.-]+)(?:/(?:linux-\w+|noarch))?/?"')
TARGET_FOLDER = "target"
"""The installer for wheels that lie in a plain folder, and in no environment."""


class _Depends(Struct):
    depends: list[str] = []


class Installed:
    def __init__(self, case: Case) -> None:
        self.case = case

    def installer_of(self, owner: Owner) -> tuple[str, dict[str, str]]:
        """The name of the program that manages a package, and the places that its commands need."""
        if owner.manager == "conda":
            prefix = self._conda_prefix(owner)
            history = _COMMAND_IN_HISTORY.findall(self.case.records.content(f"{prefix}/conda-meta/history"))
            channel = _CHANNEL.search(self._conda_record(owner))
            places = {"prefix": prefix, "channel": channel[1].decode() if channel else "conda-forge"}
            return (history[-1].decode() if history else ""), places
        if owner.manager != "pip" or not (folder := self.record_of(owner)):
            return "", {}
        site = os.path.dirname(folder)
        prefix = found[1] if (found := _SITE_IN_PREFIX.fullmatch(site)) else ""
        if not prefix or not self.case.root.is_file(python := f"{prefix}/bin/python"):
            return TARGET_FOLDER, {"python": "python3", "site": site}
        has_pip = self.case.root.is_folder(f"{site}/pip")
        name = "" if has_pip else os.fsdecode(self.case.records.content(f"{folder}/INSTALLER")).strip()
        return name, {"python": python, "site": site, "prefix": prefix}

    def absent_dependencies(self, owner: Owner) -> list[str]:
        """The names of those of a conda package. One that starts with two underscores stands for the machine."""
        records = self.case.records.listed(f"{self._conda_prefix(owner)}/conda-meta", suffix=".json")
        present = {name.rsplit("-", 2)[0] for name in records}
        with suppress(ValueError, RecursionError):
            names = (each.partition(" ")[0] for each in json.decode(self._conda_record(owner), type=_Depends).depends)
            return [name for name in names if name not in present and not name.startswith("__")]
        return []

    def _conda_record(self, owner: Owner) -> bytes:
        folder = f"{self._conda_prefix(owner)}/conda-meta"
        names = self.case.records.listed(folder, prefix=f"{owner.package}-{owner.version}-")
        return self.case.records.content(f"{folder}/{names[0]}") if names else b""

    def _conda_prefix(self, owner: Owner) -> str:
        folders = folders_above(as_file_name(owner.path))
        return next((each for each in folders if self.case.root.is_folder(f"{each}/conda-meta")), "")

    def record_of(self, owner: Owner) -> str | None:
        """The ``.dist-info`` folder of a wheel."""
        wanted = normal_name(owner.package)
        folders = (self.distributions(site).get(wanted) for site in sites(as_file_name(owner.path), self.case.records))
        return next(filter(None, folders), None)

    def metadata(self, owner: Owner) -> bytes:
        return self.case.records.content(f"{folder}/METADATA") if (folder := self.record_of(owner)) else b""

    def distributions(self, site: str) -> dict[str, str]:
        """By normal name, the ``.dist-info`` folders in a site folder."""
        names = sorted(self.case.records.listed(site, suffix=".dist-info"))
        return {normal_name(name.partition("-")[0]): f"{site}/{name}" for name in names}

    def broken_requirements(
        self, owner: Owner, is_relevant: Callable[[str], bool]
    ) -> Iterator[tuple["Requirement", str | None]]:
        """What a wheel requires and does not get, each with the version that is installed instead.

        Only the projects whose names are relevant count, and most often that saves importing a parser.
        """
        lines = [line for line, name in requirement_lines(os.fsdecode(self.metadata(owner))) if is_relevant(name)]
        if not lines or not (folder := self.record_of(owner)):
            return
        from packaging.requirements import Requirement

        site = os.path.dirname(folder)
        installed, found = self.distributions(site), _SITE_IN_PREFIX.fullmatch(site)
        python = {"python_version": found[2], "python_full_version": f"{found[2]}.0"} if found else {}
        for line in lines:
            with suppress(ValueError):
                requirement = Requirement(line)
                if requirement.marker and not requirement.marker.evaluate({"extra": "", **python}):
                    continue
                other = os.path.basename(installed.get(normal_name(requirement.name), ""))
                version = other.removesuffix(".dist-info").partition("-")[2] or None
                if version is None or not requirement.specifier.contains(version, prereleases=True):
                    yield requirement, version
