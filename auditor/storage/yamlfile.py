"""Read a YAML file as a typed record, with errors that name the line."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec import Raw, json

from auditor.storage.reading import read_bytes
from auditor.storage.validation import Invalid, convert

if TYPE_CHECKING:
    from auditor.storage.yamlparser import ParsedYaml

T = TypeVar("T")


class YamlFile:
    """``parsed_ahead`` has the data of some files as JSON, by `content_key`. Those need no parser unless they fail."""

    def __init__(self, path: str, parsed_ahead: Mapping[str, Raw] | None = None) -> None:
        self.path = path
        self._content = read_bytes(path)
        known = parsed_ahead and parsed_ahead.get(self.content_key)
        self.data: object = json.decode(known) if known else self._parsed.data

    @property
    def content_key(self) -> str:
        """It changes when the file is edited."""
        return f"{len(self._content)}-{zlib.crc32(self._content):08x}"

    def as_record(self, shape: type[T]) -> T:
        """The whole file as a ``shape``."""
        with self.checking():
            return convert(self.data, shape)

    @contextmanager
    def checking(self, *within: str | int) -> Iterator[None]:
        """Report an `Invalid` raised in the block with this file's name and line. Its place starts at ``within``."""
        try:
            yield
        except Invalid as error:
            error.place = (*within, *error.place)
            raise self._parsed.with_line(error) from None

    @cached_property
    def _parsed(self) -> "ParsedYaml":
        from auditor.storage.yamlparser import ParsedYaml

        return ParsedYaml(self.path, self._content)
