"""Find the file behind a module's name, by the rules of Python's path finder."""

import ast
import os
import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.python.files import Files
from auditor.inputs.python.searchpath import SearchPath
from auditor.inputs.python.source import parse
from auditor.text.spelling import unknown

_ANY_SUFFIX = re.compile(r"\.(?:cpython-(\d+t?)[\w-]*\.|abi3t?(?:-[\w-]+)?\.)?so")
_VARIANT = re.compile(r"(\w+)\.(\w+)(\.[\w-]+\.so)")
_SHARING_CALLS = ("extend_path", "declare_namespace")
# Every build of CPython holds these, and asks for them before it searches the path.
_BUILT_IN = frozenset(
    ("atexit", "builtins", "errno", "faulthandler", "gc", "itertools", "marshal", "posix", "pwd", "sys", "time")
)


class Module(Struct, frozen=True, eq=False):
    name: str
    kind: Literal["source", "extension", "bytecode", "namespace"]
    path: str
    """Its file, or the first folder of a namespace package."""
    folders: tuple[str, ...] = ()
    """Where its submodules lie. Empty unless it is a package."""
    opened_first: tuple[str, ...] = ()
    """The libraries that an import hook opens, to choose this file among several builds."""

    @property
    def folder(self) -> str:
        return self.path if self.kind == "namespace" else os.path.dirname(self.path)

    @property
    def stem(self) -> str:
        """The path of its file, without any suffix."""
        return f"{self.folder}/{os.path.basename(self.path).partition('.')[0]}"

    def absolute(self, name: str) -> str:
        """What ``name``, which may start with dots, means inside this module."""
        if not name.startswith("."):
            return name
        rest = name.lstrip(".")
        climb = len(name) - len(rest) - bool(self.folders)
        package = self.name.rsplit(".", climb)[0]
        return f"{package}.{rest}" if rest else package


