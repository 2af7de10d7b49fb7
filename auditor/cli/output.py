"""Write results to stdout and to files."""

import io
import os
import sys
from collections.abc import Iterator, Sequence

import click

from auditor.cli.main import FAILED, NOT_DONE, PASSED
from auditor.documents.files import write_text
from auditor.errors import UsageError
from auditor.globs import words
from auditor.model import Report
from auditor.report.formats import Whole, render

_INPUTS = ("targets", "target", "old", "new", "rules", "scenario", "settings", "baseline")
"""The commands' parameters that name files to read."""


def deliver(report: Report, format_: str, outputs: Sequence[tuple[str, str]], whole: Whole | None = None) -> int:
    """Write every report asked for, and return the exit status, which no format changes."""
    for _, path in outputs:
        if os.path.isfile(path) and any(
            os.path.exists(each) and os.path.samefile(each, path) for each in _inputs(report)
        ):
            raise UsageError(f"--output would overwrite {path}, which is an input")
    for file_format, path in outputs:
        write_text(path, render(report, file_format, io.StringIO(), whole))
    show(render(report, format_, sys.stdout, whole))
    return NOT_DONE if report.errors else FAILED if report.failing else PASSED


def _inputs(report: Report) -> Iterator[str]:
    parameters = click.get_current_context().params
    yield from (path for name in _INPUTS for path in words(parameters.get(name) or ()))
    yield from {each.path for process in report.processes for each in process.objects}


def show(text: str) -> None:
    """Write to stdout. A reader that stops early, as head does, changes nothing."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        pass
    except OSError as error:
        raise UsageError(f"cannot write to stdout: {error.strerror}") from None
