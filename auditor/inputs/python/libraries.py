"""The libraries that ctypes or cffi could find or open, where a path is not known in full."""

import glob
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.python.compiled import is_extension
from auditor.inputs.python.distributions import Distributions
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Finder, Module
from auditor.inputs.python.interpreter import Interpreter
from auditor.inputs.python.values import HOLE


class Libraries:
    """``system`` has the names in the loader's cache and on ``LD_LIBRARY_PATH``."""

    def __init__(
        self, finder: Finder, distributions: Distributions, system: Iterable[str], interpreter: Interpreter | None
    ) -> None:
        self._system = {name: name for name in system}
        self._installed = self._system | (_in_prefix(finder.files, interpreter.prefix) if interpreter else {})
        """The path that opens each library of the environment and the system."""
        self._is_conda = interpreter and finder.files.root.is_folder(f"{interpreter.base}/conda-meta")
        self.is_cache_known = "libc.so.6" in self._system
        """Without glibc's cache, ``find_library`` has other ways to find what is not listed here."""
        self._finder = finder
        self._root = finder.files.root
        self._distributions = distributions
        self._shared_objects = cache(self._find_shared_objects)

    def exists(self, name: str) -> bool:
        return self._finder.files.is_file(name) if "/" in name else name in self._installed

    def candidates(self, module: Module, path: str) -> list[str]:
        """The files that fit a path with holes in it: those that the project ships, or else an installed one.

        If nothing is known of the name, they are the project's libraries that nothing needs, which only dlopen can
        bring in.
        """
        shipped = self._shared_objects(self._finder.project(module))
        name = os.path.basename(path)
        if name.replace(HOLE, "").removeprefix("lib").partition(".")[0]:
            pattern = glob.escape(name).replace(HOLE, "*")
            paths = [each for each in shipped if fnmatchcase(os.path.basename(each), pattern)]
            paths = [self._installed[name]] if not paths and name in self._installed else paths
        else:
            needed = {need for each in shipped if (file := self._finder.files.elf(each)) for need in file.needed}
            paths = [each for each in shipped if os.path.basename(each) not in needed]
            paths = [each for each in paths if not is_extension(self._finder.files, each)]
        return list({self._root.real(each) if "/" in each else each: each for each in paths}.values())

    def find_library(self, name: str) -> str | None:
        """``ctypes.util.find_library`` answers with a SONAME, which has a version if any file does."""
        # conda's Python is patched to look in its prefix too, for just these two names.
        is_in_prefix = self._is_conda and not self._installed.keys().isdisjoint((name, f"lib{name}.so"))
        findable = self._installed if is_in_prefix else self._system
        names = [known for known in findable if known.startswith(f"lib{name}.so") or (is_in_prefix and known == name)]
        return findable[min(names, key=lambda known: (known.endswith(".so"), known))] if names else None

    def _find_shared_objects(self, project: Module) -> list[str]:
        inside = [path for folder in project.folders for path in self._finder.files.below(folder, is_named_as_library)]
        return list(dict.fromkeys([*inside, *self._distributions.shared_objects(project)]))


def _in_prefix(files: Files, prefix: str) -> dict[str, str]:
    names = () if prefix == "/usr" else filter(is_named_as_library, files.listing(f"{prefix}/lib").files)
    return {name: f"{prefix}/lib/{name}" for name in sorted(names)}
