"""Follow statements in the order in which they run."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from auditor.inputs.python.calls import Calls
from auditor.inputs.python.expressions import ENVIRON
from auditor.inputs.python.finder import Module
from auditor.inputs.python.handlers import Handler, kinds_caught, kinds_of, name_of
from auditor.inputs.python.loads import Chance
from auditor.inputs.python.names import Code
from auditor.inputs.python.operations import binary
from auditor.inputs.python.scopes import Frame, Leaving
from auditor.inputs.python.source import ImportStatement
from auditor.inputs.python.state import Way
from auditor.inputs.python.values import (
    UNKNOWN,
    Function,
    Imported,
    Managed,
    Object,
    Raised,
    Standard,
    Value,
    choices,
    either,
    items_of,
    spread,
    text_of,
)

_MOST_ROUNDS = 16
"""Of a ``while`` loop. A ``for`` loop with more items than this is a long one."""
_FIRST_ROUNDS = 3
_CLASS_NAME = re.compile(r"[A-Z]+[a-z]")


class Statements(Calls):
    """Each kind of node has a method that is named after it. Any other kind does nothing."""

    def run_block(self, body: Sequence[ast.stmt], frame: Frame) -> Leaving | None:
        for node in body:
            self.step()
            frame.line = node.lineno
            method = getattr(self, f"_run_{type(node).__name__}", None)
            leaving: Leaving | None = method(node, frame) if method else None
            if leaving:
                return leaving
        return None

    def assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        match target:
            case ast.Name(name):
                self._bind_name(name, value, frame)
            case ast.Tuple(targets) | ast.List(targets):
                fits = [each for each in choices(value) if isinstance(each, list | tuple) and len(each) == len(targets)]
                rest = [UNKNOWN] * (len(fits) < len(choices(value)))
                for index, inner in enumerate(targets):
                    self.assign(inner, either([*(each[index] for each in fits), *rest]), frame)
            case ast.Starred(inner):
                self.assign(inner, UNKNOWN, frame)
            case ast.Attribute(owner, name):
                self._set_attribute(self.evaluate(owner, frame), name, value)
            case ast.Subscript(whole, index):
                self._set_item(self.evaluate(whole, frame), self.evaluate(index, frame), value)

    def _bind_name(self, name: str, value: Value, frame: Frame) -> None:
        if name in frame.global_names:
            self.process.changes += 1
            frame.home.set(name, either([self.look_up(name, frame), value]) if self.doubts else value)
        else:
            frame.variables[name] = value

    def _set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Object):
            owner.attributes[name] = either([owner.find(name), value]) if self.doubts else value
        elif isinstance(owner, Module):
            self.process.changes += 1
            self.globals_of(owner).set(name, UNKNOWN if self.doubts else value)

    def _set_item(self, whole: Value, index: Value, value: Value) -> None:
        if whole == ENVIRON:
            self.process.set_variable(index, value)
        elif isinstance(whole, dict):
            whole[index if isinstance(index, str | int) and not self.doubts else UNKNOWN] = value
        elif isinstance(whole, list):
            whole[:] = [UNKNOWN]

    def _run_Expr(self, node: ast.Expr, frame: Frame) -> None:
        self.evaluate(node.value, frame)

    def _run_Assign(self, node: ast.Assign | ast.AnnAssign, frame: Frame) -> None:
        if node.value is None:
            return
        value = self.evaluate(node.value, frame)
        if not frame.outer and value in ([], {}) and not frame.home.source.has_openers:
            # An empty table at the top level is filled by code that may not be followed.
            value = UNKNOWN
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            self.assign(target, value, frame)

    _run_AnnAssign = _run_Assign

    def _run_AugAssign(self, node: ast.AugAssign, frame: Frame) -> None:
        values = self.evaluate(node.target, frame), self.evaluate(node.value, frame)
        self.assign(node.target, spread(partial(binary, type(node.op)), *values), frame)

    def _run_Delete(self, node: ast.Delete, frame: Frame) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript) and self.evaluate(target.value, frame) == ENVIRON:
                self.process.unset_variable(self.evaluate(target.slice, frame))

    def _run_Global(self, node: ast.Global, frame: Frame) -> None:
        frame.global_names.update(node.names if frame.outer else ())

    def _run_FunctionDef(self, node: ast.FunctionDef, frame: Frame) -> None:
        self._bind_name(node.name, Function(node, frame), frame)

    def _run_ClassDef(self, node: ast.ClassDef, frame: Frame) -> None:
        class_ = Object({"__name__": node.name}, tuple(self.evaluate_all(node.bases, frame)), is_class=True)
        around, body = Frame(frame.home, frame.statement, frame), Frame(frame.home, frame.statement, frame)
        around.variables, body.variables = {"__class__": class_}, class_.attributes
        for member in node.body:
            if isinstance(member, ast.FunctionDef):
                class_.attributes.setdefault(member.name, Function(member, around))
            elif isinstance(member, ast.Assign | ast.AnnAssign) and not isinstance(member.value, ast.Call):
                self._run_Assign(member, body)
        self._bind_name(node.name, class_, frame)

    def _run_Return(self, node: ast.Return, frame: Frame) -> Leaving:
        frame.returned.append(node.value and self.evaluate(node.value, frame))
        return "return"

    def _run_Break(self, node: ast.Break, frame: Frame) -> Leaving:
        return "break"

    def _run_Continue(self, node: ast.Continue, frame: Frame) -> Leaving:
        return "continue"

    def _run_Raise(self, node: ast.Raise, frame: Frame) -> None:
        handled = self.running.handling
        if handled and (node.exc is None or (isinstance(node.exc, ast.Name) and node.exc.id in frame.variables)):
            raise handled
        kinds = kinds_of(name_of(node.exc)) if node.exc else []
        class_ = self.evaluate(node.exc.func, frame) if isinstance(node.exc, ast.Call) else None
        for base in class_.parents if isinstance(class_, Object) else ():
            kinds += kinds_of(base.name) if isinstance(base, Standard) else []
        raise self.error(*kinds)

    def _run_Assert(self, node: ast.Assert, frame: Frame) -> None:
        if self.holds(node.test, frame) is False:
            raise self.error("AssertionError")

    def _run_Import(self, node: ast.Import, frame: Frame) -> None:
        for alias in node.names:
            self._import(alias.name, ImportStatement("", alias.name), frame)
            top = alias.name.partition(".")[0]
            self._bind_name(alias.asname or top, self.module_value(alias.name if alias.asname else top), frame)

    def _run_ImportFrom(self, node: ast.ImportFrom, frame: Frame) -> None:
        origin = "." * node.level + (node.module or "")
        absolute = frame.home.module.absolute(origin)
        self._import(absolute, ImportStatement(origin, ",".join(alias.name for alias in node.names)), frame)
        module = self.module_value(absolute)
        for alias in node.names:
            if frame.tries and alias.name != "*":
                self._require_member(module, alias.name)
            self._bind_name(alias.asname or alias.name, Imported(module, alias.name), frame)

    def _import(self, name: str, statement: ImportStatement, frame: Frame) -> None:
        if not self.process.is_quiet:
            self.import_modules(self.environment.reader.imported_by(frame.home.module, statement), frame)
        self.require(name, frame)

    def _require_member(self, module: Value, name: str) -> None:
        if not isinstance(module, Module):
            self.unknowns += 1
        elif not self.environment.finder.find(f"{module.name}.{name}"):
            source = self.environment.names.source(module)
            if not source.mentions((name,)) and not self.makes_names(module):
                raise Raised("ImportError")

    def _run_If(self, node: ast.If, frame: Frame) -> Leaving | None:
        known = self.holds(node.test, frame)
        if known is None and not frame.tries:
            # A check is taken to pass.
            raises = [bool(body) and isinstance(body[-1], ast.Raise) for body in (node.body, node.orelse)]
            known = raises[1] if raises[0] != raises[1] else None
        if known is not None:
            return self.run_block(node.body if known else node.orelse, frame)
        ways = [partial(self.run_block, body, frame) for body in (node.body, node.orelse)]
        return self.fork(ways, frame, self._doubt(node.test, frame))

    def _doubt(self, test: ast.expr, frame: Frame) -> Chance:
        if not frame.has_arguments or self.environment.is_users_own(frame.home.module):
            return Chance.POSSIBLE
        names = (node.id for node in ast.walk(test) if isinstance(node, ast.Name))
        return Chance.REMOTE if any(name in frame.variables for name in names) else Chance.POSSIBLE

    def _run_Match(self, node: ast.Match, frame: Frame) -> Leaving | None:
        self.evaluate(node.subject, frame)
        ways: list[Way] = [partial(self.run_block, case.body, frame) for case in node.cases]
        return self.fork([*ways, lambda: None], frame, self._doubt(node.subject, frame))

    def _run_For(self, node: ast.For, frame: Frame) -> Leaving | None:
        def round_(item: Value) -> Leaving | None:
            self.assign(node.target, item, frame)
            return self.run_block(node.body, frame)

        def perhaps_round(item: Value) -> Leaving | None:
            named = either(each for each in choices(item) if each is not UNKNOWN)
            return self.fork([partial(round_, named), lambda: None], frame, self._doubt(node.iter, frame))

        items = self._items_worth_a_round(items_of(self.evaluate(node.iter, frame)), node, frame)
        rounds = (partial(perhaps_round if UNKNOWN in choices(item) else round_, item) for item in items)
        return self._loop(rounds, node.orelse, frame)

    def _items_worth_a_round(self, items: list[Value], node: ast.For, frame: Frame) -> Iterator[Value]:
        """If the first rounds of a long loop change nothing, and no load can depend on it, the rest are one unknown."""
        changes = self.process.changes
        yield from items[:_FIRST_ROUNDS]
        is_idle = (
            len(items) > _MOST_ROUNDS
            and self.process.changes == changes
            and not any(map(_may_name_a_file, items))
            and not self.environment.reader.effects(Code(frame.home.module, frame.text_of(node))).may_do_anything
        )
        yield from [UNKNOWN] if is_idle else items[_FIRST_ROUNDS:]

    def _run_While(self, node: ast.While, frame: Frame) -> Leaving | None:
        def round_() -> Leaving | None:
            known = self.holds(node.test, frame)
            if known is None:
                self.fork([partial(self.run_block, node.body, frame), lambda: None], frame)
            return self.run_block(node.body, frame) if known else "break"

        return self._loop([round_] * _MOST_ROUNDS, (), frame)

    def _loop(self, rounds: Iterable[Way], orelse: Sequence[ast.stmt], frame: Frame) -> Leaving | None:
        since, before = len(frame.left), (self.process.chance, self.doubts)
        for round_ in rounds:
            start = len(frame.left), (self.process.chance, self.doubts)
            leaving = round_()
            skipped = any(each.how == "continue" for each in frame.left[since:])
            if skipped and leaving in ("break", "return"):
                leaving = self.fork([partial(_leave, leaving), lambda: None], frame)
            self.rejoin("continue", frame, *start)
            if leaving in ("break", "return"):
                leaving = None if leaving == "break" else leaving
                break
        else:
            leaving = self.run_block(orelse, frame)
        if leaving and any(each.how == "break" for each in frame.left[since:]):
            leaving = self.fork([partial(_leave, leaving), lambda: None], frame)
        self.rejoin("break", frame, since, before)
        return leaving

    def _run_Try(self, node: ast.Try, frame: Frame) -> Leaving | None:
        try:
            leaving = self._try(node, frame)
        except Raised:
            self.run_block(node.finalbody, frame)
            raise
        return self.run_block(node.finalbody, frame) or leaving

    _run_TryStar = _run_Try

    def _try(self, node: ast.Try, frame: Frame) -> Leaving | None:
        handlers = [self._handler(each, frame) for each in node.handlers]
        unknowns, opens, steps = self.unknowns, self.process.opens, len(self.process.loads.steps)
        try:
            leaving = self._guarded(partial(self.run_block, node.body, frame), handlers, frame)
        except Raised as error:
            caught = [
                each for each, handler in zip(node.handlers, handlers, strict=True) if handler.kinds & error.kinds
            ]
            if not caught:
                raise
            return self._handle(caught[0], error, frame)
        # A block that loads something is taken to be guarding that load. Any other may fail in what was not followed.
        if self.unknowns > unknowns and (opens, steps) == (self.process.opens, len(self.process.loads.steps)):
            for each, handler in zip(node.handlers, handlers, strict=True):
                if handler.carries_on:
                    self._perhaps_handle(each, frame)
        return leaving or self.run_block(node.orelse, frame)

    def _handler(self, node: ast.ExceptHandler, frame: Frame) -> Handler:
        """A variable may stand for one exception or several, as in ``except LOAD_ERRORS``."""
        handler = Handler.of(node)
        if not node.type or all(map(_CLASS_NAME.match, handler.kinds)):
            return handler
        pending, named = [self.evaluate(node.type, frame)], set[str]()
        for each in pending:
            self.step()
            pending += each if isinstance(each, tuple) else ()
            named.update(kinds_of(each.name)[:1] if isinstance(each, Standard) else ())
        return handler._replace(kinds=handler.kinds | named)

    def _guarded(self, body: Way, handlers: list[Handler], frame: Frame) -> Leaving | None:
        outer, since, before = self.process.handlers, len(frame.left), (self.process.chance, self.doubts)
        self.process.handlers = [*outer, *handlers]
        frame.tries += bool(handlers)
        try:
            return body()
        finally:
            frame.tries -= bool(handlers)
            self.process.handlers = outer
            if len(frame.left) == since:
                self.unknowns += self.doubts != before[1]
                self.process.chance, self.doubts = before

    def _handle(self, node: ast.ExceptHandler, error: Raised, frame: Frame) -> Leaving | None:
        running, self.running = self.running, self.running._replace(handling=error)
        if node.name:
            frame.variables[node.name] = UNKNOWN
        try:
            return self.run_block(node.body, frame)
        finally:
            self.running = running

    def _perhaps_handle(self, node: ast.ExceptHandler, frame: Frame) -> None:
        def handle() -> None:
            self._handle(node, Raised(), frame)

        self.fork([handle, lambda: None], frame)

    def _run_With(self, node: ast.With, frame: Frame) -> Leaving | None:
        return self._enter(node.items, node.body, frame)

    def _enter(self, items: list[ast.withitem], body: list[ast.stmt], frame: Frame) -> Leaving | None:
        if not items:
            return self.run_block(body, frame)
        opening, results = items[0].context_expr, list[Leaving | None]()

        def inside(value: Value) -> None:
            if items[0].optional_vars:
                self.assign(items[0].optional_vars, value, frame)
            if not results:
                results.append(None)
                results[0] = self._enter(items[1:], body, frame)

        if isinstance(opening, ast.Call) and name_of(opening) == "suppress":
            self._suppressing(partial(inside, None), Handler(kinds_caught(opening.args)), frame)
        else:
            self._manage(self.evaluate(opening, frame), inside, frame)
            if not results:
                inside(UNKNOWN)
        return results[0]

    def _suppressing(self, body: Way, handler: Handler, frame: Frame) -> None:
        try:
            self._guarded(body, [handler], frame)
        except Raised as error:
            if not handler.kinds & error.kinds:
                raise

    def _manage(self, manager: Value, inside: Callable[[Value], None], frame: Frame) -> None:
        if isinstance(manager, Managed):
            self.follow(manager.function, manager.arguments, manager.keywords, frame, inside)
        elif isinstance(manager, Object):
            entered = self.call(self.attribute(manager, "__enter__", frame), [], {}, frame)
            try:
                inside(entered)
            finally:
                self.call(self.attribute(manager, "__exit__", frame), [None] * 3, {}, frame)
        else:
            inside(manager)


def _leave(how: Leaving) -> Leaving:
    return how


def _may_name_a_file(item: Value) -> bool:
    return isinstance(item, tuple | list) or any(sign in text_of(item) for sign in (".so", "/"))
