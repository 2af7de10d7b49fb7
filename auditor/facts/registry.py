"""Every kind of fact, and what its fields may hold. A new kind is a class, and a line here."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Struct

from auditor.facts.analysis import Traits
from auditor.facts.audit import FailedImportFact, UnusedIgnoreFact, UnusedRuntimeFact
from auditor.facts.base import Fact, Mark, Texts, Vocabulary
from auditor.facts.calls import CallsFact
from auditor.facts.captures import CaptureFact
from auditor.facts.crossings import CrossingFact
from auditor.facts.environments import ActivationFact, BorrowedLibraryFact, GoneLibraryFact, OptionalPartFact
from auditor.facts.expectations import ExpectationFact
from auditor.facts.exports import ExportFact
from auditor.facts.imports import FailingSubmoduleFact, UnreadLoadFact
from auditor.facts.incomplete import IncompleteRuntimeFact
from auditor.facts.libraries import LibraryFact
from auditor.facts.missing import MissingLibraryFact, MissingVersionFact
from auditor.facts.pairs import PairFact
from auditor.facts.process import BudgetFact, ProcessFact
from auditor.facts.requirements import RequirementFact
from auditor.facts.runtimes import RuntimeFact
from auditor.facts.shadowed import ShadowedFact
from auditor.facts.singletons import SingletonFact
from auditor.facts.snapshots import ChangedFileFact, SnapshotFact
from auditor.facts.tls import StaticTlsFact
from auditor.facts.torn import TornStateFact
from auditor.facts.two_builds import TwoBuildsFact
from auditor.facts.undefined import MissingSymbolFact

_ALL: tuple[type[Fact], ...] = (
    LibraryFact,
    RuntimeFact,
    PairFact,
    CallsFact,
    CrossingFact,
    IncompleteRuntimeFact,
    CaptureFact,
    TwoBuildsFact,
    TornStateFact,
    ShadowedFact,
    ExportFact,
    SingletonFact,
    StaticTlsFact,
    MissingLibraryFact,
    RequirementFact,
    MissingVersionFact,
    MissingSymbolFact,
    FailingSubmoduleFact,
    UnreadLoadFact,
    ExpectationFact,
    ProcessFact,
    SnapshotFact,
    ChangedFileFact,
    BudgetFact,
    ActivationFact,
    BorrowedLibraryFact,
    OptionalPartFact,
    GoneLibraryFact,
    UnusedRuntimeFact,
    UnusedIgnoreFact,
    FailedImportFact,
)
KINDS = {fact.kind: fact for fact in _ALL}
DEFAULT_KIND = LibraryFact.kind


Shape = Literal["text", "texts", "flag", "number", "version"]
_SHAPES: dict[object, Shape] = {str: "text", bool: "flag", int: "number", Texts: "texts", Traits: "texts"}


class Field(Struct, frozen=True):
    description: str
    shape: Shape
    read: Callable[[Any], Any]
    """Gets its value from a fact."""
    choices: tuple[str, ...] | Vocabulary | None = None
    """The only values that it can have, if they are known."""
    for_messages: bool = False

    def plain_value(self, fact: object) -> object:
        """Its value, with no tie to the process. Traits are otherwise tested only when they are asked for."""
        return tuple(self.read(fact)) if self.shape == "texts" else self.read(fact)

    def values(self, fact: object) -> tuple[object, ...]:
        return tuple(self.read(fact)) if self.shape == "texts" else (self.read(fact),)


@cache
def fields_of(kind: str) -> dict[str, Field]:
    return {name: _field(name, annotation) for name, annotation in KINDS[kind].__annotations__.items()}


def _field(name: str, annotation: object) -> Field:
    if get_origin(annotation) is not Annotated:
        raise TypeError(f"the field {name} needs a description, as in Annotated[str, 'Its name.']")
    type_, *marks, description = get_args(annotation)
    choices: tuple[str, ...] | Vocabulary | None = next((each for each in marks if isinstance(each, Vocabulary)), None)
    if get_origin(type_) is Literal:
        type_, choices = str, get_args(type_)
    if type_ not in _SHAPES:
        raise TypeError(f"the field {name} must be a str, bool, int, Literal or Texts")
    shape = "version" if Mark.VERSION in marks else _SHAPES[type_]
    return Field(description, shape, attrgetter(name), choices, Mark.FOR_MESSAGES in marks)
