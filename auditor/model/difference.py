"""The result of ``diff``. These records are its JSON."""

from typing import Literal

from msgspec import Struct

from auditor.model import Finding, Report


class Change(Struct, frozen=True, kw_only=True):
    """``old`` is null for something added, and ``new`` for something gone."""

    name: str
    old: str | None
    new: str | None


class Difference(Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    old: str
    new: str
    runtimes: tuple[Change, ...]
    libraries: tuple[Change, ...]
    providers: tuple[Change, ...]
    gone: tuple[Finding, ...]
    added: Report
    """The new side's report, with only the findings that the old side did not have, and without its processes."""

    @property
    def passed(self) -> bool:
        return self.added.passed
