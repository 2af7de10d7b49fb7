"""Follow calls: into the audited code's own functions, and into the parts of the standard library that matter."""

import ast
import re
from collections.abc import Callable
from functools import cached_property, partial

from auditor.inputs.python.expressions import ENVIRON, Expressions
from auditor.inputs.python.finder import Module
from auditor.inputs.python.loads import Chance
from auditor.inputs.python.operations import RTLD, dict_method, list_method, text_method
from auditor.inputs.python.process import FLAGS
from auditor.inputs.python.scopes import Frame
from auditor.inputs.python.source import OPENERS
from auditor.inputs.python.values import (
    HOLE,
    UNBOUND,
    UNKNOWN,
    Compiled,
    Exhausted,
    Function,
    Managed,
    Method,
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

_MOST_NESTED_CALLS = 16
_STEPS_FOR_A_VALUE = 40
"""What a function gets that neither imports nor opens anything, unless its result may lead to a library."""
_STEPS_FOR_A_PATH = 4000
_CTYPES = ("ctypes.CDLL", "ctypes.PyDLL", "ctypes.cdll.LoadLibrary", "ctypes.pydll.LoadLibrary", "_ctypes.dlopen")
_LIBRARY_STEM = re.compile(r"(?!lib)[\w+-]+(?:\.\d+)*")
_IN_EVERY_PYTHON = ("sys", "os", "os.path", "importlib", "importlib.metadata", "importlib.util", "pathlib")
_EXTENDS_PATH = ("sys.path.insert", "sys.path.append")
_DOES_NO_MATHS = re.compile(r"version|config|info|error|doc|register|^_*(get|set|is|has|add|init)(_|$)", re.IGNORECASE)


class Calls(Expressions):
    def call(self, callee: Value, arguments: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        self.step()
        if len(options := choices(callee)) > 1:
            results: list[Value] = []
            ways = [partial(self._call_into, results, each, arguments, keywords, frame) for each in options]
            self.fork(ways, frame)
            return either(results)
        if isinstance(callee, Function):
            if callee.is_decorated("contextmanager"):
                return Managed(callee, arguments, keywords)
            return self.follow(callee, arguments, keywords, frame)
        if isinstance(callee, Object):
            return self._construct(callee, arguments, keywords, frame)
        result = self._call_known(callee, arguments, keywords, frame)
        self.unknowns += result is UNKNOWN
        return result

    def _call_into(self, results: list[Value], *call: Value) -> None:
        results.append(self.call(*call))

    def _call_known(self, callee: Value, arguments: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        match callee:
            case Standard(name) if name in self._acting:
                return self._acting[name](
                    frame, *arguments, **{key: keywords[key] for key in keywords.keys() - {"frame"}}
                )
            case Standard(name) if name in self.environment.standard.functions:
                return (
                    spread(self.environment.standard.functions[name], *arguments)
                    if not keywords or name.startswith("glob")
                    else UNKNOWN
                )
            case Method(str(text), name):
                return spread(partial(text_method, text, name, keywords), *arguments)
            case Method(list(items), name):
                return list_method(items, name, arguments, is_sure=not self.doubts)
            case Method(dict(table), name):
                return spread(partial(dict_method, table, name), *arguments)
            case partial():
                return spread(callee, *arguments)
            case Compiled(path, name):
                self._call_compiled(path, name)
        return UNKNOWN

    def _call_compiled(self, path: str, name: str) -> None:
        environment, process = self.environment, self.process
        if name in environment.profiles.plug_in_callers:
            for module in environment.finder.found_at(path):
                process.open_plug_ins(module, name)
        is_sure = process.chance is Chance.CERTAIN and not process.is_quiet
        if is_sure and environment.reader.watches_calls and not _DOES_NO_MATHS.search(name):
            process.loads.use(path)
            process.changes += 1

    def _value_Call(self, node: ast.Call, frame: Frame) -> Value:
        callee = self.evaluate(node.func, frame)
        arguments = self.evaluate_all(node.args, frame)
        keywords: dict[str, Value] = {}
        for word in node.keywords:
            value = self.evaluate(word.value, frame)
            given = {word.arg: value} if word.arg else value if isinstance(value, dict) else {"": UNKNOWN}
            keywords |= {key if isinstance(key, str) else "": each for key, each in given.items()}
        if self.process.is_in_own_code and arguments and ast.unparse(node.func) in _EXTENDS_PATH:
            self.process.add_to_module_path(arguments[-1])
        frame.line, opens = node.lineno, self.process.certain_opens
        result = self.call(callee, arguments, keywords, frame)
        if isinstance(node.func, ast.Attribute) and arguments and self.process.certain_opens == opens:
            flags = self._flags_of_opener(node.func, callee, [*arguments[1:], *keywords.values()], frame)
            result = result if flags is None else self.process.open(arguments[0], flags, frame.place)
        return result

    def _flags_of_opener(self, function: ast.Attribute, callee: Value, rest: list[Value], frame: Frame) -> Value:
        """The flags that a call opens its first argument with, where its source could not be seen to. Else None."""
        profiles = self.environment.profiles
        if function.attr in profiles.opener_names:
            head, _, tail = ast.unparse(function).partition(".")
            if opener := profiles.opener(f"{self.environment.names.origin(frame.home.module, head)}.{tail}"):
                return FLAGS[opener.mode]
        is_hidden = all(each is UNKNOWN or isinstance(each, Compiled) for each in choices(callee))
        return [*rest, 0][0] if is_hidden and function.attr in OPENERS else None

    def follow(
        self,
        function: Function,
        arguments: list[Value],
        keywords: dict[str, Value],
        caller: Frame,
        on_yield: Callable[[Value], None] | None = None,
    ) -> Value:
        """Follow the body of a function. One that is wanted only for its result is given up if it takes long."""
        if self.depth >= _MOST_NESTED_CALLS:
            raise Exhausted
        frame = Frame(function.outer.home, function.outer.statement, function.outer)
        frame.on_yield, frame.has_arguments = on_yield, bool(arguments or keywords)
        frame.seeks_library = caller.seeks_library or self.environment.names.source(caller.home.module).has_openers
        before, had = (self.process.chance, self.doubts), self.steps_left
        allowed = _STEPS_FOR_A_PATH if frame.seeks_library else _STEPS_FOR_A_VALUE
        is_cut_short = not on_yield and not self.matters(self.environment.reader.effects(function.code))
        if is_cut_short and not self._is_worth_a_try(frame):
            self.unknowns += 1
            return UNKNOWN
        # A call for a value leaves half of the steps, so that several cannot starve a load that comes after them.
        self.steps_left = allowed = min(had // 2, allowed) if is_cut_short else had
        self.depth += 1
        if frame.home.source.has_openers and not self.process.is_quiet:
            self.followed.add(function.node)
            self.process.changes += 1
        try:
            self._bind(function, [*function.bound, *arguments], keywords, frame)
            return self._body(function.node, frame, before)
        except Exhausted:
            if not is_cut_short:
                raise
            self.unknowns += 1
            return UNKNOWN
        finally:
            self.depth -= 1
            self.steps_left = had - (allowed - self.steps_left)
            self.process.chance, self.doubts = before

    def _is_worth_a_try(self, frame: Frame) -> bool:
        """Whether to follow a call that loads nothing. Most that take arguments have no bearing on any load."""
        if self.process.chance is Chance.REMOTE and not frame.seeks_library:
            return False
        is_near = self.depth < (1 if frame.has_arguments else 3)
        return is_near or frame.seeks_library or self.running.handling is not None

    def _body(self, node: ast.FunctionDef | ast.Lambda, frame: Frame, before: tuple[Chance, int]) -> Value:
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body, frame)
        if self.run_block(node.body, frame) is None:
            frame.returned.append(None)
        self.rejoin("return", frame, 0, before)
        return frame.yielded if frame.yielded or "yield" in frame.text_of(node) else either(frame.returned)

    def _bind(self, function: Function, arguments: list[Value], keywords: dict[str, Value], frame: Frame) -> None:
        """The keyword with no name stands for any that were passed in a way that is not known."""
        wanted, variables = function.node.args, frame.variables
        names = [each.arg for each in (*wanted.posonlyargs, *wanted.args)]
        defaults: dict[str, ast.expr | None] = dict(zip(reversed(names), reversed(wanted.defaults), strict=False))
        defaults |= zip((each.arg for each in wanted.kwonlyargs), wanted.kw_defaults, strict=True)
        variables.update(zip(names, arguments, strict=False))
        for name in (*names[len(arguments) :], *(each.arg for each in wanted.kwonlyargs)):
            default = None if name in keywords or "" in keywords else defaults.get(name)
            variables[name] = self.evaluate(default, function.outer) if default else keywords.get(name, UNKNOWN)
        if wanted.vararg:
            variables[wanted.vararg.arg] = tuple(arguments[len(names) :])
        if wanted.kwarg:
            variables[wanted.kwarg.arg] = {
                key or UNKNOWN: each for key, each in keywords.items() if key not in variables
            }

    def _construct(self, class_: Object, arguments: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        instance = Object({}, (class_,)) if class_.is_class else class_
        method = self.attribute(instance, "__init__" if class_.is_class else "__call__", frame)
        if method is UNBOUND and any(isinstance(each, Standard) and each.name in _CTYPES for each in class_.parents):
            return self._dlopen(frame, *arguments[:2], **{key: keywords[key] for key in keywords.keys() & {"mode"}})
        result = self.call(method, arguments, keywords, frame)
        return instance if class_.is_class else result

    @cached_property
    def _acting(self) -> dict[str, Callable[..., Value]]:
        """The functions of the standard library that need the process or the evaluator. Each takes any arguments."""
        return {
            **dict.fromkeys(_CTYPES, self._dlopen),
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
            "sys.modules.get": self._imported_module,
            "sorted": self._sorted,
            "getattr": self._getattr,
            "hasattr": self._hasattr,
            "super": self._super,
        }

    def _dlopen(self, frame: Frame, *given: Value, **named: Value) -> Value:
        path = given[0] if given else named.get("name", UNKNOWN)
        flags = given[1] if len(given) > 1 else named.get("mode", named.get("", 0))
        return self.process.open(path, flags, frame.place)

    def _find_library(self, frame: Frame, *given: Value, **named: Value) -> Value:
        name, libraries = either([*given, *named.values()]), self.environment.libraries
        found = spread(lambda each: libraries.find_library(each) if is_known(each) else UNKNOWN, name)
        if found is None and libraries.is_cache_known and _LIBRARY_STEM.fullmatch(text_of(name)):
            self.process.note_not_found(f"lib{name}.so", frame.place)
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
        if is_tried or (not lineage and (error.causes or is_guarded)):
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
