"""Recognise environments, and say which one a file belongs to."""

import os
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from auditor.catalog.environments import EnvironmentKind
from auditor.engine.engine import Engine
from auditor.inputs.environments.nested_root import NestedRoot
from auditor.inputs.python.files import Files
from auditor.model.scenario import Environment, Scenario
from auditor.text.globs import is_glob, matcher, words
from auditor.text.printable import decoded


class Environments:
    """The environments in the engine's root. Each is read once."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._root = engine.machine.root
        self._top = self._root.real("/")
        self.files = Files(self._root)
        self._kinds = engine.catalog.environments
        self._first_names = {_first_name(path) for kind in self._kinds.values() for path in words(kind.markers[0])}
        self._has_glob = any(map(is_glob, self._first_names))
        self._found: dict[str, Environment] = {}
        self.kind_at = cache(self._kind_at)
        self._around_folder = cache(self._find_around_folder)

    def may_be_one(self, names: Iterable[str]) -> bool:
        """A quick test of a folder, by the names in it."""
        return self._has_glob or not self._first_names.isdisjoint(names)

    def is_other_system(self, folder: str) -> bool:
        """Whether a real folder is the top of another system than the one that the engine resolves in."""
        return (kind := self.kind_at(folder)) is not None and kind.is_root and folder != self._top

    def is_cache(self, folder: str) -> bool:
        """Whether a real folder is where an environment keeps packages that it has unpacked, and not installed."""
        parent, name = os.path.split(folder)
        return any(name in words(kind.caches) and self.kind_at(parent) is kind for kind in self._kinds.values())

    def at(self, folder: str, name: str | None = None) -> Environment | None:
        """The environment whose top is a real folder. The first ``name`` that it is given stays."""
        if folder not in self._found and (kind := self.kind_at(folder)):
            self._found[folder] = self._read(kind, folder, decoded(name) if name else self._root.display(folder))
        return self._found.get(folder)

    def around(self, path: str) -> Environment | None:
        """The innermost environment that a file lies in. A link belongs where it stands."""
        return None if self._root.will_be_elsewhere(path) else self._around_folder(os.path.dirname(path))

    def _find_around_folder(self, path: str) -> Environment | None:
        folder = start = self._root.real(path)
        while not (kind := self.kind_at(folder)) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        if kind and kind.is_root:
            is_installed = matcher(kind.system_folders)(_first_name(os.path.relpath(start, folder)))
            return self.at(folder) if is_installed and folder == self._top else None
        return self.at(folder)

    def dangling_interpreter(self, environment: Environment) -> str | None:
        """The link to the program that the environment is made for, if it leads nowhere."""
        link = self._kinds[environment.kind].interpreter or ""
        folder, name = os.path.split(f"{environment.path}/{link}")
        listing = self.files.listing(folder)
        return link if name in listing.links and name not in listing.files else None

    def activated(self, scenario: Scenario, environment: Environment) -> Scenario:
        """The same process, started from a shell in which the environment is active."""
        if not environment.changes:
            return replace(scenario, environment=environment)
        changed = {**self._engine.inherited, **{each.name: each.value for each in environment.changes}}
        env = {name: value for name, value in changed.items() if value is not None}
        return replace(scenario, environment=environment, env=env, inherits_env=False)

    def _kind_at(self, folder: str) -> EnvironmentKind | None:
        return next((kind for kind in self._kinds.values() if self._has_markers(folder, kind)), None)

    def _has_markers(self, folder: str, kind: EnvironmentKind) -> bool:
        # Most folders fail on the first name, which is tested without listing them.
        names = [_first_name(path) for path in words(kind.markers[0])]
        if not any(is_glob(name) or self._root.exists(f"{folder.rstrip('/')}/{name}") for name in names):
            return False
        files = Files(NestedRoot(self._root, folder)) if kind.is_root and folder != self._top else self.files
        return all(any(files.glob(folder, path) for path in words(choices)) for choices in kind.markers)

    def _read(self, kind: EnvironmentKind, folder: str, name: str) -> Environment:
        from auditor.inputs.environments.activation import read_activation

        changes, unread = read_activation(self._engine, self.files, folder, kind.activation)
        return Environment(
            kind=kind.name,
            name=name,
            path=folder,
            is_self_contained=kind.self_contained,
            changes=tuple(each for each in changes if each.name not in self._engine.options.env),
            unread=tuple(each for each in unread if each.name not in self._engine.options.env),
        )


def _first_name(path: str) -> str:
    return path.partition("/")[0]
