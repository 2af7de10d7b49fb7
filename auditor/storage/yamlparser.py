"""Parse YAML strictly: no duplicate keys, no empty values, and bounded nesting and aliases.

Every scalar stays text until the record's type says otherwise, so ``no`` and ``1.10`` keep their spelling.
"""

from collections.abc import Callable
from typing import Any

import yaml

from auditor.errors import DocumentError
from auditor.storage.validation import Invalid, Place

MAX_DEPTH = 40
MAX_VALUES = 500_000
"""Counted with aliases expanded."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


class ParsedYaml:
    """The plain ``data`` of a file, and the line of each value."""

    def __init__(self, path: str, content: bytes) -> None:
        self._path = path
        self._lines: dict[Place, int] = {}
        self._anchors: dict[str, tuple[object, int, int]] = {}
        self._values = 0
        self._deepest = 0
        self._parser: Any = _LOADER(content)
        try:
            self.data = self._document()
        except Invalid as error:
            raise self.with_line(error) from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise DocumentError(
                f"{path}:{line}: not valid YAML: {error.problem} {error.context or ''}".strip()
            ) from None
        except yaml.reader.ReaderError as error:
            raise DocumentError(f"{path}: not UTF-8 text: {error.reason} at byte {error.position}") from None

    def with_line(self, error: Invalid) -> DocumentError:
        place = error.place
        while place and place not in self._lines:
            place = place[:-1]
        return DocumentError(f"{self._path}:{self._lines.get(place, 1)}: {error}")

    def _document(self) -> object:
        next_event: Callable[[], Any] = self._parser.get_event
        next_event()
        if isinstance(next_event(), yaml.StreamEndEvent):
            raise Invalid((), "the file is empty")
        data = self._value(next_event(), ())
        next_event()
        while isinstance(next_event(), yaml.DocumentStartEvent):
            event: Any = next_event()
            if getattr(event, "value", None) != "":
                self._lines[()] = event.start_mark.line + 1
                raise Invalid((), "a second YAML document starts here; merge the two, or use two files")
            next_event()
        return data

    def _value(self, event: Any, place: Place) -> object:
        self._lines.setdefault(place, event.start_mark.line + 1)
        kind = type(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise Invalid(place, f"the alias *{event.anchor} has no finished anchor before it")
            value, size, height = self._anchors[event.anchor]
            self._count(place, size, height)
            return value
        before = self._values
        self._count(place, 1, 0)
        if kind is yaml.ScalarEvent:
            value = event.value
            if value in _NULLS and not event.style:
                raise Invalid(place, "the value is empty; give one, or remove the key")
        else:
            value = self._mapping(place) if kind is yaml.MappingStartEvent else self._list(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before, self._deepest - len(place)
        return value

    def _count(self, place: Place, size: int, height: int) -> None:
        self._values += size
        self._deepest = max(self._deepest, len(place) + height)
        if self._values > MAX_VALUES:
            raise Invalid(place, f"more than the limit of {MAX_VALUES:,} values, with aliases expanded")
        if self._deepest > MAX_DEPTH:
            raise Invalid(place[:3], f"nested deeper than the limit of {MAX_DEPTH} levels")

    def _list(self, place: Place) -> list[object]:
        items: list[object] = []
        while type(event := self._parser.get_event()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, (*place, len(items))))
        return items

    def _mapping(self, place: Place) -> dict[str, object]:
        entries: dict[str, object] = {}
        while type(key := self._parser.get_event()) is not yaml.MappingEndEvent:
            line = key.start_mark.line + 1
            if type(key) is not yaml.ScalarEvent:
                raise Invalid(place, "a key must be plain text; put quotes around text that starts with a brace")
            inner = (*place, key.value)
            self._lines[inner] = line
            if key.value in entries:
                raise Invalid(inner, "this key is given twice")
            entries[key.value] = self._value(self._parser.get_event(), inner)
        return entries
