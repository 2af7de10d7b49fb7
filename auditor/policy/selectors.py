"""Selectors: tests of one fact. A word that could never match is an error, so a typo cannot pass the gate."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec import Struct

from auditor.catalog.rules import Selector
from auditor.facts.base import Vocabulary
from auditor.facts.registry import DEFAULT_KIND, KINDS, Field, fields_of
from auditor.policy.released_fields import accepted_fields
from auditor.storage.validation import Invalid, Place
from auditor.text.comparisons import compile_comparison, is_comparison
from auditor.text.globs import matcher
from auditor.text.printable import decoded
from auditor.text.spelling import unknown

Predicate = Callable[[Any], bool]
Vocabularies = Mapping[Vocabulary, Collection[str]]

_COMBINERS = ("any", "not")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


class CompiledSelector(Struct, frozen=True):
    kind: str
    matches: Predicate


def compile_selector(selector: Selector, place: Place, vocabularies: Vocabularies) -> CompiledSelector:
    kind, keys = split_kind(selector, place)
    if not keys and "fact" in selector:
        return CompiledSelector(kind, lambda _: True)
    return CompiledSelector(kind, _all_of(keys, kind, place, vocabularies))


def compile_condition(selector: Selector, kind: str, place: Place, vocabularies: Vocabularies) -> Predicate:
    """A further test of the facts that a rule reports, whose ``kind`` is settled already."""
    if selector.get("fact", kind) != kind:
        raise Invalid((*place, "fact"), f"this tests the facts that the rule reports, which are {kind} facts")
    return _all_of({key: value for key, value in selector.items() if key != "fact"}, kind, place, vocabularies)


def fields_in(condition: Selector) -> set[str]:
    """The fields that a valid condition tests, at any depth."""
    inner = (each for key in _COMBINERS if key in condition for each in _as_list(condition[key]))
    return (condition.keys() - {"fact", *_COMBINERS}).union(*map(fields_in, inner))


def split_kind(selector: Selector, place: Place) -> tuple[str, Selector]:
    """The kind of fact that a selector is about, and its other keys."""
    keys = dict(selector)
    if (kind := str(keys.pop("fact", DEFAULT_KIND))) not in KINDS:
        raise Invalid((*place, "fact"), unknown("kind of fact", kind, KINDS))
    return kind, keys


def field_named(key: str, kind: str, place: Place, also: Collection[str] = ()) -> Field:
    if field := accepted_fields(kind).get(key):
        return field
    if owners := [other for other in KINDS if key in fields_of(other)]:
        raise Invalid(place, f"{key!r} is not a field of {kind} facts; `fact: {owners[0]}` has it")
    raise Invalid(place, unknown(f"field of {kind} facts,", key, [*fields_of(kind), *also]))


def values_for(field: Field, value: object, place: Place, vocabularies: Vocabularies) -> tuple[Any, ...]:
    """The one or more values given for a field, checked against what it can hold."""
    values = _words(value, place)
    choices = vocabularies[field.choices] if isinstance(field.choices, Vocabulary) else field.choices
    for each in values:
        if is_comparison(each):
            raise Invalid(
                place, f"{each!r} is a comparison, and only a selector's numbers and versions can be compared"
            )
        if field.shape == "flag" and each.lower() not in _FLAGS:
            raise Invalid(place, f"expected true or false, not {each!r}")
        if field.shape == "number" and not (each.isdecimal() and len(each) < 10):
            raise Invalid(place, f"expected a number, not {each!r}")
        if choices is not None and each not in choices:
            raise Invalid(place, unknown(str(place[-1]), each, choices))
    if field.shape == "flag":
        return tuple(_FLAGS[each.lower()] for each in values)
    return tuple(map(int, values)) if field.shape == "number" else tuple(values)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _words(value: object, place: Place) -> list[str]:
    values = _as_list(value)
    if not values or not all(isinstance(each, str) for each in values):
        raise Invalid(place, "expected a word, or a list of words")
    return values


def _all_of(selector: object, kind: str, place: Place, vocabularies: Vocabularies) -> Predicate:
    if not isinstance(selector, dict):
        raise Invalid(place, "expected a selector: a mapping such as {vendor: mkl}")
    if not selector:
        raise Invalid(place, "an empty selector would match everything")
    tests = [_test(key, value, kind, (*place, key), vocabularies) for key, value in selector.items()]

    def matches(fact: object) -> bool:
        for test in tests:  # noqa: SIM110 - this runs for every fact and rule, and all() with a generator is slower
            if not test(fact):
                return False
        return True

    return matches


def _test(key: str, value: object, kind: str, place: Place, vocabularies: Vocabularies) -> Predicate:
    if key == "not":
        inner = _all_of(value, kind, place, vocabularies)
        return lambda fact: not inner(fact)
    if key == "any":
        if not isinstance(value, list) or not value:
            raise Invalid(place, "expected a list of selectors")
        options = [_all_of(option, kind, (*place, index), vocabularies) for index, option in enumerate(value)]
        return lambda fact: any(option(fact) for option in options)
    field = field_named(key, kind, place, also=("fact", "not", "any"))
    given = _words(value, place)
    if field.shape not in ("number", "version") or not any(map(is_comparison, given)):
        return _equals(field, values_for(field, value, place, vocabularies))
    tests = [
        _compares(field, each, place) if is_comparison(each) else _test(key, each, kind, place, vocabularies)
        for each in given
    ]
    return lambda fact: any(test(fact) for test in tests)


def _equals(field: Field, values: tuple[Any, ...]) -> Predicate:
    read = field.read
    if field.shape == "texts" and field.choices:
        return lambda fact: any(each in read(fact) for each in values)
    if field.shape == "texts":
        return lambda fact: any(map(matcher(values), map(decoded, read(fact))))
    if field.shape in ("text", "version"):
        accepts = matcher(values)
        return lambda fact: accepts(decoded(read(fact)))
    return lambda fact: read(fact) in values


def _compares(field: Field, comparison: str, place: Place) -> Predicate:
    try:
        passes = compile_comparison(comparison)
    except ValueError as error:
        raise Invalid(place, str(error)) from None
    return lambda fact: passes(field.read(fact))
