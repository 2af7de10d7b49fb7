"""Comparisons of numbers and versions, such as ``">=0.3.21,<0.3.27"``."""

import operator
import re
from collections.abc import Callable

_OPERATORS: dict[str, Callable[[tuple[int, ...], tuple[int, ...]], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_DOTTED = re.compile(r"[0-9]{1,18}(?:\.[0-9]{1,18})*")
_CLAUSE = re.compile(rf"\s*([<>]=?|[=!]=)\s*({_DOTTED.pattern})\s*")


def is_comparison(word: str) -> bool:
    """Also true of one that is misspelt, such as ``=>4`` or ``~=1.2``, so that it is refused and not taken as text."""
    return word.lstrip().startswith(("<", ">", "=", "!=", "~="))


def compile_comparison(word: str) -> Callable[[object], bool]:
    """A test of a number or a version, which all the clauses must pass. Raises `ValueError` for a malformed one."""
    clauses = []
    for text in word.split(","):
        if not (clause := _CLAUSE.fullmatch(text)):
            raise ValueError(f'{word!r} is not a comparison such as ">=1.2,<2"; use {", ".join(_OPERATORS)}')
        clauses.append((_OPERATORS[clause[1]], _numbers(clause[2])))

    def passes(value: object) -> bool:
        # Only the numbers at the start count, so 0.3.21.dev is 0.3.21, and an unknown version passes no comparison.
        dotted = _DOTTED.match(str(value))
        return dotted is not None and all(compare(_numbers(dotted[0]), bound) for compare, bound in clauses)

    return passes


def _numbers(dotted: str) -> tuple[int, ...]:
    """Without zeros at the end, so that 6 and 6.0 are equal."""
    numbers = list(map(int, dotted.split(".")))
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers)