class Finder:
    """Finds each module once.

    ``tag`` is the version in the names of extension modules, such as ``311``. It counts only where ``path`` does not
    know their exact suffixes. With neither, any is accepted.
    """

    def __init__(self, files: Files, path: SearchPath, tag: str | None = None) -> None:
        self.files = files
        self.path = path
        self._tag = tag
        self._modules: dict[str, Module | None] = {}
        self._lineages: dict[str, list[Module]] = {}
        self._extensions: dict[str, dict[str, str]] = {}
        self._variants_in = cache(self._list_variants)

    def find(self, name: str) -> Module | None:
        if name not in self._modules:
            self._modules[name] = self._search(name)
        return self._modules[name]

    def found_at(self, path: str) -> list[Module]:
        """The modules found so far that have this file."""
        return [module for module in self._modules.values() if module and module.path == path]

    def lineage(self, name: str) -> list[Module]:
        """The modules that exist along a dotted name, outermost first."""
        if (modules := self._lineages.get(name)) is None:
            modules = self._lineages[name] = []
            for part in name.split("."):
                if not (module := self.find(f"{modules[-1].name}.{part}" if modules else part)):
                    break
                modules.append(module)
        return modules

    def project(self, module: Module) -> Module:
        """The outermost package of a module, not counting namespaces, which many projects share."""
        return next((parent for parent in self.lineage(module.name) if parent.kind != "namespace"), module)

    def names_in(self, folders: Sequence[str], prefix: str) -> set[str]:
        """The modules in the folders of a package, whose names start with ``prefix``."""
        listings = map(self.files.listing, folders)
        stems = {name.partition(".")[0] for listing in listings for name in listing.files | listing.folders}
        return {prefix + stem for stem in stems if stem.isidentifier() and self.find(prefix + stem)}

    def describe_absent(self, name: str) -> str:
        """That a module is unknown, with the nearest spelling."""
        if lineage := self.lineage(name):
            return unknown("module", name, self.names_in(lineage[-1].folders, f"{lineage[-1].name}."))
        return unknown("module", name, self.names_in(self.path.folders, ""))

    def is_for_another_python(self, file_name: str) -> bool:
        found = _ANY_SUFFIX.search(file_name)
        return bool(found and found[1]) and not self.extension_name(file_name) and not _VARIANT.fullmatch(file_name)

    def extension_name(self, file_name: str) -> str | None:
        """The name that this Python would import a shared object by."""
        name, dot, ending = file_name.partition(".")
        return name if f"_{name}".isidentifier() and self._accepts(dot + ending) else None

    def is_shared(self, package: Module) -> bool:
        """Whether a package only holds those of other projects: a namespace, or one that does no more than say so."""
        if package.kind != "source" or not package.folders:
            return package.kind == "namespace"
        code = self._sharing_code(package)
        return bool(code) and all(_shares_path(each) or _is_preamble(each) for each in code)

    def _accepts(self, suffix: str) -> bool:
        if self.path.suffixes:
            return suffix in self.path.suffixes
        found = _ANY_SUFFIX.fullmatch(suffix)
        return found is not None and (not found[1] or self._tag in (None, found[1]))

    def _preference(self, file_name: str) -> tuple[int, str]:
        """Python's order of suffixes, the best last. Where that is not known, the longest is the best."""
        suffix = file_name[file_name.index(".") :]
        return -self.path.suffixes.index(suffix) if self.path.suffixes else len(suffix), file_name

    def _search(self, name: str) -> Module | None:
        if redirect := self.path.redirects.get(name):
            folder, file = os.path.split(redirect)
            if file.startswith("__init__."):
                folder, file = os.path.split(folder)
            if found := self._search_folders(name, file.partition(".")[0], [folder]):
                return found
        parent_name, _, stem = name.rpartition(".")
        if not parent_name:
            return None if name in _BUILT_IN else self._search_folders(name, stem, self.path.folders)
        if not (parent := self.find(parent_name)):
            return None
        return self._search_folders(name, stem, parent.folders) or self._variant(name, stem, parent)

    def _search_folders(self, name: str, stem: str, folders: Sequence[str]) -> Module | None:
        portions = []
        for folder in folders:
            if stem in self.files.listing(folder).folders:
                inner = f"{folder}/{stem}"
                if package := self._file(name, inner, "__init__", (inner,)):
                    return self._extended(package, stem, folders)
                portions.append(inner)
            if module := self._file(name, folder, stem, ()):
                return module
        return Module(name, "namespace", portions[0], tuple(portions)) if portions else None

    def _file(self, name: str, folder: str, stem: str, folders: tuple[str, ...]) -> Module | None:
        names = self.files.listing(folder).files
        if folder not in self._extensions:
            ranked = sorted(filter(self.extension_name, filter(is_named_as_library, names)), key=self._preference)
            self._extensions[folder] = {file.partition(".")[0]: file for file in ranked}
        if extension := self._extensions[folder].get(stem):
            return Module(name, "extension", f"{folder}/{extension}", folders)
        if f"{stem}.py" in names:
            return Module(name, "source", f"{folder}/{stem}.py", folders)
        return Module(name, "bytecode", f"{folder}/{stem}.pyc", folders) if f"{stem}.pyc" in names else None

    def _extended(self, package: Module, stem: str, folders: Sequence[str]) -> Module:
        """The package with its folders in other places, if it asks for them as ``pkgutil.extend_path`` does."""
        portions = list(package.folders)
        for folder in folders:
            listing = self.files.listing(folder)
            if stem in listing.folders:
                portions.append(f"{folder}/{stem}")
            if f"{package.name}.pkg" in listing.files:
                lines = self.files.text(f"{folder}/{package.name}.pkg").splitlines()
                portions += (line for line in lines if line.startswith("/"))
        distinct = tuple(dict.fromkeys(portions))
        return replace(package, folders=distinct) if len(distinct) > 1 and self._sharing_code(package) else package

    def _sharing_code(self, package: Module) -> list[ast.stmt]:
        """The statements of a package's ``__init__.py``, if one of them extends its path."""
        text = self.files.text(package.path) if package.kind == "source" else ""
        code = (parse(text) or []) if any(call in text for call in _SHARING_CALLS) else []
        return code if any(map(_shares_path, code)) else []

    def _variant(self, name: str, stem: str, package: Module) -> Module | None:
        """One of several builds of a module, named ``STEM.VARIANT.SUFFIX``, that its package's import hook picks from.

        The choice is the one that a variable named after the package gives, else the first whose libraries are there.
        """
        builds = {
            variant: f"{folder}/{file}"
            for folder in package.folders
            for variant, file in self._variants_in(folder).get(stem, ())
        }
        sources = (path for folder in package.folders for path in self.files.glob(folder, "*.py"))
        if not builds or not any("meta_path" in self.files.text(path) for path in sources):
            return None
        prefix = f"{package.name.partition('.')[0].upper()}_"
        asked = (value.lower() for key, value in sorted(self.path.variables.items()) if key.startswith(prefix))
        if path := next(filter(None, map(builds.get, asked)), None):
            return Module(name, "extension", path)
        path, libraries = self._first_satisfied(list(builds.values()))
        return Module(name, "extension", path, opened_first=libraries)

    def _list_variants(self, folder: str) -> dict[str, list[tuple[str, str]]]:
        variants: dict[str, list[tuple[str, str]]] = {}
        for file in sorted(filter(is_named_as_library, self.files.listing(folder).files)):
            if (found := _VARIANT.fullmatch(file)) and self._accepts(found[3]):
                variants.setdefault(found[1], []).append((found[2], file))
        return variants

    def _first_satisfied(self, builds: list[str]) -> tuple[str, tuple[str, ...]]:
        """The build whose own libraries, those that not every build needs, lie in the nearest folder; and those."""
        needs = [set(file.needed) if (file := self.files.elf(path)) else set() for path in builds]
        common = set.intersection(*needs)
        for folder in self.path.library_folders:
            for path, names in zip(builds, needs, strict=True):
                if found := tuple(filter(self.files.is_file, (f"{folder}/{name}" for name in sorted(names - common)))):
                    return path, found
        return builds[0], ()


def _is_preamble(statement: ast.stmt) -> bool:
    """Whether a statement is a docstring, or imports what `_shares_path` looks for."""
    match statement:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(module):
            return module in ("pkgutil", "pkg_resources", "__future__")
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _shares_path(statement: ast.stmt) -> bool:
    """Whether a statement, other than a definition, calls one of the functions that extend a package's path."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return False
    functions = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(getattr(each, "attr", getattr(each, "id", "")) in _SHARING_CALLS for each in functions)
