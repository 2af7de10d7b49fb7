"""The formats, each of which is a module with a ``render`` function, imported only if it is asked for."""

from importlib import import_module
from typing import TextIO, get_args

from msgspec import Struct

from auditor.model import Report
from auditor.options import Format

FORMATS = get_args(Format)

Whole = tuple[Struct, str]
"""A result that is more than a report, such as a difference, and the module that draws it for a terminal."""


def render(report: Report, format_: str, destination: TextIO, whole: Whole | None = None) -> str:
    """Text and JSON show the ``whole`` result. Text takes its width and colours from ``destination``."""
    result, drawing = whole or (report, "text")
    if format_ == "text":
        return str(import_module(f"auditor.report.{drawing}").render(result, destination))
    return str(import_module(f"auditor.report.{format_}").render(result if format_ == "json" else report))
