"""The result of a repair. Like those of `auditor.model`, these records are the public JSON, field for field."""

from typing import Literal

from msgspec import Struct

from auditor.model import Finding, Report

WorkaroundKind = Literal["variable", "preload", "order", "mode", "option"]


class Edit(Struct, frozen=True):
    """One change to the target."""

    action: Literal["drop", "swap", "move", "add", "clear-execstack"]
    need: str | None = None
    """The name in the DT_NEEDED entry."""
    other: str | None = None
    """The need that it is swapped for, moved ahead of or added after."""


class VersionEdit(Struct, frozen=True, kw_only=True):
    """What becomes of the symbol versions that the target asked of a need that goes."""

    need: str
    versions: tuple[str, ...]
    heir: str | None
    """The need that defines them too, and is now asked for them. If null, the references lose their versions."""


class MovedBindings(Struct, frozen=True, kw_only=True):
    """The references of one file that change from one provider to another. Null stands for no provider."""

    consumer: str
    before: str | None
    after: str | None
    symbols: tuple[str, ...]


class Workaround(Struct, frozen=True, kw_only=True):
    """Something other than an edit that removes findings in the simulation, and adds none."""

    kind: WorkaroundKind
    advice: str
    command: str | None = None
    """To paste into a shell."""
    removes: tuple[str, ...] = ()
    """The rules of those findings."""


class Repair(Struct, frozen=True, kw_only=True):
    """A plan, and what came of it."""

    schema_version: Literal[1] = 1
    target: str
    destination: str | None
    dry_run: bool
    written: bool
    edits: tuple[Edit, ...]
    version_edits: tuple[VersionEdit, ...]
    link_line: tuple[str, ...]
    """The changes to the link line that make the edits needless."""
    moved: tuple[MovedBindings, ...]
    removed: tuple[Finding, ...]
    workarounds: tuple[Workaround, ...]
    """For the findings that remain."""
    report: Report
    """The audit of the copy at its destination, or of the target if there is to be no copy."""
