"""Every kind of fact, and what its fields may hold. A new kind is a class, and a line here."""

from functools import cache
from typing import Literal, get_args, get_origin

from msgspec import Struct

from auditor.facts.audit import UnusedIgnore, UnusedRuntime
from auditor.facts.base import Fact, Vocabulary
from auditor.facts.calls import Calls
from auditor.facts.captures import Capture
from auditor.facts.crossings import Crossing
from auditor.facts.expectations import Expectation
from auditor.facts.exports import Export
from auditor.facts.gaps import Gap
from auditor.facts.libraries import Library
from auditor.facts.missing import MissingLibrary, MissingVersion
from auditor.facts.pairs import Pair
from auditor.facts.process import Budget, ProcessFact
from auditor.facts.runtimes import Runtime
from auditor.facts.singletons import Singleton
from auditor.facts.tls import StaticTls
from auditor.facts.unmet import MissingSymbol

_ALL: tuple[type[Fact], ...] = (
    Library,
    Runtime,
    Pair,
    Calls,
    Crossing,
    Gap,
    Capture,
    Export,
    Singleton,
    StaticTls,
    MissingLibrary,
    MissingVersion,
    MissingSymbol,
    Expectation,
    ProcessFact,
    Budget,
    UnusedRuntime,
    UnusedIgnore,
)
KINDS = {fact.kind: fact for fact in _ALL}
DEFAULT_KIND = Library.kind


class Field(Struct, frozen=True):
    description: str
    shape: Literal["text", "texts", "flag", "number"]
    choices: tuple[str, ...] | Vocabulary | None
    """The only values that it can have, if they are known."""


@cache
def fields_of(kind: str) -> dict[str, Field]:
    fields = {}
    for name, annotation in KINDS[kind].__annotations__.items():
        type_, *vocabulary, description = get_args(annotation)
        if get_origin(type_) is Literal:
            fields[name] = Field(description, "text", get_args(type_))
        else:
            shape = _SHAPES.get(type_, "texts")
            fields[name] = Field(description, shape, next(iter(vocabulary), None))
    return fields


_SHAPES: dict[object, Literal["text", "texts", "flag", "number"]] = {str: "text", bool: "flag", int: "number"}
