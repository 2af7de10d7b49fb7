"""Read a module's source for the effects of importing it, following the functions that it calls meanwhile."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import islice

from msgspec.structs import replace

from auditor.python.conditions import Conditions, dotted, facts_of
from auditor.python.effects import Assign, Chance, Effect, Import, Open, SetFlags, Use
from auditor.python.finder import Finder, Module
from auditor.python.flow import Action, Flow
from auditor.python.libraries import Libraries
from auditor.python.names import Code, Names
from auditor.python.source import ImportStatement, calls_in, imports_in, literals_in, parse, plain_import
from auditor.scenario import Mode

OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "load_library", "dlopen")

_MOST_NESTED_CALLS = 4
_DYNAMIC_IMPORTS = ("import_module", "__import__")
_TAKES_A_NAME = re.compile("|".join((*OPENERS, *_DYNAMIC_IMPORTS)))
_SIGNS = (*OPENERS, *_DYNAMIC_IMPORTS, "import ", "environ[", "environ.setdefault", "putenv")
_ONLY_ASKS = re.compile(r"version|config|info|error|doc|register|^_*(get|set|is|has|add|init)", re.IGNORECASE)
"""Functions that, going by their names, do no arithmetic."""


class Reader:
    def __init__(
        self,
        finder: Finder,
        names: Names,
        libraries: Libraries,
        version: tuple[int, int] | None,
        variables: Mapping[str, str],
    ) -> None:
        self._finder = finder
        self._names = names
        self._libraries = libraries
        self._version = version
        self._variables = variables
        self._matters: dict[Code, bool] = {}
        self._shared: dict[tuple[Code, Code | None], list[Effect]] = {}
        self._depth = 0
        self._modules = cache(self._lineage)
        self.watches_calls = False

    def watch_calls(self) -> None:
        self.watches_calls = True
        self._matters.clear()
        self._shared.clear()

    def effects(self, module: Module) -> Iterator[Effect]:
        is_standard = self._names.is_standard(module)
        for statement in self._names.source(module).statements:
            if found := plain_import(statement):
                yield from self._import(module, found, Chance.CERTAIN)
            elif statement.startswith("if TYPE_CHECKING:") and "\nel" not in statement:
                continue
            elif "import " in statement if is_standard else self._leads_somewhere(Code(module, statement)):
                yield from self._run(Code(module, statement), None)

    def _leads_somewhere(self, code: Code, depth: int = _MOST_NESTED_CALLS) -> bool:
        """A quick test on the text, which spares most code from being parsed."""
        if code not in self._matters:
            self._matters[code] = False
            self._matters[code] = any(sign in code.text for sign in _SIGNS) or any(
                self._call_leads_somewhere(code.module, name, depth) for name in calls_in(code.text)
            )
        return self._matters[code]

    def _call_leads_somewhere(self, module: Module, name: str, depth: int) -> bool:
        meaning = self._names.meaning(module, name)
        if isinstance(meaning, Code):
            return depth > 0 and self._leads_somewhere(meaning, depth - 1)
        return bool(self._used(module, name))

    def _run(self, code: Code, arguments: Code | None) -> Iterator[Effect]:
        """Run a statement, or the body of a function that was called with ``arguments``."""
        module = code.module
        body = parse(code.text)
        if body is None:
            for found in imports_in(code.text):
                yield from self._import(module, found, Chance.POSSIBLE)
            return
        if body and isinstance(body[0], ast.FunctionDef):
            body = body[0].body
        conditions = Conditions(self._names.source(module), facts_of(module.name, self._version), self._variables)
        flow = Flow(conditions, partial(self._is_absent, module), Chance.REMOTE if arguments else Chance.POSSIBLE)
        for action, chance in flow.run(body):
            if chance is not Chance.REMOTE:
                yield from self._act(module, action, chance, arguments)
            elif isinstance(action, ast.Call) and _TAKES_A_NAME.search(dotted(action.func)):
                yield from self._act(module, action, Chance.POSSIBLE, arguments)

    def _act(self, module: Module, action: Action, chance: Chance, arguments: Code | None) -> Iterator[Effect]:
        match action:
            case ast.Import() | ast.ImportFrom():
                yield from self._import(module, _statement(action), chance)
            case ast.Assign([ast.Subscript(table, ast.Constant(str(name)))], ast.Constant(str(value))):
                if dotted(table).endswith("environ"):
                    yield Assign(chance, name, value, override=True)
            case ast.Call() if not self._names.is_standard(module):
                yield from self._call(module, action, chance, arguments)

    def _import(self, module: Module, statement: ImportStatement, chance: Chance) -> Iterator[Import]:
        if not statement.origin:
            for name, _ in statement.aliases():
                yield from self._modules(name, chance)
            return
        origin = module.absolute(statement.origin)
        yield from self._modules(origin, chance)
        if (package := self._finder.find(origin)) and package.folders:
            for name, _ in statement.aliases():
                if submodule := self._finder.find(f"{origin}.{name}"):
                    yield Import(chance, submodule)
                elif lazy := self._names.lazy_origin(package, name):
                    yield from self._modules(lazy, chance)

    def _lineage(self, name: str, chance: Chance) -> list[Import]:
        return [Import(chance, module) for module in self._finder.lineage(name)]

    def _is_absent(self, module: Module, node: ast.Import | ast.ImportFrom) -> bool:
        """Only a top-level name can be known to be absent: packages invent submodules as they run."""
        statement = _statement(node)
        top = module.absolute(statement.origin or statement.names).partition(".")[0].partition(",")[0].split()[0]
        return top not in sys.stdlib_module_names and not self._finder.find(top)

    def _call(self, module: Module, call: ast.Call, chance: Chance, outer: Code | None) -> Iterator[Effect]:
        name = dotted(call.func)
        last = name.rpartition(".")[2]
        meaning = self._names.meaning(module, name)
        constants = [node.value for node in call.args if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        if name.endswith(("environ.setdefault", "putenv")) and len(constants) == 2:
            yield Assign(chance, constants[0], constants[1], override=last == "putenv")
        elif last == "setdlopenflags":
            yield SetFlags(chance, *self._mode(module, call.args))
        elif last in _DYNAMIC_IMPORTS and call.args:
            yield from self._dynamic_import(module, call.args[0], chance, outer)
        elif last in OPENERS and call.args and not (isinstance(meaning, Code) and meaning.module is module):
            yield from self._open(module, call, chance, outer)
        elif isinstance(meaning, Code):
            effects = self._once(meaning, _arguments(module, call, meaning)) if self._leads_somewhere(meaning) else []
            yield from (replace(effect, chance=min(chance, effect.chance)) for effect in effects)
        else:
            yield from (Use(chance, path) for path in self._used(module, name))

    def _once(self, code: Code, arguments: Code | None) -> list[Effect]:
        """The effects of code that many callers share. A recursive call has none."""
        key = code, arguments
        if key not in self._shared and self._depth <= _MOST_NESTED_CALLS:
            self._shared[key] = []
            self._depth += 1
            self._shared[key] = list(dict.fromkeys(self._run(code, arguments)))
            self._depth -= 1
        return self._shared.get(key, [])

    def _dynamic_import(self, module: Module, name: ast.expr, chance: Chance, outer: Code | None) -> Iterator[Import]:
        """A computed name is one of the nearest strings that name a module, here or in this package."""
        ring = [Code(module, _text([name])), *filter(None, [outer])]
        for text in islice(self._names.surroundings(ring), 3):
            names = [found for literal in literals_in(text) if (found := self._module_named(module, literal))]
            if names or isinstance(name, ast.Constant):
                for found in names:
                    yield from self._modules(found, chance if len(names) == 1 else Chance.POSSIBLE)
                return

    def _module_named(self, module: Module, literal: str) -> str | None:
        readings = (module.absolute(literal), module.absolute(f".{literal}"))
        return next(filter(self._finder.find, readings), None) if literal.strip(".") else None

    def _open(self, module: Module, call: ast.Call, chance: Chance, outer: Code | None) -> Iterator[Open]:
        path, *rest = call.args
        mode, _ = self._mode(module, [*rest, *(word.value for word in call.keywords)])
        if "RTLD_NOLOAD" in ast.unparse(call):
            return
        if isinstance(path, ast.Constant) and not (dotted(call.func).endswith("load_library") and rest):
            name = path.value
            if isinstance(name, str) and (chance > Chance.POSSIBLE or self._libraries.exists(name)):
                yield Open(chance, name, mode)
            return
        ring = [Code(module, _text([path])), *filter(None, [outer])]
        paths, exact = self._libraries.match(module, self._names.surroundings(ring))
        chance = chance if len(paths) == 1 else Chance.POSSIBLE
        # A wrong guess in the global scope would change how everything after it binds.
        yield from (Open(chance, found, mode if exact or chance > Chance.POSSIBLE else "local") for found in paths)

    def _mode(self, module: Module, flags: list[ast.expr]) -> tuple[Mode, bool]:
        text = " ".join(islice(self._names.surroundings([Code(module, _text(flags))]), 2))
        mode: Mode = "global" if "RTLD_GLOBAL" in text else "deepbind" if "RTLD_DEEPBIND" in text else "local"
        return mode, "RTLD_LAZY" in text

    def _used(self, module: Module, name: str) -> list[str]:
        """The library that a call enters: an extension module, or one whose handle the module keeps in a variable."""
        handle, _, function = name.rpartition(".")
        if not self.watches_calls or _ONLY_ASKS.search(function):
            return []
        if isinstance(meaning := self._names.meaning(module, name), Module):
            return [meaning.path]
        if handle.isidentifier() and self._names.source(module).mentions(OPENERS):
            values = (Code(module, value) for value in self._names.source(module).assignments(handle))
            effects = (effect for value in values if self._leads_somewhere(value) for effect in self._once(value, None))
            return [effect.path for effect in effects if isinstance(effect, Open)]
        return []


def _statement(node: ast.Import | ast.ImportFrom) -> ImportStatement:
    origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
    return ImportStatement(origin, ",".join(alias.name for alias in node.names))


def _arguments(caller: Module, call: ast.Call, function: Code) -> Code | None:
    """Their text is kept only for a function that may open or import what they name, so that other calls are alike."""
    values = [*call.args, *(word.value for word in call.keywords)]
    if _TAKES_A_NAME.search(function.text) and values:
        return Code(caller, _text(values))
    return Code(function.module, "") if values else None


def _text(nodes: list[ast.expr]) -> str:
    return ", ".join(map(ast.unparse, nodes))
