"""Choose, by their text, the statements and functions that are worth evaluating. Plain imports need no more."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from auditor.inputs.python.finder import Module
from auditor.inputs.python.names import Code, Names
from auditor.inputs.python.source import OPENERS, ImportStatement, Source, calls_in, imports_in, plain_import

_MOST_NESTED_CALLS = 4
_OPENS = (*OPENERS, "setdlopenflags", "load_extension")
_SIGNS = (*_OPENS, "find_library(", "import_module", "__import__", "environ.setdefault", "environ.update", "putenv")
_SETS_VARIABLE = re.compile(r"environ\[.*\] *\+?=(?!=)")
_COMMENT_OR_IMPORT = re.compile(r"#.*|\bimport ")
_GIVES_UP = re.compile(r"\braise\b|exit\(")
_NEVER = re.compile(r"if (?:[\w.]*TYPE_CHECKING|__name__ == .__main__.):")
_DEEP_ATTRIBUTE = re.compile(r"[ (\[](\w++\.\w++\.\w)")
_CALLS_EACH = re.compile(r"for (\w+) in .*:\s+(?:try:\s+)?(?:\w+ = )?\1\(\)")
_NEEDS_NO_ARGUMENT = re.compile(r"\s*def \w+\(\s*(self,?\s*)?(\)|\w+(: [^,=]+)? ?=)")


class Effects(NamedTuple):
    """What some code may do, going by its text and that of the functions that it calls."""

    may_do_anything: bool = False
    """Whether it may open a library, set a variable, or import a module whose name it works out."""
    imports: frozenset[Module] = frozenset()


_NOTHING, _ANYTHING = Effects(), Effects(may_do_anything=True)


class Action(NamedTuple):
    """A top-level statement that matters."""

    offset: int
    modules: list[Module] | None = None
    """What it imports, if it is a plain import of something that is installed. Any other must be evaluated."""
    effects: Effects = _ANYTHING


class Reader:
    """Calls into libraries are many and seldom matter, so they are looked for only if it ``watches_calls``.

    Everything matters in a module that ``is_users_own``.
    """

    def __init__(self, names: Names, is_users_own: Callable[[Module], bool], watches_calls: bool) -> None:
        self.watches_calls = watches_calls
        self._names = names
        self._finder = names.finder
        self._is_users_own = is_users_own
        self._absolute: dict[str, list[Module]] = {}
        """Import statements that mean the same in every module, and that many repeat."""
        self._effects: dict[Code, Effects] = {}
        self.actions = cache(lambda module: list(self._actions(module)))

    def _actions(self, module: Module) -> Iterator[Action]:
        is_standard, is_own = self._names.is_standard(module), self._is_users_own(module)
        for offset, text in self._names.source(module).statements:
            if is_own:
                yield Action(offset)
            elif known := self._absolute.get(text):
                yield Action(offset, known)
            elif found := plain_import(text):
                modules = self.imported_by(module, found)
                if not found.origin.startswith("."):
                    self._absolute[text] = modules
                if modules or not self._is_built_in(found):
                    yield Action(offset, modules or None)
            elif _NEVER.match(text) and "\nel" not in text:
                continue
            elif "import " in text or not is_standard:
                effects = self._effects_of_statement(Code(module, text), is_standard)
                if effects != _NOTHING:
                    yield Action(offset, effects=effects)

    def _effects_of_statement(self, code: Code, is_standard: bool) -> Effects:
        """At the top level every import counts, and so does the mere mention of a lazy submodule."""
        module, text = code
        imports = []
        if "import " in text:
            statements = imports_in(text)
            has_hidden_import = len(statements) < _COMMENT_OR_IMPORT.findall(text).count("import ")
            if has_hidden_import or _GIVES_UP.search(text) or not self._can_do_without(code, statements):
                return _ANYTHING
            imports = [found for each in statements for found in self.imported_by(module, each)]
        if is_standard:
            return Effects(imports=frozenset(imports))
        if _may_give_up_on_a_library(self._names.source(module), text):
            return _ANYTHING
        for name in _DEEP_ATTRIBUTE.findall(text) if text.count(".") > 1 else ():
            imports += self._names.lazy_submodule(module, name)
        effects = self.effects(code)
        return effects._replace(imports=effects.imports.union(imports)) if imports else effects

    def _can_do_without(self, code: Code, statements: list[ImportStatement]) -> bool:
        """Whether a statement carries on if one of its imports is not installed, or has no such import."""
        if code.text.startswith("try:") and code.text.count("\nexcept ImportError") == 1:
            statements = imports_in(code.text.partition("\nexcept ImportError")[2])
        return all(self.imported_by(code.module, each) or self._is_built_in(each) for each in statements)

    def _is_built_in(self, statement: ImportStatement) -> bool:
        return self._names.is_built_in(statement.origin or statement.names.split()[0])

    def imported_by(self, module: Module, statement: ImportStatement) -> list[Module]:
        """The modules that an import statement runs, parents first."""
        if not statement.origin:
            return [found for name, _ in statement.aliases() for found in self._finder.lineage(name)]
        origin = module.absolute(statement.origin)
        modules = list(self._finder.lineage(origin))
        if (package := self._finder.find(origin)) and package.folders:
            for name, _ in statement.aliases():
                if submodule := self._finder.find(f"{origin}.{name}"):
                    modules.append(submodule)
                elif lazy := self._names.lazy_origin(package, name):
                    modules += self._finder.lineage(lazy)
        return modules

    def imported_anywhere(self, code: Code) -> list[Module]:
        """What the imports in a piece of text would run, whatever surrounds them."""
        return [found for each in imports_in(code.text) for found in self.imported_by(code.module, each)]

    def opens(self, code: Code) -> bool:
        """Whether code names a function that opens libraries."""
        return any(map(code.text.__contains__, (*_OPENS, *self._names.source(code.module).opener_aliases)))

    def leads_to_opener(self, code: Code, depth: int = 2) -> bool:
        called = (self._names.meaning(code.module, name) for name in calls_in(code.text) if depth)
        return self.opens(code) or any(
            isinstance(each, Code) and self.leads_to_opener(each, depth - 1) for each in called
        )

    def effects(self, code: Code, depth: int = _MOST_NESTED_CALLS) -> Effects:
        if code not in self._effects:
            self._effects[code] = _NOTHING  # It may call itself.
            self._effects[code] = self._find_effects(code, depth)
        return self._effects[code]

    def _find_effects(self, code: Code, depth: int) -> Effects:
        module, text = code
        if (
            any(map(text.__contains__, (*_SIGNS, *self._names.source(module).opener_aliases)))
            or self._is_users_own(module)
            or ("environ[" in text and _SETS_VARIABLE.search(text))
            or ("for " in text and _CALLS_EACH.search(text))
        ):
            return _ANYTHING
        imports = self._imports_that_matter(code) if "import " in text else []
        for name in calls_in(text):
            imports += self._names.lazy_submodule(module, name)
            if isinstance(meaning := self._names.meaning(module, name), Code):
                if (inner := self.effects(meaning, depth - 1) if depth else _NOTHING).may_do_anything:
                    return _ANYTHING
                imports += inner.imports
            elif self.watches_calls and (meaning is not None or self._names.source(module).mentions(OPENERS)):
                return _ANYTHING
        return Effects(imports=frozenset(imports)) if imports else _NOTHING

    def _imports_that_matter(self, function: Code) -> list[Module]:
        """Functions often import their own project's Python modules, to break a cycle.

        That matters only in one that can be called with no arguments, as those that set a package up are.
        """
        project, sets_up = self._finder.project(function.module), _NEEDS_NO_ARGUMENT.match(function.text)
        return [
            found
            for found in self.imported_anywhere(function)
            if not self._names.is_standard(found)
            and (sets_up or found.kind == "extension" or self._finder.project(found) is not project)
        ]


def _may_give_up_on_a_library(source: Source, statement: str) -> bool:
    """As in ``if library is None: raise ImportError``."""
    return statement.startswith("if ") and source.has_openers and _GIVES_UP.search(statement) is not None
