"""A baseline: the findings that a project has accepted for now."""

import os
from collections.abc import Iterable
from typing import Literal

import msgspec

from auditor.documents.files import write_text
from auditor.documents.jsonfile import read_json
from auditor.errors import DocumentError
from auditor.model import Occurrence, as_json


class Baseline(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    findings: tuple[Occurrence, ...]


def read_baseline(path: str) -> frozenset[str]:
    """The fingerprints in it."""
    return frozenset(occurrence.fingerprint for occurrence in read_json(path, Baseline).findings)


def write_baseline(path: str, occurrences: Iterable[Occurrence]) -> None:
    if os.path.isfile(path) and os.path.getsize(path):
        try:
            read_baseline(path)
        except DocumentError:
            raise DocumentError(f"{path}: exists and is not a baseline, so it is left as it is") from None
    baseline = Baseline(1, tuple(sorted(set(occurrences), key=lambda occurrence: occurrence.label)))
    write_text(path, as_json(baseline))
