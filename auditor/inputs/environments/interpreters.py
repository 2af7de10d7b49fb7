"""Find the Python that imports an installed module."""

import os
import re

from auditor.inputs.python.files import Files

_MODULE_FOLDER = re.compile(r"(.*)/lib(?:64)?/python(3[\d.]*t?)/(?:site-packages|dist-packages|lib-dynload)/")
_VERSION_TAG = re.compile(r"\.cpython-3(\d+[dt]*)m?-[^/]*$")
_VERSIONED_NAME = re.compile(r"python(3\.\d+)")


def interpreter_of(files: Files, path: str) -> str | None:
    """The interpreter of the prefix that holds a file, if it has one of the version that the file is for."""
    if not (found := _MODULE_FOLDER.match(path)):
        return None
    prefix, version = found.groups()
    if tag := _VERSION_TAG.search(path):
        version = f"3.{tag[1]}"
    # What pip installs for a system's Python goes under /usr/local.
    for folder in dict.fromkeys((prefix, prefix.removesuffix("/local"))):
        for name in (f"python{version}", "python3", "python"):
            program = f"{folder}/bin/{name}"
            if (file := files.elf(program)) and file.is_program and _has_version(files.root.real(program), version):
                return program
    return None


def _has_version(program: str, version: str) -> bool:
    """A copy that is only called ``python`` is taken at its word."""
    named = _VERSIONED_NAME.match(os.path.basename(program))
    return not named or version.rstrip("dt") in ("3", named[1])
