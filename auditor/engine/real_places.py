"""Where the named folders and packages really are. One that has several names is audited once, under the first."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from auditor.loader.root import Root
from auditor.text.printable import decoded


class RealPlaces:
    def __init__(self, root: Root, names: Iterable[str]) -> None:
        self.by_name: dict[str, str] = {}
        self._names: dict[str, list[str]] = {}
        for name in names:
            with suppress(ValueError):  # It lies outside the sysroot.
                if root.is_folder(path := root.enter(name)) or root.is_file(path):
                    real = self.by_name[decoded(name)] = root.display(root.real(path)).rstrip("/")
                    self._names.setdefault(real, []).append(decoded(name))

    def holding(self, real_path: str) -> Iterator[str]:
        """The names of the places at or above a real path."""
        separator = "/"
        while separator:
            yield from self._names.get(real_path, ())
            real_path, separator, _ = real_path.rpartition("/")

    def also_holding(self, path: str, name: str) -> Iterator[str]:
        """The same, for a path that starts with the ``name`` of one of them."""
        if name in self.by_name:
            yield from self.holding(f"{self.by_name[name]}/{path[len(name) :].lstrip('/')}")
