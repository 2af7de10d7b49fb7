"""Owners from the RECORD files that pip, uv and other installers of wheels write."""

import csv
import os
import re
from collections.abc import Iterator

from auditor.engine.owners.records import Records, folders_above, likeliest_first
from auditor.model import Owner
from auditor.text.printable import decoded

_REQUIREMENT = re.compile(r"^Requires-Dist: *(([\w.-]+)[^\r\n]*)", re.MULTILINE)
_EXTRA = re.compile(r";.*\bextra\b")
OTHER_MANAGERS = (b"conda", b"debian", b"dpkg", b"rpm")
"""Their packages may hold a RECORD too, and say so in INSTALLER."""


def owner(path: str, records: Records) -> Owner | None:
    """Two wheels may install the same path, and then the later one overwrites the other's file."""
    for site in sites(path, records):
        hint = path[len(site) + 1 :] if path.startswith(f"{site}/") else os.path.basename(path)
        folders = (
            os.path.join(site, name) for name in likeliest_first(records.listed(site, suffix=".dist-info"), hint)
        )
        listings = {folder: line for folder in folders if (line := _line_for(folder, path, records))}
        if not listings:
            continue
        size = str(len(records.root.open(path).image)) if records.root.exists(path) else ""
        stale = [folder for folder, line in listings.items() if line.rpartition(",")[2] not in (size, "")]
        current = next((folder for folder in listings if folder not in stale), None)
        package, version = _name_and_version(current or stale[0], records)
        return Owner(
            path=records.root.display(path),
            manager="pip",
            package=package,
            version=version or None,
            overwrote=tuple(" ".join(_name_and_version(folder, records)) for folder in stale) if current else (),
            is_changed=not current,
        )
    return None


def _name_and_version(folder: str, records: Records) -> tuple[str, str]:
    package, _, version = decoded(os.path.basename(folder)).removesuffix(".dist-info").partition("-")
    return _header(folder, "Name", records) or package, _header(folder, "Version", records) or version


def recorded_path(line: str) -> str:
    """The path on one line of a RECORD, from the site folder. It is empty if the line is damaged."""
    try:
        return next(iter(next(csv.reader([line]))), "")
    except csv.Error:
        return ""


def normal_name(distribution: str) -> str:
    """The one spelling of a distribution's name that wheels and ``.dist-info`` folders should use."""
    return re.sub(r"[-_.]+", "_", distribution).lower()


def requirement_lines(metadata: str) -> list[tuple[str, str]]:
    """Each requirement in a ``METADATA`` file, with the name that it starts with."""
    return _REQUIREMENT.findall(metadata.partition("\n\n")[0])


def required_projects(metadata: str) -> tuple[str, ...]:
    """The normal names of what a ``METADATA`` file requires, without the extras."""
    names = (name for line, name in requirement_lines(metadata) if not _EXTRA.search(line))
    return tuple(dict.fromkeys(map(normal_name, names)))


def sites(path: str, records: Records) -> Iterator[str]:
    """The folders whose records may list ``path``: those above it, and the site folders of a prefix above it."""
    yield from folders_above(path)
    for prefix in folders_above(path):
        for lib in (os.path.join(prefix, "lib"), os.path.join(prefix, "lib64")):
            for python in sorted(records.listed(lib, prefix="python")):
                yield from (f"{lib}/{python}/{site}" for site in ("site-packages", "dist-packages"))


def _line_for(folder: str, path: str, records: Records) -> str:
    """The line of a distribution's RECORD that lists ``path``, if there is one and no other manager wrote it."""
    site = os.path.dirname(folder)
    for line in records.lines_with(f"{folder}/RECORD", os.path.basename(path)):
        entry = recorded_path(line)
        # With --target, pip moves a wheel's data folders in beside the packages after it has written RECORD.
        if any(records.is_same(os.path.join(site, each), path) for each in {entry, entry.removeprefix("../../")}):
            return "" if records.content(f"{folder}/INSTALLER").strip() in OTHER_MANAGERS else line
    return ""


def _header(folder: str, key: str, records: Records) -> str:
    """The project's own spelling, which the folder's name has lost."""
    lines = records.lines_with(f"{folder}/METADATA", f"{key}:")
    return next((decoded(line.partition(":")[2].strip()) for line in lines if line.startswith(f"{key}:")), "")
