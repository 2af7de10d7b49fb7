"""Walk statements in the order in which they run, and say how sure each import and call is."""

import ast
from collections.abc import Callable, Iterator

from auditor.python.conditions import Conditions, dotted
from auditor.python.effects import Chance

Action = ast.Import | ast.ImportFrom | ast.Call | ast.Assign
Reached = Iterator[tuple[Action, Chance]]

_CATCHES_FAILED_LOAD = frozenset({"ImportError", "OSError", "Exception", "BaseException"})


class Flow:
    """``fails`` says whether an import statement names a module that is not installed.

    ``doubt`` is the chance of a branch whose condition cannot be decided.
    """

    def __init__(
        self, conditions: Conditions, fails: Callable[[ast.Import | ast.ImportFrom], bool], doubt: Chance
    ) -> None:
        self._doubt = doubt
        self._conditions = conditions
        self._fails = fails

    def run(self, body: list[ast.stmt], chance: Chance = Chance.CERTAIN) -> Reached:
        for statement in body:
            yield from self._statement(statement, chance)
            returns = self._returns([statement])
            if returns or isinstance(statement, ast.Raise):
                return
            if returns is None:
                chance = min(chance, Chance.POSSIBLE)

    def _statement(self, statement: ast.stmt, chance: Chance) -> Reached:
        match statement:
            case ast.Import() | ast.ImportFrom():
                yield statement, chance
            case ast.If(test, body, otherwise):
                yield from _calls(test, chance)
                for branch in (branches := self._branches(test, body, otherwise)):
                    yield from self.run(branch, chance if len(branches) == 1 else self._doubt)
            case ast.Try():
                yield from self._try(statement, chance)
            case ast.With(items, body):
                yield from (call for item in items for call in _calls(item, chance))
                suppresses = any(ast.unparse(item).partition("(")[0].endswith("suppress") for item in items)
                yield from self.run(body, min(chance, Chance.CAUGHT) if suppresses else chance)
            case ast.For(_, head, body) | ast.While(head, body):
                yield from _calls(head, chance)
                yield from self.run(body, chance)
            case ast.Match(_, cases):
                yield from (action for case in cases for action in self.run(case.body, self._doubt))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                pass
            case _:
                yield from _calls(statement, chance)
                if isinstance(statement, ast.Assign):
                    yield statement, chance

    def _branches(self, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt]) -> list[list[ast.stmt]]:
        truth = self._conditions.truth(test)
        return [body, otherwise] if truth is None else [body if truth else otherwise]

    def _try(self, statement: ast.Try, chance: Chance) -> Reached:
        inner = min(chance, Chance.CAUGHT) if any(map(carries_on, statement.handlers)) else chance
        for index, step in enumerate(statement.body):
            if isinstance(step, ast.Import | ast.ImportFrom) and self._fails(step):
                yield from self.run(statement.body[: index + 1], inner)
                yield from (action for handler in statement.handlers[:1] for action in self.run(handler.body, chance))
                break
        else:
            yield from self.run(statement.body + statement.orelse, inner)
            for handler in statement.handlers:
                if not _raises(handler):
                    yield from self.run(handler.body, min(chance, Chance.POSSIBLE))
        yield from self.run(statement.finalbody, chance)

    def _returns(self, body: list[ast.stmt]) -> bool | None:
        """Whether running ``body`` ends the function: None if it may."""
        outcomes: set[bool | None] = {False}
        for statement in body:
            match statement:
                case ast.Return():
                    return True
                case ast.If(test, first, second) if any(self._returns(part) is not False for part in (first, second)):
                    branches = set(map(self._returns, self._branches(test, first, second)))
                    outcomes.add(branches.pop() if len(branches) == 1 else None)
        return True if True in outcomes else None if None in outcomes else False


def _calls(node: ast.AST, chance: Chance) -> Reached:
    """Arguments come before the call that takes them."""
    calls = []
    pending = [(node, chance)]
    while pending:
        node, chance = pending.pop()
        if isinstance(node, ast.Call):
            calls.append((node, chance))
        elif isinstance(node, ast.IfExp | ast.BoolOp):
            chance = min(chance, Chance.POSSIBLE)
        if not isinstance(node, ast.Lambda):
            pending += ((child, chance) for child in ast.iter_child_nodes(node))
    return reversed(calls)


def carries_on(handler: ast.ExceptHandler) -> bool:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    catches = any(type_ is None or dotted(type_) in _CATCHES_FAILED_LOAD for type_ in types)
    return catches and not _raises(handler)


def _raises(handler: ast.ExceptHandler) -> bool:
    match handler.body[-1]:
        case ast.Expr(ast.Call(function)):
            return dotted(function) == "sys.exit"
        case last:
            return isinstance(last, ast.Raise)
