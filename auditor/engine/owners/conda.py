"""Owners from an environment's conda-meta folder."""

import os
from collections.abc import Iterator

import msgspec

from auditor.engine.owners.records import Records, folders_above, likeliest_first
from auditor.model import Owner
from auditor.text.printable import as_file_name, decoded


class _Package(msgspec.Struct):
    name: str
    version: str | None = None
    files: list[str] = []


def owner(path: str, records: Records) -> Owner | None:
    return next(owners(path, records), None)


def owners(path: str, records: Records) -> Iterator[Owner]:
    """There are several if one package has overwritten another's file."""
    name = os.path.basename(path)
    for prefix in folders_above(path):
        folder = os.path.join(prefix, "conda-meta")
        for record in likeliest_first(records.listed(folder, suffix=".json"), name):
            if not any(records.lines_with(f"{folder}/{record}", f'{name}"')):
                continue
            if not (package := records.parsed(f"{folder}/{record}", _Package)):
                continue
            files = (as_file_name(file) for file in package.files if file.endswith(decoded(name)))
            if any(records.is_same(os.path.join(prefix, file), path) for file in files):
                shown = records.root.display(path)
                yield Owner(path=shown, manager="conda", package=package.name, version=package.version)
