"""Follow the calls into the standard library that act on the process, or that need the evaluator."""

import ast
import re
from collections.abc import Callable
from functools import cached_property, partial

from auditor.inputs.python.expressions import ENVIRON, Expressions
from auditor.inputs.python.finder import Module
from auditor.inputs.python.loads import Chance
from auditor.inputs.python.operations import RTLD, dict_method
from auditor.inputs.python.scopes import Frame
from auditor.inputs.python.source import parse
from auditor.inputs.python.values import (
    HOLE,
    UNBOUND,
    UNKNOWN,
    Namespace,
    Object,
    Raised,
    Standard,
    Value,
    choices,
    either,
    is_known,
    items_of,
    spread,
    text_of,
)

CTYPES_OPENERS = (
    "ctypes.CDLL",
    "ctypes.PyDLL",
    "ctypes.cdll.LoadLibrary",
    "ctypes.pydll.LoadLibrary",
    "_ctypes.dlopen",
)
_LIBRARY_STEM = re.compile(r"(?!lib)[\w+-]+(?:\.\d+)*")
_IN_EVERY_PYTHON = ("sys", "os", "os.path", "importlib", "importlib.metadata", "importlib.util", "pathlib")


class StandardCalls(Expressions):
    @cached_property
    def acting(self) -> dict[str, Callable[..., Value]]:
        """The functions of the standard library that need the process or the evaluator. Each takes any arguments."""
        return {
            **dict.fromkeys(CTYPES_OPENERS, self.dlopen),
            "ctypes.util.find_library": self._find_library,
            "sqlite3.connect": lambda *_, **__: Standard("sqlite3.Connection"),
            "sqlite3.Connection.load_extension": self._load_sqlite_extension,
            "sys.getdlopenflags": lambda *_, **__: self.process.flags,
            "sys.setdlopenflags": lambda frame, *flags, **_: self.process.set_flags(either(flags), frame.place),
            **dict.fromkeys(("sys.exit", "exit", "quit", "os._exit"), self._exit),
            **dict.fromkeys(("os.getenv", f"{ENVIRON.name}.get"), self._get_variable),
            "os.putenv": partial(self._set_variable, True),
            f"{ENVIRON.name}.setdefault": partial(self._set_variable, False),
            **dict.fromkeys(("os.unsetenv", f"{ENVIRON.name}.pop"), self._unset_variable),
            f"{ENVIRON.name}.update": self._set_variables,
            "importlib.import_module": self._import_module,
            "__import__": self._import_builtin,
            "exec": self._exec,
            "globals": lambda frame, *_, **__: Namespace(frame),
            "sys._getframe": self._get_frame,
            "sys.modules.get": self._imported_module,
            "sorted": self._sorted,
            "getattr": self._getattr,
            "hasattr": self._hasattr,
            "super": self._super,
        }

    def dlopen(self, frame: Frame, *given: Value, **named: Value) -> Value:
        path = given[0] if given else named.get("name", UNKNOWN)
        flags = given[1] if len(given) > 1 else named.get("mode", named.get("", 0))
        return self.process.open(path, flags, frame.place)

    def _find_library(self, frame: Frame, *given: Value, **named: Value) -> Value:
        name, libraries = either([*given, *named.values()]), self.environment.libraries
        found = spread(lambda each: libraries.find_library(each) if is_known(each) else UNKNOWN, name)
        if found is None and libraries.is_cache_known and _LIBRARY_STEM.fullmatch(text_of(name)):
            self.process.note_not_found(f"lib{name}.so", frame.place, self.running.earlier_failures)
        return found

    def _load_sqlite_extension(self, frame: Frame, *given: Value, **_: Value) -> None:
        path = spread(lambda name: name if ".so" in name else f"{name}.so", either(given[:1]))
        self.process.open(path, RTLD["RTLD_GLOBAL"], frame.place)

    def _exit(self, *_: Value, **__: Value) -> None:
        raise self.error("SystemExit")

    def _get_variable(self, frame: Frame, *given: Value, **named: Value) -> Value:
        variables = self.process.variables_for([*given, *named.values()][:1])
        return spread(partial(dict_method, variables, "get"), *given, *named.values())

    def _set_variable(self, override: bool, frame: Frame, *given: Value, **_: Value) -> Value:
        if len(given) == 2:
            self.process.set_variable(given[0], given[1], override)
        return self._get_variable(frame, *given)

    def _unset_variable(self, frame: Frame, *given: Value, **_: Value) -> Value:
        value = self._get_variable(frame, *given)
        self.process.unset_variable(either(given[:1]))
        return value

    def _set_variables(self, frame: Frame, *given: Value, **named: Value) -> None:
        for table in (*given, named):
            for name, value in table.items() if isinstance(table, dict) else ():
                self.process.set_variable(name or None, value)

    def _imported_module(self, frame: Frame, *given: Value, **_: Value) -> Value:
        return either([spread(self.module_value, *given[:1]), given[1] if len(given) > 1 else None])

    def _import_module(self, frame: Frame, *given: Value, **named: Value) -> Value:
        name, package, *_ = *given, *named.values(), None, None
        names = spread(_absolute, name, package)
        results: list[Value] = []
        ways = [partial(self._import_named, results, each, frame) for each in choices(names)]
        self.fork(ways, frame) if len(ways) > 1 else ways[0]()
        return either(results)

    def _import_builtin(self, frame: Frame, *given: Value, **named: Value) -> Value:
        name, _, _, members, level, *_ = *given, None, None, None, None, None
        if named.get("level", level) == 1:
            name = spread(lambda each: frame.home.module.absolute(f".{each}"), name)
        module = self._import_module(frame, name)
        if named.get("fromlist", members):
            return module
        return spread(lambda each: self.module_value(each.partition(".")[0]), name)

    def _import_named(self, results: list[Value], name: Value, frame: Frame) -> None:
        if isinstance(name, str) and HOLE not in name:
            self.require(name, frame)
            chance, self.process.chance = self.process.chance, max(self.process.chance, Chance.POSSIBLE)
            try:
                self.import_modules(self.environment.finder.lineage(name), frame)
            finally:
                self.process.chance = chance
        results.append(self.module_value(name) if isinstance(name, str) else UNKNOWN)

    def _exec(self, frame: Frame, *given: Value, **_: Value) -> Value:
        """Only the imports in the text are followed."""
        text, namespace, *_rest = *given, None, None
        where = frame if namespace is None else namespace.frame if isinstance(namespace, Namespace) else None
        if where is None or not isinstance(text, str) or not is_known(text):
            return UNKNOWN
        for node in parse(text) or ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                node.lineno = where.line
                self.run_block([node], where)
        return UNKNOWN

    def _get_frame(self, frame: Frame, *given: Value, **_: Value) -> Value:
        found = frame.caller if given == (1,) else frame if given in ((), (0,)) else None
        return Object(dict.fromkeys(("f_globals", "f_locals"), Namespace(found))) if found else UNKNOWN

    def require(self, name: str, frame: Frame | None) -> None:
        """Raise what Python would if a module is not installed, where the code is ready for that.

        Elsewhere the module is taken to be there, since some are made at run time.
        """
        finder, is_tried = self.environment.finder, bool(frame and frame.tries)
        if finder.find(name):
            return
        if self.environment.names.is_built_in(name):
            self.unknowns += name not in _IN_EVERY_PYTHON
            return
        error = Raised("ModuleNotFoundError", "ImportError", causes=getattr(self.running.handling, "causes", ()))
        lineage, is_guarded = finder.lineage(name), self.process.catches(error, and_carries_on=True)
        if lineage and (not lineage[-1].folders or self.makes_names(lineage[-1])):
            self.unknowns += 1
            return
        if frame and not is_guarded:
            self.process.note_absent(name, frame.place)
        if is_tried or error.causes or (not lineage and is_guarded):
            raise error
        self.unknowns += bool(lineage)

    def makes_names(self, module: Module) -> bool:
        """Whether a module may have names or submodules that its source does not show."""
        source = self.environment.names.source(module)
        signs = ("sys.modules", "globals()", "__path__", "meta_path", "__getattr__", "import *", "exec(")
        return module.kind not in ("source", "namespace") or source.mentions(signs)

    def _sorted(self, frame: Frame, *given: Value, **named: Value) -> Value:
        """In an order that is not known, any item may be the first."""
        values = spread(self.environment.standard.functions["sorted"], *given)
        return [either([each, UNKNOWN]) for each in items_of(values)] if named else values

    def _getattr(self, frame: Frame, *given: Value, **_: Value) -> Value:
        if len(given) < 2 or not isinstance(given[1], str) or not is_known(given[1]):
            return UNKNOWN
        if len(given) > 2 and self._hasattr(frame, *given[:2]) is False:
            return given[2]
        return self.known_attribute(given[0], given[1], frame)

    def _hasattr(self, frame: Frame, *given: Value, **_: Value) -> Value:
        match given:
            case [Standard(owner), str(name)]:
                return self.environment.standard.has(f"{owner}.{name}")
            case [Module(kind="source") | Object() as owner, str(name)]:
                return self.attribute(owner, name, frame) is not UNBOUND or UNKNOWN
        return UNKNOWN

    def _super(self, frame: Frame, *_: Value, **__: Value) -> Value:
        """The parents of the class that holds the method, standing in for ``self``."""
        holder = frame.outer.variables.get("__class__") if frame.outer else None
        if not isinstance(holder, Object) or not frame.variables:
            return UNKNOWN
        return Object({"__self__": next(iter(frame.variables.values()))}, holder.parents)


def _absolute(name: str, package: str | None) -> str:
    rest = name.lstrip(".")
    if rest == name:
        return name
    base = str.rsplit(package, ".", len(name) - len(rest) - 1)[0]  # type: ignore[arg-type]
    return f"{base}.{rest}" if rest else base
