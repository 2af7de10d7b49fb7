"""What reading knows of the standard library: the platform, paths, the files that exist, and some built-ins."""

import os
import posixpath
import sys
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, product
from pathlib import PurePosixPath

from auditor.elf.file import ElfFile
from auditor.inputs.python.distributions import Distributions
from auditor.inputs.python.finder import Finder, Module
from auditor.inputs.python.interpreter import Interpreter
from auditor.inputs.python.operations import RTLD
from auditor.inputs.python.values import (
    HOLE,
    LONGEST,
    UNKNOWN,
    Object,
    Standard,
    Value,
    is_known,
    items_of,
    text_of,
    truth,
)

_CONSTANTS: dict[str, Value] = {
    **{f"{module}.{name}": value for module in ("os", "ctypes", "DLFCN") for name, value in RTLD.items()},
    "ctypes.DEFAULT_MODE": 0,
    "os.name": "posix",
    "os.sep": "/",
    "os.path.sep": "/",
    "os.pathsep": ":",
    "os.path.pathsep": ":",
    "os.pardir": "..",
    "os.path.pardir": "..",
    "os.curdir": ".",
    "sys.platform": "linux",
    "sys.implementation.name": "cpython",
    "sys.version_info.major": 3,
    "sys.maxsize": 2**63 - 1,
    "typing.TYPE_CHECKING": False,
}
_MOST_WALKED = 256
_ANSWERS = {"platform.system": "Linux", "platform.python_implementation": "CPython"}
_PRESENT = {"sys.getdlopenflags", "sys.setdlopenflags", "os.fspath", "os.uname", "ctypes.CDLL", "os.fork"}
_ABSENT = {"sys.frozen", "sys._MEIPASS", "sys.pypy_version_info", "sys.getwindowsversion", "os.add_dll_directory"}
_ABSENT |= {"ctypes.windll", "ctypes.WinDLL", "sys.gettotalrefcount", "sys.getandroidapilevel"}
_TYPES = {"str": str, "bytes": bytes, "list": list, "tuple": tuple, "dict": dict, "int": int, "bool": bool}
_TYPES |= {"pathlib.Path": PurePosixPath, "os.PathLike": PurePosixPath}


