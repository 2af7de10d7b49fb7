"""Where names live: the globals of a module, and the variables of the code that is being followed."""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from auditor.inputs.python.finder import Module
from auditor.inputs.python.source import Source, Statement
from auditor.inputs.python.values import UNBOUND, Value

Leaving = Literal["return", "break", "continue"]


class Outcome(NamedTuple):
    """What one way through some code leaves behind."""

    how: Leaving | None
    variables: dict[str, Value]
    flags: Value
    """Those of ``sys.setdlopenflags``."""


class Place(NamedTuple):
    """A line of a module, counted from the top-level statement that starts at ``offset``."""

    module: Module
    offset: int
    line: int = 1


class Globals:
    """The top level of one module. Most statements are never run, so a name is worked out when it is asked for."""

    def __init__(self, module: Module, source: Source) -> None:
        self.module = module
        self.source = source
        self.position = len(source.text)
        """The offset of the statement that is running, or the end."""
        self.bound: dict[int, dict[str, Value]] = {}
        """What each statement that has run has bound, by its offset."""
        self._set_elsewhere: dict[str, set[int]] = {}

    def find(self, name: str, before: int, run: Callable[["Globals", int], None]) -> Value:
        """The value of a name once the statement at ``before`` has run. ``run`` runs one that was passed over."""
        for offset in sorted({*self.source.binders(name), *self._set_elsewhere.get(name, ())}, reverse=True):
            if offset <= before:
                if offset not in self.bound:
                    run(self, offset)
                if name in self.bound[offset]:
                    return self.bound[offset][name]
        return UNBOUND

    def set(self, name: str, value: Value) -> None:
        """Bind a name from inside a function, or from another module."""
        self.bound.setdefault(self.position, {})[name] = value
        self._set_elsewhere.setdefault(name, set()).add(self.position)


class Frame:
    """One top-level statement, class body or call that is being followed."""

    def __init__(self, home: Globals, statement: Statement, outer: "Frame | None" = None) -> None:
        self.home = home
        self.statement = statement
        """The top-level statement or definition that holds the code."""
        self.outer = outer
        self.caller: Frame | None = None
        self.variables: dict[str, Value] = {}
        self.global_names: set[str] = set()
        self.has_arguments = False
        self.seeks_library = False
        """Whether it was called from a module that opens libraries, and so may be working out a path."""
        self.returned: list[Value] = []
        self.yielded: list[Value] = []
        self.on_yield: Callable[[Value], None] | None = None
        self.left: list[Outcome] = []
        """The ways that have left early, and have not yet arrived where they lead."""
        self.tries = 0
        """How many ``try`` blocks it stands in."""
        self.line = 1

    def chain(self) -> Iterator["Frame"]:
        """This frame and those around it, short of the top level, whose names are in ``home``."""
        frame = self
        while frame.outer:
            yield frame
            frame = frame.outer

    @property
    def place(self) -> Place:
        return Place(self.home.module, self.statement.offset, self.line)

    def text_of(self, node: ast.stmt | ast.expr) -> str:
        return _lines(self.statement.text, node.lineno, node.end_lineno)


@lru_cache(maxsize=1024)
def _lines(text: str, first: int, last: int | None) -> str:
    return "\n".join(text.split("\n")[first - 1 : last])
