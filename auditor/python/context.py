"""What surrounds one file of a site-packages folder when Python loads it, for the audit of a folder or a wheel."""

import ast
import os
from collections.abc import Iterator
from typing import NamedTuple

from auditor.catalog.loading import Catalog
from auditor.loader.root import Root
from auditor.python.environment import Environment
from auditor.python.files import Files
from auditor.python.finder import Module
from auditor.python.flow import carries_on
from auditor.python.importer import Importer
from auditor.python.profiles import profiles_of
from auditor.python.searchpath import SearchPath
from auditor.python.source import Source, parse
from auditor.scenario import Load, Step


class ImportContext(NamedTuple):
    steps: tuple[Step, ...]
    """What importing the file's package does before the file is loaded."""
    optional: bool
    """Whether the package carries on if the file fails to load."""


class SitePackages:
    """Make one for each folder, and ask it about any number of files. Paths are inside ``root``."""

    def __init__(self, root: Root, catalog: Catalog, folder: str) -> None:
        self._folder = folder
        self._environment = Environment(Files(root), SearchPath([folder], {}, []), None, profiles_of(catalog), (), {})

    def context_of(self, path: str) -> ImportContext:
        """``path`` is an extension module, or another library that a package opens."""
        finder, real = self._environment.finder, self._environment.files.root.real
        packages = finder.lineage(os.path.relpath(os.path.dirname(path), self._folder).replace("/", "."))
        if not packages:
            return ImportContext((), optional=False)
        importer = Importer(self._environment, failing={path}, global_names=lambda _: ())
        importer.import_module(packages[-1].name)
        steps = importer.steps
        own = [step for step in steps if isinstance(step, Load) and "/" in step.path and real(step.path) == real(path)]
        before = steps[: steps.index(own[0])] if own else steps
        if any(load.certain for load in own):
            return ImportContext(tuple(before), optional=False)
        guarded = list(self._guards(finder.project(packages[-1]), os.path.basename(path).partition(".")[0]))
        return ImportContext(tuple(before), optional=path in importer.caught or (bool(guarded) and all(guarded)))

    def _guards(self, project: Module, stem: str) -> Iterator[bool]:
        """For each import of ``stem`` in a project, whether its failure is caught."""
        files = self._environment.files
        for folder in project.folders:
            contents = map(files.read, files.below(folder, lambda name: name.endswith(".py")))
            for content in (content for content in contents if stem.encode() in content):
                yield from _imports_of(stem, parse(Source(content).text.lstrip()) or [])


def _imports_of(stem: str, body: list[ast.stmt]) -> Iterator[bool]:
    nodes = [node for statement in body for node in ast.walk(statement)]
    tries = (node for node in nodes if isinstance(node, ast.Try) and any(map(carries_on, node.handlers)))
    guarded = {node for try_ in tries for statement in try_.body for node in ast.walk(statement)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = (getattr(node, "module", None) or "", *(alias.name for alias in node.names))
            if any(name.rpartition(".")[2] == stem for name in names):
                yield node in guarded