def _on_text(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *arguments: function(*map(text_of, arguments))


def _if_known(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *arguments: function(*arguments) if is_known(arguments) else UNKNOWN


def _folder_of(path: str) -> str:
    return HOLE if path.endswith(HOLE) else posixpath.dirname(path)


def _decide(decisive: bool, values: Value) -> Value:
    truths = set(map(truth, items_of(values)))
    return decisive if decisive in truths else UNKNOWN if None in truths else not decisive


def _is_instance(value: Value, kinds: Value) -> Value:
    types = tuple(_TYPES[each.name] for each in (kinds if isinstance(kinds, tuple) else [kinds]))
    return isinstance(value, types) if isinstance(value, (*_TYPES.values(), type(None))) else UNKNOWN


def _first(values: Value, *default: Value) -> Value:
    return [*items_of(values), *default][0]


def _machine_of(program: ElfFile | None) -> Value:
    """For the processors to which ELF and the kernel give one name."""
    machine = program and program.header.architecture.machine
    return machine if machine in ("x86_64", "aarch64") else UNKNOWN


_PURE: dict[str, Callable[..., Value]] = {
    **{f"os.path.{name}": _on_text(getattr(posixpath, name)) for name in ("join", "basename", "split", "splitext")},
    **dict.fromkeys(
        ("str", "os.fspath", "os.fsdecode", "os.fsencode", "os.path.expanduser", "os.path.normcase"), text_of
    ),
    **dict.fromkeys(("list", "set", "frozenset", "iter"), lambda values=(): items_of(values)),
    **dict.fromkeys(("pathlib.Path", "pathlib.PurePath", "pathlib.PosixPath"), _on_text(PurePosixPath)),
    **{function.__name__: _if_known(function) for function in (int, len, min, max)},
    "os.path.dirname": _on_text(_folder_of),
    "os.path.normpath": _on_text(lambda path: path if HOLE in path else posixpath.normpath(path)),
    "os.path.isabs": _if_known(posixpath.isabs),
    "fnmatch.fnmatch": _if_known(fnmatchcase),
    "typing.cast": lambda _, value: value,
    "tuple": lambda values=(): tuple(items_of(values)),
    "dict": lambda pairs=(): dict(pairs),
    "sorted": lambda values: sorted(values) if is_known(values) else items_of(values),
    "reversed": lambda values: items_of(values)[::-1],
    "enumerate": lambda values: list(enumerate(values)) if UNKNOWN not in items_of(values) else UNKNOWN,
    "zip": lambda *lists: list(zip(*lists, strict=False)),
    "range": lambda *ends: list(range(*ends)[: LONGEST + 1]),
    "next": _first,
    "bool": lambda value: _decide(True, [value]),
    "any": partial(_decide, True),
    "all": partial(_decide, False),
    "isinstance": _is_instance,
    "itertools.product": _if_known(lambda *lists: list(islice(product(*lists), LONGEST + 1))),
    "itertools.chain": lambda *lists: [item for each in lists for item in items_of(each)],
}


class StandardLibrary:
    """Answers as the audited environment's would. It holds only what changes nothing."""

    def __init__(self, finder: Finder, distributions: Distributions, interpreter: Interpreter | None) -> None:
        self._finder = finder
        self._distributions = distributions
        self._files = files = finder.files
        self._constants = dict(_CONSTANTS)
        self._settings: Mapping[str, str] = {"SHLIB_SUFFIX": ".so"}
        if finder.path.suffixes:
            self._settings = {**self._settings, "EXT_SUFFIX": finder.path.suffixes[0]}
            self._constants["importlib.machinery.EXTENSION_SUFFIXES"] = tuple(finder.path.suffixes)
        if interpreter:
            site = f"{interpreter.prefix}/lib/{posixpath.basename(interpreter.stdlib)}/site-packages"
            self._settings = {**self._settings, "purelib": site, "platlib": site, "data": interpreter.prefix}
            self._constants |= {
                **dict.fromkeys(("sys.prefix", "sys.exec_prefix"), interpreter.prefix),
                **dict.fromkeys(("sys.base_prefix", "sys.base_exec_prefix"), interpreter.base),
                "sys.executable": interpreter.program,
                "sys.version_info": (*interpreter.version, 0),
                "sys.version_info.minor": interpreter.version[1],
            }
        machine = _machine_of(files.elf(interpreter.program)) if interpreter else UNKNOWN
        self.functions: dict[str, Callable[..., Value]] = {
            **_PURE,
            **{name: partial(str, answer) for name, answer in _ANSWERS.items()},
            "platform.machine": lambda: machine,
            "os.path.abspath": _on_text(self._absolute),
            "os.path.realpath": _on_text(lambda path: path if HOLE in path else files.root.real(self._absolute(path))),
            "os.path.exists": partial(self._test, files.root.exists),
            "os.path.isfile": partial(self._test, files.root.is_file),
            "os.path.isdir": partial(self._test, files.root.is_folder),
            "os.listdir": _if_known(self._names_in),
            "os.walk": _if_known(self._walk),
            **dict.fromkeys(("glob.glob", "glob.iglob"), _on_text(self._glob)),
            "importlib.metadata.files": _if_known(self._files_of),
            "importlib.metadata.distribution": _if_known(self._distribution),
            "importlib.util.find_spec": _if_known(self._spec),
            "importlib.resources.files": self._package_folder,
            "importlib.resources.as_file": lambda path: path,
            "importlib.machinery.FileFinder": lambda folder, *_: Object({"find_spec": partial(self._spec_in, folder)}),
            **dict.fromkeys(("sysconfig.get_path", "sysconfig.get_config_var"), self._settings.__getitem__),
            "sysconfig.get_paths": lambda: {**self._settings, UNKNOWN: UNKNOWN},
            "site.getsitepackages": lambda: [self._settings["purelib"]],
        }

    def value(self, name: str) -> Value:
        if name == "sys.path":
            return list(self._finder.path.folders)
        return self._constants[name] if name in self._constants else Standard(name)

    def has(self, name: str) -> Value:
        return True if name in self._constants or name in _PRESENT else False if name in _ABSENT else UNKNOWN

    def path_attribute(self, path: PurePosixPath, name: str) -> Value:
        """A property of a path, or else a function that stands for its method."""
        if name in ("parent", "parents", "name", "stem", "suffix", "parts"):
            return UNKNOWN if path.name == HOLE else tuple(path.parents) if name == "parents" else getattr(path, name)
        if name in ("joinpath", "with_name", "with_suffix", "as_posix"):
            return partial(_on_text(getattr(path, name)))
        if name == "match":
            return partial(_if_known(PurePosixPath.match), path)
        if name == "locate":
            return partial(self._located, path)
        if name in ("exists", "is_file", "is_dir"):
            return partial(self.functions[f"os.path.{name.replace('_', '')}"], path)
        if name in ("resolve", "absolute", "expanduser"):
            whole = self.functions["os.path.realpath" if name == "resolve" else "os.path.abspath"]
            return partial(lambda *_: PurePosixPath(whole(path)))
        if name == "rglob":
            return partial(_if_known(self._matches_below), path)
        if name in ("glob", "iterdir"):
            return partial(lambda pattern="*": list(map(PurePosixPath, self._glob(f"{path}/{text_of(pattern)}"))))
        return UNKNOWN

    def spec_of(self, module: Module) -> Object:
        origin = None if module.kind == "namespace" else module.path
        parent = module.name if module.folders else module.name.rpartition(".")[0]
        folders = list(module.folders) or None
        return Object({"name": module.name, "origin": origin, "parent": parent, "submodule_search_locations": folders})

    def _absolute(self, path: str) -> str:
        return path if HOLE in path else posixpath.normpath(posixpath.join(self._files.root.cwd, path))

    def _test(self, test: Callable[[str], bool], path: Value) -> Value:
        text = text_of(path)
        return UNKNOWN if HOLE in text else bool(text) and test(posixpath.join(self._files.root.cwd, text))

    def _names_in(self, folder: Value) -> list[str]:
        return [os.path.basename(path) for path in self._files.glob(self._absolute(text_of(folder)), "*")]

    def _walk(self, top: Value) -> Value:
        rows, pending = [], [self._absolute(text_of(top))]
        for folder in pending:
            files, folders, links = self._files.listing(folder)
            rows.append((folder, sorted(folders), sorted(files)))
            pending += (f"{folder}/{name}" for name in sorted(folders - links))
            if len(pending) > _MOST_WALKED:
                return UNKNOWN
        return rows

    def _matches_below(self, top: PurePosixPath, pattern: str) -> Value:
        found = (self._files.glob(folder, pattern) for folder, _, _ in self._walk(top))
        return [PurePosixPath(path) for paths in found for path in paths]

    def _glob(self, pattern: str) -> Value:
        """Where ``**`` stands for any depth of folders, only the matches at the top are known."""
        top, deep, below = pattern.partition("/**/")
        pattern = f"{top}/{below}" if deep else pattern
        if HOLE in pattern or "**" in pattern or pattern.count("*") > 4:
            return UNKNOWN
        return self._files.glob(self._files.root.cwd, pattern) + [UNKNOWN] * bool(deep)

    def _files_of(self, distribution: str) -> Value:
        """Its libraries, as its RECORD spells them. One unknown item stands for the other files."""
        return [*map(PurePosixPath, self._distributions.recorded_libraries(distribution)), UNKNOWN]

    def _distribution(self, name: str) -> Value:
        if not (site := self._distributions.site_of(name)):
            return UNKNOWN
        return Object({"files": self._files_of(name), "locate_file": partial(_on_text(PurePosixPath), site)})

    def _located(self, recorded: PurePosixPath) -> Value:
        paths = (PurePosixPath(site, recorded) for site in self._finder.path.folders)
        return next((path for path in paths if self._test(self._files.is_file, path) is True), UNKNOWN)

    def _spec(self, name: str) -> Value:
        module = self._finder.find(name)
        is_sure = "." not in name and name not in sys.stdlib_module_names
        return self.spec_of(module) if module else None if is_sure else UNKNOWN

    def _spec_in(self, folder: Value, name: Value) -> Value:
        if not is_known((folder, name)):
            return UNKNOWN
        paths = self._files.glob(text_of(folder), f"{name}.*so")
        found = [path for path in paths if self._finder.extension_name(os.path.basename(path))]
        return Object({"origin": found[0]}) if found else None

    def _package_folder(self, package: Value) -> Value:
        module = self._finder.find(package) if isinstance(package, str) else package
        return PurePosixPath(module.folder) if isinstance(module, Module) else UNKNOWN
