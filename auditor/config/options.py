"""The options of an audit. The command's flags and the API's keywords have these names."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct

from auditor.errors import UsageError
from auditor.model import FailOn, Severity
from auditor.storage.validation import NOT_BLANK, Invalid, convert
from auditor.text.globs import Words
from auditor.text.printable import as_file_name

Format = Literal["text", "json", "sarif", "github", "markdown", "html"]
Progress = Callable[[Sequence[Any]], Iterable[Any]]
"""Wraps a long list of work, as ``tqdm`` does."""
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
MAX_JOBS = 256
ProcessId = Annotated[int, Meta(ge=1, le=1 << 31)]
Text = Annotated[str, Meta(pattern=NOT_BLANK)]
"""An empty name is most often a shell variable that is not set, and must not pass for an option not given."""


class Ignore(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Accepts a rule's findings, which stay in the report as suppressed."""

    rule: str
    reason: Text
    library: Text | None = None
    """Only findings that involve this file name or path, which may be a glob."""
    package: Text | None = None
    """Only findings that involve a file of this package, whose name may be a glob."""

    @property
    def scope(self) -> str:
        """What it is narrowed to, in words. Empty if it accepts every finding of its rule."""
        return " in ".join(filter(None, (self.library, self.package and f"the package {self.package}")))


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    load: Words = ()
    """Files to open in order, each as ``PATH``, ``local:PATH``, ``global:PATH`` or ``deepbind:PATH``."""
    host: Text | None = None
    scenario: Text | None = None
    pid: ProcessId | tuple[ProcessId, ...] = ()
    into: Text | None = None
    """The environment in which packages are judged as if they were installed."""
    env: dict[str, str] = {}
    clean_env: bool = False
    expect: dict[str, str] = {}
    rules: Words = ()
    select: Words = ()
    ignore: str | tuple[str | Ignore, ...] = ()
    """A bare id leaves the rule out of the report."""
    levels: dict[str, Severity] = {}
    """New levels, by rule."""
    fail_on: FailOn = "error"
    sysroot: Text | None = None
    workers: Count | None = None
    cores: Count | None = None
    baseline: str | None = None
    write_baseline: Text | None = None
    bindings: bool = False
    jobs: Annotated[int, Meta(ge=0, le=MAX_JOBS)] = 1
    """How many processes may work at once. Zero stands for one on each core."""

    @property
    def ignores(self) -> tuple[str | Ignore, ...]:
        return (self.ignore,) if isinstance(self.ignore, str) else self.ignore

    @property
    def pids(self) -> tuple[int, ...]:
        return (self.pid,) if isinstance(self.pid, int) else tuple(dict.fromkeys(self.pid))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, object]) -> Self:
        try:
            return convert(as_plain(keywords), cls)
        except Invalid as error:
            raise UsageError(str(error)) from None


def checked_text(value: Any) -> str:
    """A path or a word, as text that the system can take."""
    try:
        text = as_file_name(os.fsdecode(value))
    except (TypeError, UnicodeError):
        raise UsageError(f"{value!r} is not a path or a name") from None
    if "\0" in text:
        raise UsageError(f"{text!r}: no path or setting can hold a null character")
    return text


def as_plain(value: Any) -> Any:
    """Paths become text, and so do the numbers that people give as values of variables."""
    if isinstance(value, Mapping):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(as_plain, value))
    if isinstance(value, str | bytes | os.PathLike):
        return checked_text(value)
    return str(value) if type(value) is int else value
