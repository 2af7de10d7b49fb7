"""Find the text that a called name probably stands for. This only chooses which code is worth evaluating."""

import builtins
import re
import sys
from typing import NamedTuple

from auditor.inputs.python.finder import Finder, Module
from auditor.inputs.python.source import Source

_INCLUDE = re.compile(r"""\ninclude +["']([\w./]+)["']""")
_MOST_HOPS = 5
_WINDOWS_ONLY = frozenset({"msvcrt", "nt", "winreg", "winsound", "_winapi", "_overlapped", "_wmi"})
_BUILTINS = frozenset(vars(builtins))


class Code(NamedTuple):
    """A piece of a module's text, such as a function."""

    module: Module
    text: str


class Names:
    """Reads each source file once. Names are not followed into the standard library."""

    def __init__(self, finder: Finder, stdlib: str | None) -> None:
        self.finder = finder
        self._stdlib = stdlib
        self._sources: dict[str, Source] = {}
        self._meanings: dict[tuple[Module, str], Code | Module | None] = {}

    def source(self, module: Module) -> Source:
        return self._read(module.path if module.kind == "source" else "")

    def beside(self, path: str) -> Source:
        """A file that may lie beside a module, such as its stub. It is empty if it does not."""
        folder, _, name = path.rpartition("/")
        return self._read(path if name in self.finder.files.listing(folder).files else "")

    def cython_sources(self, module: Module) -> list[Source]:
        """The ``.pyx`` file or its template beside an extension module, and the files that it includes."""
        sources = [self.beside(module.stem + suffix) for suffix in (".pyx", ".in.pyx", ".pyx.in", ".pyx.tp")]
        for source in sources:
            included = (self.beside(f"{module.folder}/{name}") for name in _INCLUDE.findall(source.text))
            sources += (each for each in included if each not in sources)
        return sources

    def _read(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(self.finder.files.read(path) if path else b"")
        return self._sources[path]

    def is_standard(self, module: Module) -> bool:
        return self.is_standard_path(module.path)

    def is_standard_path(self, path: str) -> bool:
        return self._stdlib is not None and path.startswith(f"{self._stdlib}/") and "-packages/" not in path

    def is_built_in(self, name: str) -> bool:
        """Whether a module belongs to Python, so that it may exist without a file."""
        top = name.partition(".")[0].rstrip(",")
        return top in sys.stdlib_module_names and top not in _WINDOWS_ONLY

    def meaning(self, module: Module, name: str, hops: int = _MOST_HOPS) -> Code | Module | None:
        """What calling the dotted ``name`` inside ``module`` runs."""
        if (module, name) not in self._meanings:
            self._meanings[module, name] = None
            self._meanings[module, name] = self._look_up(module, name, hops)
        return self._meanings[module, name]

    def _look_up(self, module: Module, name: str, hops: int) -> Code | Module | None:
        source = self.source(module)
        head, dot, rest = name.partition(".")
        if head in _BUILTINS or not hops:
            return None
        if not dot and (text := source.definition(name)) is not None:
            return Code(module, text)
        if origin := self.origin(module, head):
            return self.imported(origin + dot + rest, hops - 1)
        if dot and "." not in rest and (text := source.definition(rest, method=True)):
            return Code(module, text)
        meanings = (self.imported(f"{module.absolute(star)}.{name}", hops - 1) for star in source.starred)
        return next(filter(None, meanings), None)

    def imported(self, name: str, hops: int = _MOST_HOPS) -> Code | Module | None:
        """What calling an absolute dotted name runs."""
        if not (lineage := self.finder.lineage(name.rpartition(".")[0])) or self.is_standard(owner := lineage[-1]):
            return None
        return owner if owner.kind == "extension" else self.meaning(owner, name[len(owner.name) + 1 :], hops)

    def origin(self, module: Module, name: str) -> str | None:
        """The absolute dotted name that one of the module's imports binds to ``name``."""
        return _bound(module, self.source(module), name)

    def lazy_origin(self, package: Module, name: str) -> str | None:
        """Where a package's ``__getattr__`` gets ``name``, going by its own imports or those for type checkers."""
        source = self.source(package)
        if not source.is_lazy:
            return None
        if declared := _bound(package, self.beside(f"{package.path}i"), name) or self.origin(package, name):
            return declared
        imports = (each for each in source.lazy_imports if each.origin and name in dict(each.aliases()))
        return next((f"{package.absolute(each.origin)}.{name}" for each in imports), None)

    def lazy_submodule(self, module: Module, name: str) -> list[Module]:
        """The submodule, if any, that a use of ``package.submodule.function`` makes ``package.__getattr__`` import."""
        head, *rest = name.split(".")
        package = self.finder.find(self.origin(module, head) or "") if len(rest) > 1 else None
        submodule = self.finder.find(f"{package.name}.{rest[0]}") if package else None
        is_lazy = package and submodule and self.source(package).is_lazy and package is not self.finder.project(module)
        return [submodule] if submodule and is_lazy else []


def _bound(module: Module, source: Source, name: str) -> str | None:
    origin, imported = source.bindings.get(name, ("", None))
    return f"{module.absolute(origin)}.{imported}" if origin else imported
