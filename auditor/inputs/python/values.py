"""The values that reading works with.

Text, numbers, tuples, lists, dicts and paths stand for themselves. The classes here stand for everything else.
"""

import ast
from collections.abc import Callable, Iterable
from itertools import product
from math import prod
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from auditor.inputs.python.names import Code

if TYPE_CHECKING:
    from auditor.inputs.python.scopes import Frame

Value = Any

HOLE = "\ufffe"
"""Stands for an unknown part of a text, as in a path whose folder is not known."""
LONGEST = 4096
"""A longer text or list is unknown."""
_MOST_CHOICES = 16


class Opaque(Struct, frozen=True, eq=False):
    """A value that is not plain data."""


UNKNOWN: Value = Opaque()
UNBOUND: Value = Opaque()
"""What a search for a name gives if nothing binds it."""


class Either(Opaque, frozen=True, eq=False):
    """One of several values."""

    choices: tuple[Value, ...]


class Standard(Opaque, frozen=True, eq=True):
    """Something of the standard library, by its full name. A built-in has no dot."""

    name: str


class Compiled(Opaque, frozen=True, eq=True):
    """A library that was opened, or something inside it or inside an extension module."""

    path: str
    name: str = ""


class Imported(Opaque, frozen=True, eq=True):
    """What ``from module import name`` binds. It is looked up when it is used."""

    module: Value
    name: str


class Function(Opaque, frozen=True, eq=False):
    node: ast.FunctionDef | ast.Lambda
    outer: "Frame"
    """Where it was defined."""
    bound: tuple[Value, ...] = ()
    """Its ``self``, if it is a method."""

    @property
    def code(self) -> Code:
        return Code(self.outer.home.module, self.outer.text_of(self.node))

    def is_decorated(self, *endings: str) -> bool:
        decorators = getattr(self.node, "decorator_list", ())
        return any(getattr(each, "attr", getattr(each, "id", "")).endswith(endings) for each in decorators)


class Object(Opaque, frozen=True, eq=False):
    """A class or an instance. What it lacks is looked for in its ``parents``."""

    attributes: dict[str, Value]
    parents: tuple[Value, ...] = ()
    is_class: bool = False

    def find(self, name: str) -> Value:
        pending = [self]
        for each in pending:
            if name in each.attributes:
                return each.attributes[name]
            pending += (parent for parent in each.parents if isinstance(parent, Object) and parent not in pending)
        return UNBOUND


class Namespace(Opaque, frozen=True, eq=False):
    """The variables of a frame, as ``globals()`` gives them."""

    frame: "Frame"


class Method(Opaque, frozen=True, eq=False):
    """A method of plain data."""

    owner: Value
    name: str


class Managed(Opaque, frozen=True, eq=False):
    """A call of a ``contextmanager`` function, which runs once a ``with`` statement enters it."""

    function: Function
    arguments: list[Value]
    keywords: dict[str, Value]


class Raised(Exception):
    """An exception of the audited code. ``kinds`` names its class and that one's bases."""

    def __init__(self, *kinds: str, causes: Iterable[int] = ()) -> None:
        self.kinds = {*kinds, "BaseException", *(() if "SystemExit" in kinds else ("Exception",))}
        self.causes = list(causes)
        """The positions of the failed loads that led to it."""


class Exhausted(Exception):
    """The code takes too long to follow."""


def choices(value: Value) -> tuple[Value, ...]:
    return value.choices if type(value) is Either else (value,)


def either(values: Iterable[Value]) -> Value:
    values, distinct = list(values), list[Value]()
    if len(values) == 1 and values[0] is not UNBOUND:
        return values[0]
    for value in (choice for each in values for choice in choices(each) if choice is not UNBOUND):
        if not any(value is other or (type(value) is type(other) and value == other) for other in distinct):
            distinct.append(value)
    if len(distinct) == 1:
        return distinct[0]
    return Either(tuple(distinct)) if 0 < len(distinct) <= _MOST_CHOICES else UNKNOWN


def spread(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function to every choice of its arguments. Where it fails, or gives too much, the result is unknown."""
    if Either in map(type, values):
        options = list(map(choices, values))
        if prod(map(len, options)) > _MOST_CHOICES:
            return UNKNOWN
        return either([spread(function, *chosen) for chosen in product(*options)])
    try:
        result = function(*values)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        return UNKNOWN
    if isinstance(result, str | bytes | list | tuple) and len(result) > LONGEST:
        return UNKNOWN
    return UNKNOWN if isinstance(result, int) and result.bit_length() > LONGEST else result


def is_known(value: Value) -> bool:
    """Whether a value is plain data with nothing unknown in it, and small enough to compute with."""
    pending = [value]
    for each in pending:
        if isinstance(each, str | PurePosixPath):
            if HOLE in str(each):
                return False
        elif isinstance(each, list | tuple | dict):
            pending += each.items() if isinstance(each, dict) else each
            if len(pending) > LONGEST:
                return False
        elif not isinstance(each, int | float | bytes | slice | None):
            return False
    return True


def truth(value: Value) -> bool | None:
    """None if it could be either."""
    if isinstance(value, Either):
        truths = set(map(truth, value.choices))
        return truths.pop() if len(truths) == 1 else None
    if isinstance(value, Compiled):
        return None if value.name else True
    if value is UNKNOWN or isinstance(value, Standard | Method | Namespace):
        return None
    if isinstance(value, Object) and any(value.find(name) is not UNBOUND for name in ("__bool__", "__len__")):
        return None
    if isinstance(value, str):
        return None if value and not value.strip(HOLE) else bool(value)
    if isinstance(value, list | tuple | dict) and value and all(UNKNOWN in choices(each) for each in value):
        return None
    return bool(value)


def text_of(value: Value) -> str:
    """What ``str`` gives, with a hole for what is not known."""
    return str(value) if isinstance(value, str | int | float | PurePosixPath | None) else HOLE


def items_of(value: Value) -> list[Value]:
    """What a loop over a value meets. An unknown item may stand for any number of them."""
    if isinstance(value, list | tuple | dict):
        return list(value)
    if isinstance(value, Either):
        return [either([item, UNKNOWN]) for each in value.choices for item in items_of(each)]
    return [UNKNOWN]
