"""Write results to stdout and to files."""

import io
import os
import sys
from collections.abc import Sequence

import click

from auditor.errors import UsageError
from auditor.model import VERDICTS, Report
from auditor.report.formats import Whole, file_kind, render
from auditor.storage.writing import check_writable, write_file
from auditor.text.globs import words

Outputs = Sequence[tuple[str, str]]
"""The format and the path of each ``--output``."""

_READ = ("targets", "target", "old", "new", "reports", "rules", "scenario", "sysroot", "settings", "baseline")
"""The commands' parameters that name files to read."""
_WRITTEN = ("write_baseline", "save", "to")


def check_outputs(outputs: Outputs) -> None:
    """Refuse an ``--output`` that would lose a file, before a long audit or recording is spent on it."""
    written = set(map(os.path.realpath, _named_by(_WRITTEN)))
    for format_, path in outputs:
        if (real := os.path.realpath(path)) in written and (os.path.isfile(real) or not os.path.exists(real)):
            raise UsageError(f"--output would overwrite {path}, which this run also writes")
        written.add(real)
        if os.path.isfile(path) and any(
            os.path.exists(each) and os.path.samefile(each, path) for each in _named_by(_READ)
        ):
            raise UsageError(f"--output would overwrite {path}, which is an input")
        check_writable(path, file_kind(format_))


def deliver(report: Report, format_: str, outputs: Outputs, whole: Whole | None = None) -> int:
    """Write every report asked for, and return the exit status, which no format changes."""
    context = click.get_current_context()
    verbose, brief = context.meta["verbose"], context.meta["brief"] and not context.params.get("bindings")
    for file_format, path in outputs:
        write_file(path, render(report, file_format, io.StringIO(), whole, verbose, brief), file_kind(file_format))
    show(render(report, format_, sys.stdout, whole, verbose, brief))
    return VERDICTS.index(report.verdict)


def _named_by(names: Sequence[str]) -> list[str]:
    """The files that these parameters name, on the command line or in the settings."""
    context = click.get_current_context()
    sources = context.params, context.meta.get("settings", {})
    return [path for source in sources for name in names for path in words(source.get(name) or ())]


def show(text: str) -> None:
    """Write to stdout. A reader that stops early, as head does, changes nothing."""
    try:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        pass
    except OSError as error:
        raise UsageError(f"cannot write to stdout: {error.strerror}") from None
