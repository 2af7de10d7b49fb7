"""The values of expressions, names and attributes."""

import ast
import builtins
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from auditor.inputs.python.finder import Module
from auditor.inputs.python.operations import RTLD, binary, compare, subscript
from auditor.inputs.python.scopes import Frame
from auditor.inputs.python.state import State
from auditor.inputs.python.values import (
    HOLE,
    UNBOUND,
    UNKNOWN,
    Compiled,
    Function,
    Imported,
    Method,
    Object,
    Raised,
    Standard,
    Value,
    choices,
    either,
    items_of,
    spread,
    text_of,
    truth,
)

ENVIRON = Standard("os.environ")
_BUILTINS = frozenset(vars(builtins))
_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp


class Expressions(State):
    """Each kind of node has a method that is named after it. Any other kind is unknown."""

    @abstractmethod
    def call(self, callee: Value, arguments: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        """Follow a call, and give its result."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        """Bind what stands on the left of an assignment."""

    def evaluate(self, node: ast.expr, frame: Frame) -> Value:
        method = getattr(self, f"_value_{type(node).__name__}", None)
        return method(node, frame) if method else UNKNOWN

    def evaluate_all(self, nodes: Sequence[ast.expr], frame: Frame) -> list[Value]:
        values = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node, frame)
            values += items_of(value) if is_starred else [value]
        return values

    def look_up(self, name: str, frame: Frame) -> Value:
        for each in frame.chain():
            if name in each.variables:
                return each.variables[name]
        if not frame.outer and name in frame.variables:
            return frame.variables[name]
        return frame.home.find(name, frame.home.position, self.catch_up)

    def attribute(self, owner: Value, name: str, frame: Frame) -> Value:
        """`UNBOUND` if nothing is known to define it."""
        if isinstance(owner, Standard):
            return self.environment.standard.value(f"{owner.name}.{name}")
        if isinstance(owner, Module):
            return self._of_module(owner, name, frame)
        if isinstance(owner, Object):
            return self._of_object(owner, name, frame)
        if isinstance(owner, PurePosixPath):
            return self.environment.standard.path_attribute(owner, name)
        if isinstance(owner, str | list | dict):
            return Method(owner, name)
        if isinstance(owner, Compiled) and name not in RTLD:
            return Compiled(owner.path, name)
        return UNBOUND

    def module_value(self, name: str) -> Value:
        """What importing a module gives."""
        environment = self.environment
        module = environment.finder.find(name)
        if environment.names.is_standard(module) if module else environment.names.is_built_in(name):
            return Standard("os.path" if name == "posixpath" else name)
        return module or UNKNOWN

    def _of_module(self, module: Module, name: str, frame: Frame) -> Value:
        if (value := self._special(module, name)) is not UNBOUND:
            return value
        if module.kind == "extension":
            return self.attribute(Compiled(module.path), name, frame)
        home = self.globals_of(module)
        value = home.find(name, home.position, self.catch_up)
        if value is not UNBOUND and value != Imported(module, name):
            return self._resolved(value, frame)
        if submodule := self.environment.finder.find(f"{module.name}.{name}"):
            if home.source.is_lazy:
                self.import_modules([submodule], frame)
            return submodule
        return self._starred(module, name, frame)

    def _starred(self, module: Module, name: str, frame: Frame) -> Value:
        for origin in reversed(self.environment.names.source(module).starred):
            self.step()
            other = self.module_value(module.absolute(origin))
            if isinstance(other, Standard) and other.name not in ("ctypes", "os", "os.path"):
                continue
            if other is not module and (value := self.attribute(other, name, frame)) is not UNBOUND:
                return value
        return UNBOUND

    def _special(self, module: Module, name: str) -> Value:
        match name:
            case "__name__":
                return module.name
            case "__file__":
                return module.path
            case "__path__":
                return list(module.folders)
            case "__package__":
                return module.name if module.folders else module.name.rpartition(".")[0]
            case "__spec__":
                return self.environment.standard.spec_of(module)
        return False if name == "TYPE_CHECKING" else UNBOUND

    def _of_object(self, owner: Object, name: str, frame: Frame) -> Value:
        value = owner.find(name)
        if not isinstance(value, Function) or value.is_decorated("staticmethod"):
            return self._resolved(value, frame)
        if value.is_decorated("classmethod"):
            return replace(value, bound=(owner if owner.is_class else owner.parents[0],))
        if owner.is_class or name in owner.attributes:
            return value
        method = replace(value, bound=(owner.attributes.get("__self__", owner),))
        return self.call(method, [], {}, frame) if value.is_decorated("property") else method

    def _resolved(self, value: Value, frame: Frame) -> Value:
        if not any(isinstance(each, Imported) for each in choices(value)):
            return value
        self.step()
        return either(
            self.known_attribute(each.module, each.name, frame) if isinstance(each, Imported) else each
            for each in choices(value)
        )

    def known_attribute(self, owner: Value, name: str, frame: Frame) -> Value:
        """The flags of dlopen have the same values whichever compiled module offers them."""
        values = [self.attribute(each, name, frame) for each in choices(owner) if each is not None]
        return either(RTLD.get(name, UNKNOWN) if value is UNBOUND else value for value in values)

    def _value_Name(self, node: ast.Name, frame: Frame) -> Value:
        module, name = frame.home.module, node.id
        if (value := self._special(module, name)) is UNBOUND:
            value = self.look_up(name, frame)
        if value is UNBOUND:
            value = Standard(name) if name in _BUILTINS else self._starred(module, name, frame)
        if value is UNBOUND and frame.tries and any("NameError" in each.kinds for each in self.process.handlers):
            raise Raised("NameError")
        return UNKNOWN if value is UNBOUND else self._resolved(value, frame)

    def _value_Attribute(self, node: ast.Attribute, frame: Frame) -> Value:
        owner = self.evaluate(node.value, frame)
        if owner is None and (error := self.error("AttributeError")).causes:
            raise error
        value = self.known_attribute(owner, node.attr, frame)
        self.unknowns += value is UNKNOWN or isinstance(value, Compiled)
        return value

    def _value_Constant(self, node: ast.Constant, frame: Frame) -> Value:
        return node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value

    def _value_JoinedStr(self, node: ast.JoinedStr, frame: Frame) -> Value:
        return spread(lambda *parts: "".join(map(text_of, parts)), *self.evaluate_all(node.values, frame))

    def _value_FormattedValue(self, node: ast.FormattedValue, frame: Frame) -> Value:
        value = self.evaluate(node.value, frame)
        return HOLE if node.format_spec or node.conversion not in (-1, ord("s")) else value

    def _value_Tuple(self, node: ast.Tuple, frame: Frame) -> Value:
        return spread(tuple, self.evaluate_all(node.elts, frame))

    def _value_List(self, node: ast.List | ast.Set, frame: Frame) -> Value:
        return spread(list, self.evaluate_all(node.elts, frame))

    _value_Set = _value_List

    def _value_Dict(self, node: ast.Dict, frame: Frame) -> Value:
        keys = [self.evaluate(key, frame) if key else UNKNOWN for key in node.keys]
        keys = [key if isinstance(key, str | int | None) else UNKNOWN for key in keys]
        return dict(zip(keys, self.evaluate_all(node.values, frame), strict=True))

    def _value_BinOp(self, node: ast.BinOp, frame: Frame) -> Value:
        return spread(partial(binary, type(node.op)), self.evaluate(node.left, frame), self.evaluate(node.right, frame))

    def _value_UnaryOp(self, node: ast.UnaryOp, frame: Frame) -> Value:
        value = self.evaluate(node.operand, frame)
        if isinstance(node.op, ast.Not):
            return UNKNOWN if (known := truth(value)) is None else not known
        return spread(lambda each: ~each if isinstance(node.op, ast.Invert) else -each, value)

    def holds(self, test: ast.expr, frame: Frame) -> bool | None:
        """Whether a condition is true, or None. ``unknown or "text"`` is true, though its value is not known."""
        if not isinstance(test, ast.BoolOp):
            return truth(self.evaluate(test, frame))
        *earlier, last = self._outcomes_of(test, frame)
        return truth(last if truth(last) is isinstance(test.op, ast.Or) else either([*earlier, last]))

    def _value_BoolOp(self, node: ast.BoolOp, frame: Frame) -> Value:
        *earlier, last = self._outcomes_of(node, frame)
        return last if last is isinstance(node.op, ast.Or) and UNKNOWN in earlier else either([*earlier, last])

    def _outcomes_of(self, node: ast.BoolOp, frame: Frame) -> list[Value]:
        """The values that ``and`` or ``or`` may stop at early, and then that of the last operand that it reaches."""
        decisive, results = isinstance(node.op, ast.Or), list[Value]()
        for operand in node.values:
            value = self._perhaps_value(operand, frame) if results else self.evaluate(operand, frame)
            if operand is node.values[-1] or truth(value) is decisive:
                break
            if truth(value) is None:
                results += [each for each in choices(value) if truth(each) is not (not decisive)]
        return [*results, value]

    def _value_IfExp(self, node: ast.IfExp, frame: Frame) -> Value:
        if (known := self.holds(node.test, frame)) is not None:
            return self.evaluate(node.body if known else node.orelse, frame)
        return either([self._perhaps_value(node.body, frame), self._perhaps_value(node.orelse, frame)])

    def _perhaps_value(self, node: ast.expr, frame: Frame) -> Value:
        results = []
        self.fork([lambda: results.append(self.evaluate(node, frame)), lambda: None], frame)
        return either(results)

    def _value_Compare(self, node: ast.Compare, frame: Frame) -> Value:
        operands = self.evaluate_all([node.left, *node.comparators], frame)
        values = [self._as_data(each, operands[0]) for each in operands]
        steps = zip(node.ops, values, values[1:], strict=False)
        truths = [truth(spread(partial(compare, type(sign)), left, right)) for sign, left, right in steps]
        return False if False in truths else UNKNOWN if None in truths else True

    def _as_data(self, value: Value, key: Value) -> Value:
        return self.process.variables_for([key]) if value == ENVIRON else value

    def _value_Subscript(self, node: ast.Subscript, frame: Frame) -> Value:
        owner, index = self.evaluate(node.value, frame), self.evaluate(node.slice, frame)
        whole = self._as_data(owner, index)
        if whole == Standard("ctypes.cdll"):
            return self.process.open(index, 0, frame.place)
        if whole == Standard("sys.modules") and isinstance(index, str):
            return self.module_value(index)
        if frame.tries and isinstance(whole, dict) and compare(ast.In, index, whole) is False:
            raise self.error("KeyError", "LookupError")
        value = spread(subscript, whole, index)
        self.unknowns += value is UNKNOWN
        return value

    def _value_Slice(self, node: ast.Slice, frame: Frame) -> Value:
        return slice(*(each and self.evaluate(each, frame) for each in (node.lower, node.upper, node.step)))

    def _value_NamedExpr(self, node: ast.NamedExpr, frame: Frame) -> Value:
        self.assign(node.target, value := self.evaluate(node.value, frame), frame)
        return value

    def _value_Lambda(self, node: ast.Lambda, frame: Frame) -> Value:
        return Function(node, frame)

    def _value_Yield(self, node: ast.Yield, frame: Frame) -> Value:
        value = node.value and self.evaluate(node.value, frame)
        if frame.on_yield:
            frame.on_yield(value)
        frame.yielded.append(either([value, UNKNOWN]) if self.doubts else value)
        return UNKNOWN

    def _value_YieldFrom(self, node: ast.YieldFrom, frame: Frame) -> Value:
        frame.yielded += items_of(self.evaluate(node.value, frame))
        return UNKNOWN

    def _value_ListComp(self, node: _Comprehension, frame: Frame) -> Value:
        inner = Frame(frame.home, frame.statement, frame)
        inner.line = frame.line
        return list(self._comprehend(node.elt, node.generators, inner, is_sure=True))

    _value_SetComp = _value_GeneratorExp = _value_ListComp

    def _comprehend(
        self, item: ast.expr, loops: list[ast.comprehension], frame: Frame, is_sure: bool
    ) -> Iterator[Value]:
        if not loops:
            yield self.evaluate(item, frame) if is_sure else either([self._perhaps_value(item, frame), UNKNOWN])
            return
        for value in items_of(self.evaluate(loops[0].iter, frame)):
            self.step()
            self.assign(loops[0].target, value, frame)
            if False not in (truths := [self.holds(test, frame) for test in loops[0].ifs]):
                is_met = is_sure and None not in truths and UNKNOWN not in choices(value)
                yield from self._comprehend(item, loops[1:], frame, is_met)
