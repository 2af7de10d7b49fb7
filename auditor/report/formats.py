"""The formats, each of which is a module with a ``render`` function, imported only if it is asked for."""

import re
from importlib import import_module
from typing import TextIO, get_args

from msgspec import Struct

from auditor.config.options import Format
from auditor.model import Report
from auditor.storage.writing import FileKind, edges_of

FORMATS = get_args(Format)

Whole = tuple[Struct, str]
"""A result that is more than a report, such as a difference, and the module that draws it for a terminal."""

_VERDICT = rb"(?m)^(Passed( with --fail-on \w+)?|Failed|Incomplete): (no findings|[\d,]+ \w).*\.\n\Z"
_MARKS = {
    "text": (rb"(?!::)", _VERDICT + rb"|\n\n(Wrote .*|(Dry run: n|N)othing was written)\.\n\Z"),
    "json": (rb'\{\s*"schema_version":\s*1,\s*"(fail_on|old|target)"', rb""),
    "sarif": (rb'(?s)\{.*"driver":\s*\{\s*"name":\s*"linkaudit"', rb""),
    "github": (rb"::(error|warning|notice) |(Passed|Failed|Incomplete)\b", _VERDICT),
    "markdown": (rb"## linkaudit\n\n\*\*(Passed|Failed|Incomplete)\b", rb""),
    "html": (rb"(?s)\s*<!DOCTYPE html>.*<title>linkaudit: ", rb""),
}
"""What each format writes at its start, and near its end."""


def render(
    report: Report,
    format_: str,
    destination: TextIO,
    whole: Whole | None = None,
    verbose: bool = False,
    brief: bool = False,
) -> str:
    """Text and JSON show the ``whole`` result, and pages do if it is a difference.

    Text takes its width and colours from ``destination``. ``verbose`` is for text, and ``brief`` for JSON.
    """
    result, drawing = whole or (report, "text")
    module = import_module(f"auditor.report.{drawing if format_ == 'text' else format_}")
    if format_ == "text":
        return str(module.render(result, destination, verbose))
    if format_ == "json":
        return str(module.render(result, brief))
    if drawing == "difference" and format_ in ("html", "markdown"):
        return str(module.render(report, result))
    return str(module.render(report))


def file_kind(format_: str) -> FileKind:
    """A saved report in this format, which a new one may replace."""

    def recognises(path: str) -> bool:
        start, end = edges_of(path)
        at_start, at_end = _MARKS[format_]
        return bool(re.match(at_start, start) and re.search(at_end, end))

    return FileKind(f"a linkaudit report in the format {format_}", recognises)
