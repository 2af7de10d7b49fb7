"""What a compiled extension module imports, going by the module names among its constants."""

import re
import sys
from collections.abc import Iterator

from auditor.elf.file import ElfFile
from auditor.inputs.python import cython
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Finder, Module

_NAME = re.compile(rb"\0([A-Za-z_][\w.]{1,200}+)(?=\0)")
_IMPORT_IN_CODE = re.compile(rb"import ([\w.]++(?:, *[\w.]++)*+)")
_IMPORTERS = ("PyImport_", "PyCapsule_Import", "PyRun_")
_MERE_WORDS = {"code", "profile", "readline", "test", "this", "trace", "turtle"}
"""These are far more often the names of attributes than of modules."""
_IN_EVERY_MODULE = "asyncio.coroutines"
"""Cython imports it only when asked whether a function is a coroutine."""
_STANDARD = sys.stdlib_module_names - _MERE_WORDS


def is_extension(files: Files, path: str) -> bool:
    """Whether Python can import the file. Its name does not tell: plain libraries are named like modules too."""
    file = files.elf(path)
    return file is not None and file.is_python_module(path)


def packed_imports(files: list[ElfFile], finder: Finder, top_level: set[str]) -> Iterator[Module]:
    """The modules that some packed Cython modules may import."""
    # A short name is too often a part of another, and a whole package would be read for nothing.
    known = sorted({name for name in top_level if len(name) > 3} | {name for name in _STANDARD if len(name) > 2})
    for file in files:
        for name in cython.mentioned(known, cython.identifiers(file).replace(_IN_EVERY_MODULE, "")):
            yield from (lineage := finder.lineage(name))
            if lineage and lineage[-1].name != name:
                children = finder.names_in(lineage[-1].folders, f"{lineage[-1].name}.")
                yield from finder.lineage(max(filter(name.startswith, children), key=len, default=""))


def imports_of(module: Module, finder: Finder, top_level: set[str]) -> Iterator[tuple[Module, bool]]:
    """Each module, and whether it is certain.

    Since release 3.2, Cython packs all names but those that it cimports, so the dotted name of another compiled module
    is certain. Any other name may be imported later or optionally, or be a mere word.
    """
    file = finder.files.elf(module.path)
    if file is None or not any(name.startswith(_IMPORTERS) for name in file.symbols.imports):
        return
    if any(name.startswith("PyRun_") for name in file.symbols.imports):
        lists = (names.decode().replace(",", " ").split() for names in file.constants.findall(_IMPORT_IN_CODE))
        yield from ((found, False) for names in lists for name in names for found in finder.lineage(name))
    if cython.cimports_numpy(file):
        yield from ((found, True) for found in finder.lineage("numpy"))
    is_packed = cython.is_packed(file)
    for name in dict.fromkeys(map(bytes.decode, file.constants.findall(_NAME))):
        if name == _IN_EVERY_MODULE:
            continue
        if (name.endswith("_CAPI") and "." in name) or name.partition(".")[0] in _STANDARD:
            yield from ((found, False) for found in finder.lineage(name))
        elif name.partition(".")[0] in top_level and not f"{name}.".startswith(f"{module.name}."):
            lineage = finder.lineage(name)
            is_whole = lineage[-1].name == name
            if is_whole or "." in lineage[-1].name or name.endswith("_API"):
                certain = is_packed and is_whole and "." in name and lineage[-1].kind == "extension"
                yield from ((found, certain) for found in lineage)
