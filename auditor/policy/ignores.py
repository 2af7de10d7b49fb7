"""The ignores in a project's settings, each of which accepts a rule's findings for a stated reason."""

import os
import re
from collections.abc import Callable, Iterable, Sequence

from auditor.config.options import Ignore
from auditor.policy.fingerprints import without_versions
from auditor.text.globs import is_glob, matcher
from auditor.text.printable import decoded

PackagesOf = Callable[[Iterable[str]], Iterable[str]]
"""Gives the names of the packages that own some files."""


class Ignores:
    def __init__(self, ignores: Sequence[Ignore] = (), packages_of: PackagesOf | None = None) -> None:
        self._packages_of = packages_of
        self._places = {ignore: place for place, ignore in enumerate(dict.fromkeys(ignores))}
        self._ignores: dict[tuple[str, str | None], list[Ignore]] = {}
        """By rule and library. Those that must be tried one by one are under no library."""
        for ignore in self._places:
            library = None if is_glob(ignore.library or "") else ignore.library
            self._ignores.setdefault((ignore.rule, library), []).append(ignore)
        self.unused = dict.fromkeys(ignores)
        """The ignores that have matched nothing so far."""

    def reason(self, rule: str, libraries: Iterable[str]) -> str | None:
        """Why a match of a rule is accepted, if it is. ``libraries`` are the paths and names that it involves."""
        libraries = list(libraries) if self._ignores else []
        names = {form for each in libraries for form in _forms(decoded(each))}
        matching = [
            ignore
            for name in (None, *names)
            for ignore in self._ignores.get((rule, name), ())
            if ignore.library is None or any(map(matcher(ignore.library), names))
            if ignore.package is None or self._involves(ignore.package, libraries)
        ]
        for ignore in matching:
            self.unused.pop(ignore, None)
        return min(matching, key=self._places.__getitem__).reason if matching else None

    def _involves(self, package: str, libraries: Iterable[str]) -> bool:
        owners = self._packages_of(filter(os.path.isabs, libraries)) if self._packages_of else ()
        return any(map(matcher(_one_spelling(package)), map(_one_spelling, owners)))


def _one_spelling(package: str) -> str:
    """Installers take ``Scikit_Learn`` for ``scikit-learn``."""
    return re.sub("[_.]", "-", package.lower())


def _forms(library: str) -> tuple[str, ...]:
    name = os.path.basename(library)
    return library, name, without_versions(name)
