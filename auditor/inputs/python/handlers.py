"""What exception handlers catch, and whether a project guards its imports of a module."""

import ast
import builtins
import os
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Module
from auditor.inputs.python.source import Source, parse

_SEPARATORS = bytes(byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else 32 for byte in range(256))
"""Turns all but the characters of Python's names into spaces."""
_FAILED_LOAD = frozenset({"ImportError", "OSError", "Exception", "BaseException"})


class Handler(NamedTuple):
    kinds: frozenset[str]
    """The names of the exceptions that it catches."""
    carries_on: bool = True
    """False if it plainly ends by raising one."""

    @classmethod
    def of(cls, node: ast.ExceptHandler) -> "Handler":
        types = node.type.elts if isinstance(node.type, ast.Tuple) else [node.type] if node.type else []
        last = node.body[-1]
        exits = isinstance(last, ast.Expr) and isinstance(last.value, ast.Call) and name_of(last.value) == "exit"
        return cls(kinds_caught(types) or frozenset({"BaseException"}), not exits and not isinstance(last, ast.Raise))


def name_of(node: ast.expr) -> str:
    """The last name in ``a.b`` or ``a.b()``."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def kinds_caught(types: Iterable[ast.expr]) -> frozenset[str]:
    return frozenset(kinds_of(name_of(each))[0] for each in types)


def kinds_of(name: str) -> list[str]:
    """The name of an exception, and those of its bases if it is built in."""
    known = getattr(builtins, name, None)
    return [each.__name__ for each in known.__mro__] if isinstance(known, type) else [name]


class Guards:
    """Reads every source file of a project that names one of its libraries, whether or not that code runs."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._mentions = cache(self._find_mentions)
        self._guards = cache(self._find_guards)

    def of(self, project: Module, path: str) -> set[bool]:
        """For the places where a project imports the module at ``path``, whether they carry on if that fails."""
        stem = _stem(path)
        return {
            guard for source in self._mentions(project).get(stem, ()) for guard in self._guards(source).get(stem, ())
        }

    def importers_of_gone(self, project: Module, paths: Iterable[str]) -> dict[str, list[str]]:
        """For each deleted module that a project imports and is never ready to do without, the files that import it."""
        gone = list(filter(self._leaves_a_gap, paths))
        mentions = self._sources_naming(project, gone) if gone else {}
        found = {}
        for path, stem in ((path, _stem(path)) for path in gone):
            guards = {source: each for source in mentions.get(stem, ()) if (each := self._guards(source).get(stem))}
            if guards and not any(map(any, guards.values())):
                found[path] = list(guards)
        return found

    def _leaves_a_gap(self, path: str) -> bool:
        """Not if its whole package was removed, or if another file has its name, as mypyc's source files do."""
        listing = self._files.listing(os.path.dirname(path))
        return "__init__.py" in listing.files and _stem(path) not in map(_stem, listing.files | listing.folders)

    def _find_mentions(self, project: Module) -> dict[str, list[str]]:
        libraries = (path for folder in project.folders for path in self._files.below(folder, is_named_as_library))
        return self._sources_naming(project, libraries)

    def _sources_naming(self, project: Module, libraries: Iterable[str]) -> dict[str, list[str]]:
        """For the name of each of some libraries, the project's source files that hold it as a word."""
        files = self._files
        stems = {os.fsencode(_stem(path)) for path in libraries}
        mentions: dict[str, list[str]] = {}
        for folder in project.folders:
            for path in files.below(folder, lambda name: name.endswith(".py")):
                for stem in stems.intersection(files.read(path).translate(_SEPARATORS).split()):
                    mentions.setdefault(os.fsdecode(stem), []).append(path)
        return mentions

    def _find_guards(self, path: str) -> dict[str, list[bool]]:
        """For the last part of each name that a source file imports, whether each failure to import it is caught."""
        body = parse(Source(self._files.read(path)).text.lstrip()) or []
        nodes = [node for statement in body for node in ast.walk(statement)]
        tries = (node for node in nodes if isinstance(node, ast.Try) and any(map(_survives_load, node.handlers)))
        guarded = {node for try_ in tries for statement in try_.body for node in ast.walk(statement)}
        guards: dict[str, list[bool]] = {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (getattr(node, "module", None) or "", *(alias.name for alias in node.names)):
                    guards.setdefault(name.rpartition(".")[2], []).append(node in guarded)
        return guards


def _survives_load(node: ast.ExceptHandler) -> bool:
    handler = Handler.of(node)
    return handler.carries_on and bool(handler.kinds & _FAILED_LOAD)


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]
