"""Operators and methods of plain data. Only those listed here are ever applied, and none touches the machine."""

import ast
import operator
import re
import sys
from collections.abc import Callable
from pathlib import PurePosixPath

from auditor.inputs.python.values import (
    HOLE,
    LONGEST,
    UNKNOWN,
    Compiled,
    Either,
    Standard,
    Value,
    either,
    is_known,
    items_of,
    text_of,
)

RTLD = {"RTLD_LOCAL": 0, "RTLD_LAZY": 1, "RTLD_NOW": 2, "RTLD_NOLOAD": 4, "RTLD_DEEPBIND": 8, "RTLD_GLOBAL": 0x100}
RTLD["RTLD_NODELETE"] = 0x1000

_ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: 2**power if base == 2 and power in range(65) else UNKNOWN,
}
_ORDERINGS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OPPOSITES: dict[type, type] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}
_KEEP_HOLES = {"lower", "upper", "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix"}
_NEED_WHOLE_TEXT = {"startswith", "endswith", "split", "rsplit", "partition", "rpartition", "find", "isdigit", "count"}
_WIDE_FIELD = re.compile(r"[%:][^%{}a-z]*(?:\d{3}|\*|\{)|\{[^}:]*[.\[]")


def binary(sign: type, left: Value, right: Value) -> Value:
    if sign is ast.Div and PurePosixPath in (type(left), type(right)):
        return PurePosixPath(text_of(left), text_of(right))
    if sign is ast.Div and left is UNKNOWN and isinstance(right, str):
        return PurePosixPath(HOLE, right)
    if sign is ast.Mod and isinstance(left, str) and not _WIDE_FIELD.search(left):
        if isinstance(right, dict):
            return left % {key: _printable(value) for key, value in right.items()}
        return left % tuple(map(_printable, right if isinstance(right, tuple) else [right]))
    if sign is ast.Add and str in (type(left), type(right)):
        return text_of(left) + text_of(right)
    if sign is ast.Add and list in (type(left), type(right)):
        return items_of(left) + items_of(right)
    if sign is ast.BitOr and UNKNOWN in (left, right):
        # Flags with this bit are global, whatever the rest is.
        flags = right if left is UNKNOWN else left
        return either([flags | RTLD["RTLD_LAZY"], flags | RTLD["RTLD_NOW"]]) if flags & RTLD["RTLD_GLOBAL"] else UNKNOWN
    return _ARITHMETIC[sign](left, right)


def compare(sign: type, left: Value, right: Value) -> Value:
    if sign in _OPPOSITES:
        result = compare(_OPPOSITES[sign], left, right)
        return result if result is UNKNOWN else not result
    if sign is ast.Is and right is None and isinstance(left, Standard) and left.name in sys.stdlib_module_names:
        return False
    if left is UNKNOWN or right is UNKNOWN or isinstance(left, Standard) or (isinstance(left, Compiled) and left.name):
        return UNKNOWN
    if sign is ast.Is:
        is_settled = isinstance(right, bool | None) or right == Standard("object")
        return left is right if is_settled else UNKNOWN
    if sign is ast.In:
        return _contains(right, left)
    return _ORDERINGS[sign](left, right) if is_known(left) and is_known(right) else UNKNOWN


def _contains(group: Value, item: Value) -> Value:
    members = list(group) if isinstance(group, dict) else group
    return item in members or (False if is_known(members) else UNKNOWN) if is_known(item) else UNKNOWN


def subscript(whole: Value, index: Value) -> Value:
    """An unknown item may stand for several, so positions mean nothing in a list that has one."""
    if isinstance(whole, dict):
        return whole[index] if is_known(index) else either(whole.values())
    if isinstance(whole, list) and UNKNOWN in whole:
        return whole[0] if index == 0 else UNKNOWN
    return whole[index] if isinstance(whole, list | tuple) or is_known(whole) else UNKNOWN


def text_method(text: str, name: str, keywords: dict[str, Value], *arguments: Value) -> Value:
    if name == "format" and not _WIDE_FIELD.search(text):
        return text.format(*map(_printable, arguments), **{key: _printable(each) for key, each in keywords.items()})
    if name == "join":
        return text.join(map(text_of, items_of(*arguments)))
    if name in ("encode", "decode"):
        return text
    if is_known(arguments) and (name in _KEEP_HOLES or (name in _NEED_WHOLE_TEXT and HOLE not in text)):
        return getattr(text, name)(*arguments, **keywords)
    return UNKNOWN


def list_method(items: list[Value], name: str, arguments: list[Value], is_sure: bool) -> Value:
    """Sets are lists too. What is added only perhaps is marked as a value that may be something else."""
    if name in ("copy", "index", "count", "union", "intersection", "difference", "issubset"):
        return list(items) if name == "copy" else UNKNOWN
    if name in ("append", "add", "insert", "extend", "update") and arguments and len(items) < LONGEST:
        added = items_of(arguments[-1]) if name in ("extend", "update") else arguments[-1:]
        place = arguments[0] if name == "insert" and isinstance(arguments[0], int) else len(items)
        items[place:place] = added if is_sure else [either([each, UNKNOWN]) for each in added]
    elif name in ("sort", "reverse") and is_known(items) and set(map(type, items)) == {str}:
        getattr(items, name)()
    else:
        items[:] = [either([each, UNKNOWN]) for each in items]
    return None if name != "pop" else UNKNOWN


def dict_method(table: dict[Value, Value], name: str, *arguments: Value) -> Value:
    """The key `UNKNOWN` marks a table that may hold more."""
    if name in ("items", "keys", "values"):
        return list(getattr(table, name)())
    if name == "copy":
        return dict(table)
    if name == "get":
        return (
            table.get(*arguments)
            if is_known(arguments[0]) and (arguments[0] in table or UNKNOWN not in table)
            else UNKNOWN
        )
    table.update(
        arguments[0] if name == "update" and arguments and isinstance(arguments[0], dict) else {UNKNOWN: UNKNOWN}
    )
    return UNKNOWN


def _printable(value: Value) -> str | int:
    return value if isinstance(value, int) and not isinstance(value, Either) else text_of(value)
