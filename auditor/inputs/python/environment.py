"""A Python environment: its modules, and what importing each one does."""

import os
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from functools import cache, cached_property

from auditor.catalog.profiles import Profile
from auditor.elf.file import ElfFile
from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.python import compiled, cython
from auditor.inputs.python.distributions import Distributions
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Finder, Module
from auditor.inputs.python.interpreter import Interpreter
from auditor.inputs.python.libraries import Libraries
from auditor.inputs.python.names import Names
from auditor.inputs.python.profiled import Profiles
from auditor.inputs.python.reader import Reader
from auditor.inputs.python.searchpath import SearchPath
from auditor.inputs.python.standard import StandardLibrary

_MOST_UNPACKED = 16


class Environment:
    """Reads each module once, however many import orders are tried. A bare site-packages has no ``interpreter``.

    ``system_libraries`` are the names that the loader can find by itself. The modules in ``own_folder`` lie beside a
    script, and are the user's own.
    """

    def __init__(
        self,
        files: Files,
        path: SearchPath,
        interpreter: Interpreter | None,
        profiles: Mapping[str, Profile],
        system_libraries: Iterable[str],
        variables: Mapping[str, str],
        own_folder: str | None = None,
    ) -> None:
        self.files = files
        self._own_folder = own_folder
        self.variables = variables
        stdlib = interpreter.stdlib if interpreter else None
        self.finder = Finder(files, path, stdlib.rpartition("python")[2].replace(".", "") if stdlib else None)
        self.names = Names(self.finder, stdlib)
        self._distributions = Distributions(self.finder)
        self.libraries = Libraries(self.finder, self._distributions, system_libraries, interpreter)
        self.standard = StandardLibrary(self.finder, self._distributions, interpreter)
        self.reader = Reader(self.names, self.is_users_own, watches_calls=False)
        self.profiles = Profiles(profiles, self.finder)
        self.idle_statements: dict[Hashable, Iterable[tuple[Module, int]]] = {}
        """Those that were followed and changed nothing, each with the modules that it found imported already."""
        self.tested_variables: set[str] = set()
        self.compiled_imports = cache(self._compiled_imports)
        self.hidden_imports = cache(self._hidden_imports)

    def watch_calls(self) -> bool:
        """Start to look for calls into libraries too, which takes longer. False if this was on already."""
        if self.reader.watches_calls:
            return False
        self.reader = Reader(self.names, self.is_users_own, watches_calls=True)
        self.idle_statements.clear()
        return True

    def is_users_own(self, module: Module) -> bool:
        """Whether a module is a script, or is found beside one."""
        if self._own_folder is None or module.kind != "source":
            return False
        top = f"{self._own_folder}/{module.name.partition('.')[0]}"
        return module.name == "__main__" or module.path.startswith((f"{top}/", f"{top}."))

    def is_main_library(self, module: Module, path: str) -> bool:
        """A package is of no use without such a file: one that its profile names, or that is named after it."""
        is_own = module.folders and "." not in module.name and path.startswith(f"{module.folder}/")
        is_namesake = is_own and os.path.basename(path).partition(".")[0] == f"lib{module.name}"
        return bool(is_namesake and self.files.is_file(path)) or path in self.profiles.main_libraries(module)

    def _compiled_imports(self, module: Module) -> list[tuple[Module, bool]]:
        """What an extension module may import as it starts, and whether that is certain."""
        return list(compiled.imports_of(module, self.finder, self._installed_names))

    @cached_property
    def _installed_names(self) -> set[str]:
        """The top-level modules outside the standard library, but not the user's own, whose names are common words."""
        own = self._own_folder, self.files.root.cwd
        folders = (each for each in self.finder.path.folders if each not in own or each.endswith("-packages"))
        sites = [folder for folder in folders if not self.names.is_standard_path(f"{folder}/")]
        return self.finder.names_in(sites, "") | self.finder.path.redirects.keys()

    def _hidden_imports(self, project: Module, extensions: tuple[Module, ...]) -> list[Module]:
        """What a project's Cython modules may import without a plain trace.

        Unpacking takes time, and a project with many such modules has Python code that shows what it needs.
        """
        files = [file for each in extensions if (file := self.files.elf(each.path)) and cython.is_cython(file)]
        if not files:
            return []
        packed = list(filter(cython.is_packed, files)) if len(files) <= _MOST_UNPACKED else []
        named = compiled.packed_imports(packed, self.finder, self._installed_names)
        return list(dict.fromkeys([*self._distributions.compiled_requirements(project), *named]))

    def extensions(self, modules: Iterable[Module], without: Container[str]) -> Iterator[tuple[str, ElfFile]]:
        """The extension modules in the projects of some imported modules."""
        root = self.files.root
        for folder in (folder for project in self.projects(modules) for folder in project.folders):
            for path in self.files.below(folder, is_named_as_library):
                is_candidate = path not in without and self.finder.extension_name(os.path.basename(path))
                if is_candidate and compiled.is_extension(self.files, path):
                    yield path, root.open(path).file

    def projects(self, modules: Iterable[Module]) -> dict[Module, list[Module]]:
        projects: dict[Module, list[Module]] = {}
        for module in modules:
            if module.kind != "namespace" and not self.names.is_standard(module):
                projects.setdefault(self.finder.project(module), []).append(module)
        return projects
