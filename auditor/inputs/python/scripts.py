"""A script that is named in place of a module."""

import ast
import os
import warnings

from auditor.errors import UsageError
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Module


def read_script(files: Files, given: str) -> Module:
    """The script as the module ``__main__``. Raises `UsageError` unless it exists and can be parsed."""
    try:
        path = files.root.real(files.root.enter(given))
    except ValueError:
        raise UsageError(f"{given}: not a file that the audit can reach") from None
    if not files.is_file(path):
        raise UsageError(f"{given}: no such script")
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(files.read(path), os.path.basename(path))
    except SyntaxError as error:
        raise UsageError(f"{given}:{error.lineno or 1}: cannot be parsed: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise UsageError(f"{given}: cannot be parsed") from None
    return Module("__main__", "source", path)
