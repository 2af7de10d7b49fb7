"""The formats, each of which is a module with a ``render`` function, imported only if it is asked for."""

from importlib import import_module
from typing import TextIO

from auditor.model import Report

FORMATS = ("text", "json", "sarif", "github", "markdown", "html")


def render(report: Report, format_: str, destination: TextIO) -> str:
    """The text format takes its width and colours from ``destination``."""
    module = import_module(f"auditor.report.{format_}")
    text: str = module.render(report, destination) if format_ == "text" else module.render(report)
    return text
