"""Settings files: ``linkaudit.toml``, or ``[tool.linkaudit]`` in ``pyproject.toml``."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec import defstruct

from auditor.config.loads import split_mode
from auditor.config.options import Format, Options, Text
from auditor.errors import DocumentError
from auditor.storage.reading import read_bytes, working_folder
from auditor.storage.validation import Invalid, convert
from auditor.text.globs import Words, is_glob, words
from auditor.text.printable import as_file_name

_OWN_FILE, _SHARED_FILE = "linkaudit.toml", "pyproject.toml"
_PATHS = ("rules", "scenario", "sysroot", "into", "baseline", "write_baseline")
_ADDED_TO = ("rules", "ignore")
_JUDGING = frozenset({"baseline", "fail_on", "expect"})
"""The flags that ask for a verdict, which writing a baseline would turn into a pass."""
MAX_KEY_PARTS = 40
"""tomllib's work on a dotted key is the square of its parts."""
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""


def find_settings() -> str | None:
    """The nearest settings, looking from the working folder up to the top of its repository."""
    folder = working_folder()
    while True:
        if os.path.isfile(own := os.path.join(folder, _OWN_FILE)):
            return os.path.relpath(own)
        shared = os.path.join(folder, _SHARED_FILE)
        if os.path.isfile(shared) and _may_hold_settings(shared) and _table(shared) is not None:
            return os.path.relpath(shared)
        if folder == "/" or os.path.exists(os.path.join(folder, ".git")):
            return None
        folder = os.path.dirname(folder)


def _may_hold_settings(path: str) -> bool:
    """Most projects' files do not, and are not worth importing a parser for."""
    content = read_bytes(path)
    return b"linkaudit" in content and re.search(rb"tool[\"'\s]*(?:[]=]|\.[\"'\s]*linkaudit)", content) is not None


def read_settings(path: str) -> dict[str, Any]:
    """The settings that the file gives, as keywords. Relative paths start at the file."""
    if (table := _table(path)) is None:
        raise DocumentError(f"{path}: has no [tool.linkaudit] table")
    try:
        settings = convert(table, _shape())
        for ignore in words(settings.ignore or ()):
            if isinstance(ignore, str):
                raise Invalid(("ignore",), f'give a reason, as in {{rule = "{ignore}", reason = "..."}}')
    except Invalid as error:
        raise DocumentError(f"{path}: {error}") from None
    keywords = {name: getattr(settings, name) for name in (key.replace("-", "_") for key in table) if name != "version"}
    return {name: _from_folder(name, value, os.path.dirname(path)) for name, value in keywords.items()}


def over_settings(options: Options, given: Collection[str], stored: Mapping[str, Any]) -> Options:
    """``options``, with the ``stored`` settings beneath those that were ``given``."""
    merged = {name: value for name, value in stored.items() if name in Options.__struct_fields__}
    if not _JUDGING.isdisjoint(given):
        merged.pop("write_baseline", None)
    for name in given:
        value = getattr(options, name)
        if name in merged and isinstance(value, dict):
            value = merged[name] | value
        elif name in merged and name in _ADDED_TO:
            value = (*words(merged[name]), *words(value))
        merged[name] = value
    return Options(**merged)


def _shape() -> type[Any]:
    """The options under their flags' names, with the keys that are no option of the API."""
    extra = {
        "version": Literal[1],
        "format": Format,
        "output": Words,
        "brief": bool,
        "targets": Text | tuple[Text, ...],
    }
    fields = [(name, type_, None) for name, type_ in (Options.__annotations__ | extra).items()]
    return defstruct("Settings", fields, rename="kebab", forbid_unknown_fields=True)


def _table(path: str) -> dict[str, Any] | None:
    import tomllib

    try:
        text = read_bytes(path).decode("utf-8-sig")
        if re.search(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}", text):
            raise DocumentError(f"{path}: a dotted key passes the limit of {MAX_KEY_PARTS} parts")
        document = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise DocumentError(f"{path}: not UTF-8 text: {error.reason} at byte {error.start}") from None
    except (ValueError, RecursionError) as error:
        raise DocumentError(f"{path}: not valid TOML: {error}") from None
    name = os.path.basename(path)
    if name != _SHARED_FILE and "tool" not in document:
        return document
    tool = document.pop("tool", {})
    if not isinstance(tool, dict) or not isinstance(table := tool.get("linkaudit"), dict | None):
        raise DocumentError(f"{path}: tool.linkaudit is not a table")
    if name == _OWN_FILE and document:
        raise DocumentError(f"{path}: {next(iter(document))} is outside [tool.linkaudit]; remove that heading")
    return table


def _from_folder(name: str, value: Any, folder: str) -> Any:
    def placed(text: str) -> str:
        text = as_file_name(text)
        if name in _PATHS:
            return os.path.join(folder, text)
        path = _path_in(name, text, folder)
        is_for_search = name != "output" and "/" not in path and not os.path.exists(os.path.join(folder, path))
        return text if is_for_search else text.removesuffix(path) + os.path.join(folder, path)

    if name == "targets":
        return tuple(path for each in words(value) for path in _expanded(as_file_name(each), folder))
    if name == "env":
        return {key: as_file_name(text) for key, text in value.items()}
    if name not in (*_PATHS, "load", "host", "output"):
        return value
    return placed(value) if isinstance(value, str) else tuple(map(placed, value))


def _expanded(pattern: str, folder: str) -> list[str]:
    """A glob that matches nothing stays as it is, as in a shell, so that the audit fails on it."""
    matches = []
    if is_glob(pattern) and "\0" not in pattern and not os.path.lexists(os.path.join(folder, pattern)):
        from glob import glob

        matches = sorted(glob(pattern, root_dir=folder or None, recursive=True))
    return [os.path.join(folder, path) for path in matches or [pattern]]


def _path_in(name: str, text: str, folder: str) -> str:
    """The end of a setting's value that is a path. A malformed load is left whole, to be refused where it is used."""
    if name == "load":
        with suppress(ValueError):
            return split_mode(text, lambda path: os.path.lexists(os.path.join(folder, path)))[1]
    return text.partition("=")[2] if name == "output" and "=" in text else text
