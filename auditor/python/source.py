"""Cut Python source into statements and definitions with regular expressions.

Importing torch and scikit-learn reads 40 MB of source, which would take seconds to parse. Nearly all of it lies in
docstrings and in functions that no import calls, so only the few pieces that matter go to the parser.
"""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import stringzilla

_CODE_THEN_LONG_STRING = re.compile(
    rb"""
    ( (?: [^"'\#]++ | \#[^\n]*+ | "(?!"")(?:[^"\\\n]++|\\.)*+"? | '(?!'{2})(?:[^'\\\n]++|\\.)*+'? )*+ )
    (?: "{3} (?:[^"\\]++|\\.|"(?!""))*+ (?:"{3})? | '{3} (?:[^'\\]++|\\.|'(?!'{2}))*+ (?:'{3})? )?
    """,
    re.DOTALL | re.VERBOSE,
)
_STATEMENT = re.compile(
    r"\n(?!def |class |async )([^\W\d].*+(?:\n(?:[ \t)\]}#]|(?:else|elif|except|finally)\b).*+|\n(?=\n))*+)"
)
_IMPORT = re.compile(
    r"(?:from[ \t]+([.\w]+)[ \t]+)?import\b[ \t]*(\((?:[^)#]++|#.*+)*+\)|(?:[\w., \t*]++|\\\n)++)[ \t]*+(?:#.*+)?"
)
_NESTED_IMPORT = re.compile(rf"\n[ \t]*+{_IMPORT.pattern}")
_ALIAS = re.compile(r"#.*|([\w.*]+)(?:\s+as\s+(\w+))?")
_CALL = re.compile(r"(?<![\w.])(?<!def )([^\W\d][\w.]*+)\(")
_NO_LIBRARY = re.compile(r"def |.{4}\w+\((?:None|\))", re.DOTALL)
_COMMENT_LINE = re.compile(r"\n[ \t]*+#.*")
_LITERAL = re.compile(r"""["']([^"'\s]++)["']""")


class ImportStatement(NamedTuple):
    origin: str
    """What follows ``from``, with its dots. Empty for a plain ``import``."""
    names: str

    def aliases(self) -> list[tuple[str, str]]:
        """Each imported name, with what follows its ``as``."""
        return [pair for pair in _ALIAS.findall(self.names) if pair[0]]


class Source:
    """One file, without its triple-quoted strings."""

    def __init__(self, content: bytes) -> None:
        text = _without_long_strings(content).decode("utf-8-sig", "replace")
        self.text = "\n" + (text.replace("\r\n", "\n") if "\r" in text else text)
        self._searchable = stringzilla.Str(self.text)

    @cached_property
    def statements(self) -> list[str]:
        """The top-level statements, apart from definitions."""
        return _STATEMENT.findall(self.text)

    def mentions(self, words: tuple[str, ...]) -> bool:
        """This is many times faster than a search of ``text``."""
        return any(map(self._searchable.__contains__, words))

    def arguments_of(self, functions: tuple[str, ...]) -> list[str]:
        """The text from the arguments on, in each call of one of ``functions`` that may open a library."""
        starts = (start for name in functions for start in _occurrences(self.text, f"{name}("))
        return [
            _block(self.text, start).partition("(")[2]
            for start in starts
            if not _NO_LIBRARY.match(self.text, start - 4)
        ]

    def imports_of(self, name: str) -> list[ImportStatement]:
        """The imports, at any depth, whose text holds ``name``."""
        return [statement for statement in self._imports if name in statement.names]

    @cached_property
    def _imports(self) -> list[ImportStatement]:
        return imports_in(self.text)

    def definition(self, name: str, method: bool = False) -> str | None:
        """The text of a function, or of a class's constructor. One at the top level is preferred."""
        if not self.mentions((f"def {name}(", f"\nclass {name}")):
            return None
        if (start := self.text.find(f"\ndef {name}(")) >= 0:
            return _block(self.text, start + 1)
        if (start := self.text.find(f" def {name}(")) >= 0:
            block = _block(self.text, start + 1)
            return block if method == bool(re.match(r"[^(]*\(\s*(self|cls)\b", block)) else None
        for opening in "(:":
            if (start := self.text.find(f"\nclass {name}{opening}")) >= 0:
                body = _block(self.text, start + 1)
                start = body.find(" def __init__(")
                return _block(body, start + 1) if start >= 0 else ""
        return None

    def assignments(self, name: str) -> list[str]:
        """The text of each value that is assigned to ``name``, or that it loops over, anywhere in the file."""
        values = []
        for marker in (f"{name} = ", f"{name}=", f"{name}: ", f"for {name} in ", f"{name}.append("):
            for start in _occurrences(self.text, marker) if self.mentions((marker,)) else ():
                if self.text[self.text.rfind("\n", 0, start) + 1 : start].strip() in ("", "self."):
                    value = _block(self.text, start).partition(marker)[2]
                    values.append(value.partition(":\n")[0] if marker.startswith("for ") else value)
        return values


def _without_long_strings(content: bytes) -> bytes:
    """Splitting at the quotes is many times faster than reading tokens, and right unless some quotes are text."""
    whole = stringzilla.Str(content)
    pieces = whole.split(b'"""')
    code = b'""'.join(pieces[::2])
    if len(pieces) % 2 and not _has_stray_quotes(stringzilla.Str(code)):
        return code
    return b'""'.join(_CODE_THEN_LONG_STRING.findall(content + b"\n"))


def _has_stray_quotes(code: stringzilla.Str) -> bool:
    return any(sign in code for sign in (b"'''", b"'\"\"'", b'# ""', b">>> "))


def _occurrences(text: str, part: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start


def _block(text: str, position: int) -> str:
    """The line at ``position``, and the lines indented below it."""
    start = text.rfind("\n", 0, position) + 1
    line = text[start:position]
    end = _block_end(len(line) - len(line.lstrip())).search(text, position)
    return text[start : end.start() if end else None]


@lru_cache(maxsize=64)
def _block_end(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]{{0,{indent}}}+[^\s#)\]}}]")


def plain_import(statement: str) -> ImportStatement | None:
    """The statement's parts, if it is one import and nothing else."""
    found = _IMPORT.match(statement)
    if found and not statement.startswith(";", found.end()):
        return ImportStatement(found[1] or "", found[2])
    return None


def imports_in(text: str) -> list[ImportStatement]:
    """The imports that start a line, at any depth."""
    return [ImportStatement(*parts) for parts in _NESTED_IMPORT.findall("\n" + text)]


def calls_in(text: str) -> list[str]:
    """The dotted names that are called."""
    return _CALL.findall(text)


def literals_in(text: str) -> list[str]:
    """The strings that could name a file or a module."""
    return _LITERAL.findall(_COMMENT_LINE.sub("", text))


def parse(text: str) -> list[ast.stmt] | None:
    """None if this Python cannot parse the text, which may have been written for a newer one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(textwrap.dedent(_COMMENT_LINE.sub("", text)) if text[:1].isspace() else text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
