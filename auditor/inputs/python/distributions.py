"""What the installers' records say about a project: its files, its modules, and the projects that it requires."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import filterfalse, takewhile
from urllib.parse import unquote

from auditor.elf.image import ElfError
from auditor.engine.owners.pip import normal_name, recorded_path, required_projects
from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.python.finder import Finder, Module

_EDITABLE = re.compile(r'"editable":\s*true')
_LOCAL_URL = re.compile(r'"url":\s*"file://(/[^"]*)"')
_NOT_FOR_USERS = re.compile(
    r"tests?|testing|docs?|examples?|samples|benchmarks?|scripts|build|bin|share|setup|conftest|__main__"
)


class Distributions:
    """The installed distributions, in the terms of pip: ``scikit-learn``, which holds the module ``sklearn``."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._files = finder.files
        self._is_shared = cache(finder.is_shared)

    def modules_of(self, distribution_name: str) -> list[str]:
        """The top-level modules that a user would import from a distribution, or none if it is not installed.

        A namespace is replaced by the distribution's first real packages in it, such as ``google.protobuf``. Tests and
        the like are left out, and so are private modules if there is a public one.
        """
        folder = self._folders.get(normal_name(distribution_name))
        return self._modules(folder) if folder else []

    def native_modules(self) -> list[str]:
        """Those modules, of every distribution that has an extension module or a shared library."""
        native = filter(self._is_native, self._folders.values())
        return sorted({name for folder in native for name in self._modules(folder)})

    def shared_objects(self, project: Module) -> list[str]:
        """The shared objects that came with a project, wherever they were put."""
        return list(filter(self._files.is_file, self._recorded_with(project)))

    def site_of(self, distribution_name: str) -> str | None:
        """The folder on the module path that a distribution is installed in."""
        return os.path.dirname(self._folders.get(normal_name(distribution_name), "")) or None

    def recorded_libraries(self, distribution_name: str) -> list[str]:
        """Its shared objects, by their paths from that folder."""
        folder = self._folders.get(normal_name(distribution_name))
        return self._libraries_in_record(folder) if folder else []

    def gone_shared_objects(self, project: Module) -> list[str]:
        """Those that came with it, and are no longer there."""
        return list(filterfalse(self._files.is_file, self._recorded_with(project)))

    def compiled_requirements(self, project: Module) -> Iterator[Module]:
        """The packages with compiled code among those that a project requires, directly or not."""
        folders = [owner] if (owner := self._owner(project)) else []
        for folder in folders:
            for name in required_projects(self._files.text(f"{folder}/METADATA")):
                if (required := self._folders.get(name)) and required not in folders:
                    folders.append(required)
                    site = os.path.dirname(required)
                    tops = {os.path.relpath(path, site).partition("/")[0] for path in self._shared_objects(required)}
                    yield from filter(None, map(self._finder.find, sorted(filter(str.isidentifier, tops))))

    @cached_property
    def _folders(self) -> dict[str, str]:
        """The ``.dist-info`` or ``.egg-info`` folder of each distribution. The first on the path wins."""
        folders: dict[str, str] = {}
        for site in self._finder.path.folders:
            for path in self._files.glob(site, "*.dist-info") + self._files.glob(site, "*.egg-info"):
                folders.setdefault(_name_of(path), path)
        return folders

    def _is_native(self, folder: str) -> bool:
        paths = self._shared_objects(folder) if self._lists_its_code(folder) else self._unrecorded_files(folder)
        return any(is_named_as_library(path) and self._files.is_file(path) for path in paths)

    def _modules(self, folder: str) -> list[str]:
        paths = set(self._recorded_files(folder) if self._lists_its_code(folder) else self._unrecorded_files(folder))
        # A folder on the path may lie inside another, and then it is the inner one that names a file.
        sites = sorted(self._finder.path.folders, key=len, reverse=True)
        names = {self._module_holding(path, sites, paths) for path in paths if path.endswith((".py", ".pyc", ".so"))}
        if not self._lists_its_code(folder):
            names |= {module.name for module in self._unrecorded_modules(folder) if not self._is_shared(module)}
        own = _name_of(folder)
        wanted = sorted(name for name in names if name and (name == own or not _is_auxiliary(name)))
        return [name for name in wanted if not _is_private(name)] or wanted

    def _module_holding(self, path: str, sites: list[str], owned: set[str]) -> str | None:
        """The outermost module on the way to a file that is the distribution's own, and no namespace."""
        site = next((site for site in sites if path.startswith(f"{site}/")), None)
        if site is None:
            return None
        *packages, file = path[len(site) + 1 :].split("/")
        parts = takewhile(str.isidentifier, [*packages, file.partition(".")[0]])
        for module in self._finder.lineage(".".join(parts)):
            if module.path in owned and not self._is_shared(module):
                return module.name if self._is_importable(module) else None
        return None

    def _is_importable(self, module: Module) -> bool:
        """A plain library may be named like an extension module."""
        if module.kind != "extension" or os.path.basename(module.path).count(".") > 1:
            return True
        try:
            return (file := self._files.elf(module.path)) is not None and file.is_python_module(module.path)
        except ElfError:
            return False

    def _lists_its_code(self, folder: str) -> bool:
        """False for an editable install, and where a system's package manager has dropped RECORD."""
        is_editable = _EDITABLE.search(self._files.text(f"{folder}/direct_url.json"))
        return self._files.is_file(f"{folder}/RECORD") and not is_editable

    def _recorded_files(self, folder: str) -> Iterator[str]:
        lines = (line for line in self._record(folder).splitlines() if "__pycache__/" not in line)
        # What is installed beside the site folder, as in bin/ or share/, is no module, whatever the working folder.
        names = (name for name in map(recorded_path, lines) if not name.startswith("../"))
        return (os.path.normpath(f"{folder}/../{name}") for name in names)

    def _unrecorded_modules(self, folder: str) -> list[Module]:
        """Those of ``top_level.txt``, else the packages in an editable project's folder, else the one of its name."""
        names = self._files.text(f"{folder}/top_level.txt").split() or self._editable_packages(folder)
        return list(filter(None, map(self._finder.find, names or [_name_of(folder)])))

    def _editable_packages(self, folder: str) -> list[str]:
        url = _LOCAL_URL.search(self._files.text(f"{folder}/direct_url.json"))
        if not url or not self._files.root.is_folder(project := unquote(url[1]).replace("\0", "")):
            return []
        project, path = f"{self._files.root.real(project)}/", self._finder.path
        sources = [each for each in path.folders if f"{each}/".startswith(project) and not each.endswith("-packages")]
        names = self._finder.names_in(sources, "") | {name for name in path.redirects if "." not in name}
        modules = filter(None, map(self._finder.find, sorted(names)))
        return [each.name for each in modules if each.path.startswith(project) and "/__init__." in each.path]

    def _unrecorded_files(self, folder: str) -> Iterator[str]:
        redirects = self._finder.path.redirects
        for module in self._unrecorded_modules(folder):
            yield module.path
            yield from (path for name, path in redirects.items() if name.startswith(f"{module.name}."))
            for inner in module.folders:
                yield from self._files.below(inner, lambda name: name.endswith(".py") or is_named_as_library(name))

    def _owner(self, project: Module) -> str | None:
        """The ``.dist-info`` folder whose RECORD lists a project. Those named like the project are read first."""
        name = normal_name(project.name)
        for key in sorted(self._folders, key=lambda key: (name not in key, len(key), key)):
            site, folder = os.path.dirname(self._folders[key]), self._folders[key]
            if project.path.startswith(site) and f"\n{project.path[len(site) + 1 :]}," in self._record(folder):
                return folder
        return None

    def _record(self, folder: str) -> str:
        return "\n" + self._files.text(f"{folder}/RECORD")

    def _recorded_with(self, project: Module) -> list[str]:
        """The shared objects in the RECORD that lists a project."""
        return self._shared_objects(folder) if (folder := self._owner(project)) else []

    def _shared_objects(self, folder: str) -> list[str]:
        return [os.path.normpath(f"{folder}/../{name}") for name in self._libraries_in_record(folder)]

    def _libraries_in_record(self, folder: str) -> list[str]:
        names = (recorded_path(line) for line in self._record(folder).split("\n") if ".so" in line)
        return list(filter(is_named_as_library, names))


def _name_of(folder: str) -> str:
    return normal_name(os.path.basename(folder).rpartition(".")[0].partition("-")[0])


def _is_auxiliary(module: str) -> bool:
    return any(map(_NOT_FOR_USERS.fullmatch, module.split(".")))


def _is_private(module: str) -> bool:
    """mypyc puts a project's code in a module whose name is a hash."""
    return "._" in f".{module}" or module.endswith("__mypyc")
