"""The options of an audit. The command's flags and the API's keywords have these names."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from auditor.documents.validation import Invalid, convert
from auditor.errors import UsageError
from auditor.globs import Words
from auditor.model import FailOn

Count = Annotated[int, Meta(ge=1, le=1_000_000)]


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    load: Words = ()
    """Files to open in order, each as ``PATH``, ``local:PATH``, ``global:PATH`` or ``deepbind:PATH``."""
    host: str | None = None
    env: dict[str, str] = {}
    clean_env: bool = False
    expect: dict[str, str] = {}
    rules: Words = ()
    select: Words = ()
    ignore: Words = ()
    fail_on: FailOn = "error"
    sysroot: str | None = None
    workers: Count | None = None
    cores: Count | None = None
    bindings: bool = False

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, object]) -> Self:
        try:
            return convert(_plain(keywords), cls)
        except Invalid as error:
            raise UsageError(str(error)) from None


def _plain(value: Any) -> object:
    """Paths become text, and so do the numbers that people give as values of variables."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value) if type(value) is int else value
