"""Write results to stdout and to files."""

import sys
from collections.abc import Iterable

from auditor.cli.main import FAILED, NOT_DONE, PASSED
from auditor.errors import UsageError
from auditor.model import Report
from auditor.report.formats import render


def deliver(report: Report, format_: str, outputs: Iterable[tuple[str, str]]) -> int:
    """Write every report asked for, and return the exit status, which no format changes."""
    for file_format, path in outputs:
        try:
            with open(path, "w", encoding="utf-8") as file:
                file.write(render(report, file_format, file))
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
    show(render(report, format_, sys.stdout))
    return NOT_DONE if report.errors else FAILED if report.failing else PASSED


def show(text: str) -> None:
    """Write to stdout. A reader that stops early, as head does, changes nothing."""
    try:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        pass
    except OSError as error:
        raise UsageError(f"cannot write to stdout: {error.strerror}") from None
