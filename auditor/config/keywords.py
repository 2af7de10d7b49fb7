"""The keywords of the public functions, in all the forms that a caller may give them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypedDict

from auditor.config.options import Progress, checked_text
from auditor.errors import UsageError
from auditor.model import FailOn, Severity

Path = str | os.PathLike[str]
Paths = Path | Sequence[Path]
Ids = str | Sequence[str]
Ignores = str | Sequence[str | Mapping[str, str]]
"""Each is a rule's id, or a mapping with ``rule``, ``reason`` and perhaps ``library`` or ``package``."""
Variables = Mapping[str, Path | int]


class Executor(Protocol):
    """As in ``concurrent.futures``, which is not imported, since that would slow every audit."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


class AuditKeywords(TypedDict, total=False):
    """The keywords of `auditor.audit`, which the other functions take too. None stands for one that is not given."""

    load: Paths | None
    host: Path | None
    scenario: Path | None
    pid: int | Sequence[int] | None
    into: Path | None
    sysroot: Path | None
    env: Variables | None
    clean_env: bool | None
    expect: dict[str, str] | None
    rules: Paths | None
    select: Ids | None
    ignore: Ignores | None
    levels: dict[str, Severity] | None
    fail_on: FailOn | None
    baseline: Path | None
    write_baseline: Path | None
    workers: int | None
    cores: int | None
    bindings: bool | None
    jobs: int | None
    settings: Path | None
    progress: Progress | None


def checked_names(targets: Iterable[Path | Iterable[Path]]) -> list[str]:
    """The targets as one list of text, each once. A caller may give paths, or lists of them."""
    groups = (each if isinstance(each, Iterable) and not isinstance(each, str | bytes) else [each] for each in targets)
    names = list(dict.fromkeys(checked_text(path) for group in groups for path in group))
    if "" in names:
        raise UsageError("a target's name is empty")
    return names
