"""Follow calls, above all into the audited code's own functions and classes."""

import ast
import re
from collections.abc import Callable
from functools import partial

from auditor.inputs.python.loads import Chance
from auditor.inputs.python.operations import dict_method, list_method, text_method
from auditor.inputs.python.process import FLAGS
from auditor.inputs.python.scopes import Frame
from auditor.inputs.python.source import OPENERS
from auditor.inputs.python.standard_calls import CTYPES_OPENERS, StandardCalls
from auditor.inputs.python.values import (
    UNBOUND,
    UNKNOWN,
    Compiled,
    Exhausted,
    Function,
    Managed,
    Method,
    Object,
    Standard,
    Value,
    choices,
    either,
    spread,
)

_MOST_NESTED_CALLS = 16
_STEPS_FOR_A_VALUE = 40
"""What a function gets that neither imports nor opens anything, unless its result may lead to a library."""
_STEPS_FOR_A_PATH = 4000
_EXTENDS_PATH = ("sys.path.insert", "sys.path.append")
_DOES_NO_MATHS = re.compile(r"version|config|info|error|doc|register|^_*(get|set|is|has|add|init)(_|$)", re.IGNORECASE)


class Calls(StandardCalls):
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
            case Standard(name) if name in self.acting:
                return self.acting[name](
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
        frame.caller, frame.on_yield, frame.has_arguments = caller, on_yield, bool(arguments or keywords)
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
        if method is UNBOUND and any(
            isinstance(each, Standard) and each.name in CTYPES_OPENERS for each in class_.parents
        ):
            return self.dlopen(frame, *arguments[:2], **{key: keywords[key] for key in keywords.keys() & {"mode"}})
        result = self.call(method, arguments, keywords, frame)
        return instance if class_.is_class else result
