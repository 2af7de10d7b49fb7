"""The options of an audit. The command's flags and the API's keywords have these names."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct

from auditor.documents.validation import Invalid, convert
from auditor.errors import UsageError
from auditor.globs import Words
from auditor.model import FailOn

Format = Literal["text", "json", "sarif", "github", "markdown", "html"]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]


class Ignore(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Accepts a rule's findings, which stay in the report as suppressed."""

    rule: str
    reason: Annotated[str, Meta(pattern=r"\S")]
    library: str | None = None
    """Only findings that involve this file name or path, which may be a glob."""


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    load: Words = ()
    """Files to open in order, each as ``PATH``, ``local:PATH``, ``global:PATH`` or ``deepbind:PATH``."""
    host: str | None = None
    scenario: str | None = None
    env: dict[str, str] = {}
    clean_env: bool = False
    expect: dict[str, str] = {}
    rules: Words = ()
    select: Words = ()
    ignore: str | tuple[str | Ignore, ...] = ()
    """A bare id leaves the rule out of the report."""
    fail_on: FailOn = "error"
    sysroot: str | None = None
    workers: Count | None = None
    cores: Count | None = None
    baseline: str | None = None
    write_baseline: str | None = None
    bindings: bool = False

    @property
    def ignores(self) -> tuple[str | Ignore, ...]:
        return (self.ignore,) if isinstance(self.ignore, str) else self.ignore

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, object]) -> Self:
        try:
            return convert(_plain(keywords), cls)
        except Invalid as error:
            raise UsageError(str(error)) from None


def checked_text(value: str | os.PathLike[str]) -> str:
    if "\0" in (text := os.fsdecode(value)):
        raise UsageError(f"{text!r}: no path or setting can hold a null character")
    return text


def _plain(value: Any) -> object:
    """Paths become text, and so do the numbers that people give as values of variables."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, str | os.PathLike):
        return checked_text(value)
    return str(value) if type(value) is int else value
