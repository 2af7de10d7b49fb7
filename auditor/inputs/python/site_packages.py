"""Find out what a Python package loads before one of its files, and whether it can do without that file."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from auditor.catalog.loading import Catalog
from auditor.inputs.python.environment import Environment
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Module
from auditor.inputs.python.handlers import Guards
from auditor.inputs.python.importer import Importer
from auditor.inputs.python.loads import Attempt
from auditor.inputs.python.searchpath import SearchPath
from auditor.loader.root import Root
from auditor.model.scenario import Load, Step

_MOST_HANDLERS_TRIED = 16
"""Each takes one more import of its package."""


class PackageImport(NamedTuple):
    package: str
    """The path of the innermost package that holds the file."""
    steps: list[Step]
    """What importing that package does."""
    position: int
    """How many of the steps come before the file is loaded."""
    optional: bool
    """Whether the package carries on if the file fails to load."""
    is_main_library: bool = False


class _Imported(NamedTuple):
    """What importing one package does, with its files by real path."""

    steps: list[Step]
    positions: dict[str, int]
    required: set[str]
    caught: dict[str, Attempt]
    own_caught: int
    """How many of those are the package's own."""


class SitePackages:
    """One site-packages ``folder`` inside ``root``. Each of its packages is read once."""

    def __init__(self, root: Root, catalog: Catalog, folder: str) -> None:
        self._folder = folder
        self._root = root
        self._environment = Environment(Files(root), SearchPath([folder], {}, []), None, catalog.profiles, (), {})
        self._imported = cache(self._import)
        self._guards = Guards(self._environment.files)

    def import_around(self, path: str) -> PackageImport:
        """The import that loads ``path``, which is an extension module or another library that a package opens."""
        finder, real = self._environment.finder, self._root.real(path)
        if not (packages := self._packages_around(path)):
            return PackageImport("", [], 0, optional=False)
        imported = self._imported(packages[-1])
        is_main = any(self._environment.is_main_library(package, path) for package in packages)
        if is_main or real in imported.required:
            optional = False
        elif attempt := imported.caught.get(real):
            is_tried = imported.own_caught <= _MOST_HANDLERS_TRIED
            optional = not is_tried or real not in self._imported(packages[-1], attempt).required
        else:
            optional = self._guards.of(finder.project(packages[-1]), path) == {True}
        position = imported.positions.get(real, len(imported.steps))
        return PackageImport(packages[-1].path, imported.steps, position, optional, is_main)

    def needed_among(self, gone: list[str]) -> Iterator[str]:
        """Those of some deleted files that are modules which their projects cannot do without."""
        finder, by_project = self._environment.finder, defaultdict(list)
        for path in gone:
            if packages := self._packages_around(path):
                by_project[finder.project(packages[-1])].append(path)
        for project, paths in by_project.items():
            yield from self._guards.importers_of_gone(project, paths)

    def _packages_around(self, path: str) -> list[Module]:
        return self._environment.finder.lineage(os.path.relpath(os.path.dirname(path), self._folder).replace("/", "."))

    def _import(self, package: Module, *failing: Attempt) -> _Imported:
        """A load that is made to fail becomes required if its handler has no fallback that works."""
        importer = Importer(self._environment, failing, repeats_guarded=True)
        importer.import_module(package.name)
        made = importer.process.loads
        loads = [(step.path, index) for index, step in enumerate(made.steps) if isinstance(step, Load)]
        real = {path: self._root.real(path) for path, _ in loads if "/" in path}
        return _Imported(
            steps=made.steps,
            positions={real[path]: index for path, index in reversed(loads) if path in real},
            required={real[path] for path in made.required if path in real},
            caught={real[each[0]]: each for each in reversed(made.caught.values()) if each[0] in real},
            own_caught=sum(path.startswith(f"{package.folder}/") for path, _ in made.caught.values()),
        )
