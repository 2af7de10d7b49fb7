"""Which matches a project has accepted, by an ignore in its settings or by its baseline."""

import os
from collections.abc import Container, Iterable, Sequence

from auditor.globs import is_glob, matcher
from auditor.model import Occurrence
from auditor.options import Ignore
from auditor.policy.fingerprints import stable

IN_BASELINE = "It is in the baseline."


class Suppressions:
    def __init__(self, ignores: Sequence[Ignore] = (), baseline: Container[str] = ()) -> None:
        self._places = {ignore: place for place, ignore in enumerate(dict.fromkeys(ignores))}
        self._ignores: dict[tuple[str, str | None], list[Ignore]] = {}
        """By rule and library. Those that must be tried one by one are under no library."""
        for ignore in self._places:
            library = None if is_glob(ignore.library or "") else ignore.library
            self._ignores.setdefault((ignore.rule, library), []).append(ignore)
        self._baseline = baseline
        self.unused = dict.fromkeys(ignores)
        """The ignores that have matched nothing so far."""

    def reason(self, rule: str, libraries: Iterable[str], occurrences: Iterable[Occurrence]) -> str | None:
        """Why one fact's match is accepted, if it is. ``libraries`` are the paths and names that it involves."""
        names = {form for each in libraries for form in _forms(each)} if self._ignores else ()
        matching = [
            ignore
            for name in (None, *names)
            for ignore in self._ignores.get((rule, name), ())
            if ignore.library is None or any(map(matcher(ignore.library), names))
        ]
        for ignore in matching:
            self.unused.pop(ignore, None)
        if matching:
            return min(matching, key=self._places.__getitem__).reason
        return IN_BASELINE if all(occurrence.fingerprint in self._baseline for occurrence in occurrences) else None


class Everything:
    """The baseline that is being written."""

    def __contains__(self, fingerprint: object) -> bool:
        return True


def _forms(library: str) -> tuple[str, ...]:
    name = os.path.basename(library)
    return library, name, stable(name)
