"""Cut Python source into statements and definitions with regular expressions.

Importing torch and scikit-learn reads 40 MB of source, which would take seconds to parse. Nearly all of it lies in
docstrings and in functions that no import calls, so only the few pieces that matter go to the parser.
"""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple, cast

import stringzilla

OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "load_library", "dlopen")
"""The functions of ctypes, cffi and the like that open a library."""

_CODE_THEN_LONG_STRING = re.compile(
    rb"""
    ( (?: [^"'\#]++ | \#[^\n]*+ | "(?!"")(?:[^"\\\n]++|\\.)*+"? | '(?!'{2})(?:[^'\\\n]++|\\.)*+'? )*+ )
    ( "{3} (?:[^"\\]++|\\.|"(?!""))*+ (?:"{3})? | '{3} (?:[^'\\]++|\\.|'(?!'{2}))*+ (?:'{3})? )?
    """,
    re.DOTALL | re.VERBOSE,
)
_CANNOT_FOLLOW_STRING = re.compile(rb" ?[\w']")
_STATEMENT = re.compile(
    r"\n(?!def |class |async )([^\W\d].*+(?:\n(?:[ \t)\]}#]|(?:else|elif|except|finally)\b).*+|\n(?=\n))*+)"
)
_IMPORT = re.compile(
    r"(?:from[ \t]+([.\w]+)[ \t]+)?import\b[ \t]*(\((?:[^)#]++|#.*+)*+\)|(?:[\w., \t*]++|\\\n)++)[ \t]*+(?:#.*+)?"
)
_NESTED_IMPORT = re.compile(rf"\n[ \t]*+{_IMPORT.pattern}")
_ALIAS = re.compile(r"#.*|([\w.*]+)(?:\s+as\s+(\w+))?")
_CALL_BACKWARDS = re.compile(r"\(([\w.]++)(?! fed)")
_NO_LIBRARY = re.compile(r"def |.{4}\w+\((?:None|\)|[^\n]*NOLOAD)", re.DOTALL)
_METHOD = re.compile(r"[^(]*\(\s*(self|cls)\b")
_START = re.compile(r"\n(?=[^\W\d]|@)(?!(?:else|elif|except|finally)\b)")
_DEFINITION = re.compile(r"(?:def|class|async def) +(\w+)")
_ANY_OPENER = "|".join((*OPENERS, "setdlopenflags"))
_BINDS_AFTER = re.compile(
    r"(?:\[.*\])? *(?:[-+|&/:]?=(?!=)|: .*=)|[\w, ]*\)? (?:=|in) |\.(?:append|extend|insert|add|update)\("
)
_OPENER_ALIAS = re.compile(rf"(?:{_ANY_OPENER}) as (\w+)|\n *+(\w++) = [\w.]*(?:{_ANY_OPENER})(?=\n)")
_MOST_JOINED = 40


class ImportStatement(NamedTuple):
    origin: str
    """What follows ``from``, with its dots. Empty for a plain ``import``."""
    names: str

    def aliases(self) -> list[tuple[str, str]]:
        """Each imported name, with what follows its ``as``."""
        if self.names.isidentifier():
            return [(self.names, "")]
        names = re.sub(r"[ \t]*\.[ \t]*", ".", self.names) if " ." in self.names or ". " in self.names else self.names
        return [pair for pair in _ALIAS.findall(names) if pair[0]]


class Statement(NamedTuple):
    """A statement or definition at the top level."""

    offset: int
    text: str


class Source:
    """One file, without its triple-quoted strings."""

    def __init__(self, content: bytes) -> None:
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._content = content
        self.text = "\n" + b'""'.join(_split(content)[::2]).decode("utf-8-sig", "replace").replace("\f", "")
        self._binders: dict[str, list[int]] = {}
        self._trees: dict[int, tuple[Statement, list[ast.stmt] | None]] = {}
        self._searchable = stringzilla.Str(self.text)

    @cached_property
    def statements(self) -> list[Statement]:
        """The top-level statements, apart from definitions."""
        return [Statement(found.start(1), found[1]) for found in _STATEMENT.finditer(self.text)]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in _START.finditer(self.text)), len(self.text)]

    def _start_of(self, offset: int) -> int:
        """Where the top-level statement or definition around an offset starts."""
        return self._starts[bisect_right(self._starts, offset) - 1]

    def tree(self, offset: int) -> tuple[Statement, list[ast.stmt] | None]:
        """The statement that starts at an offset, with its decorators, and its syntax tree if it can be parsed."""
        if offset not in self._trees:
            start = offset
            while start and self.text.startswith("@", before := self._start_of(start - 1)):
                start = before
            after = bisect_right(self._starts, offset)
            # A line inside brackets may start at the margin too.
            texts = (self.text[start:end] for end in self._starts[after : after + _MOST_JOINED])
            trees = ((Statement(start, text), body) for text in texts if (body := parse(text)) is not None)
            self._trees[offset] = next(trees, (Statement(start, self.text[start : self._starts[after]]), None))
        return self._trees[offset]

    def line(self, offset: int, line: int) -> int:
        """The number in the file of a line of the statement at ``offset``."""
        number = self.text.count("\n", 0, offset) + line - 1
        starts, removed = self._removed_lines
        return number + removed[bisect_right(starts, number - 2)]

    @cached_property
    def _removed_lines(self) -> tuple[list[int], list[int]]:
        """How many lines of ``text`` come before each long string, and how many the strings up to there have taken."""
        counts = [bytes(piece).count(b"\n") for piece in _split(self._content)]
        return list(accumulate(counts[:-1:2])), [0, *accumulate(counts[1::2])]

    def binders(self, name: str) -> list[int]:
        """The offsets of the top-level statements that may bind a name, or change what it holds."""
        if name not in self._binders:
            self._binders[name] = list({start for at in self._occurrences(name) for start in self._binding(name, at)})
        return self._binders[name]

    def _binding(self, name: str, at: int) -> Iterator[int]:
        text, end = self.text, at + len(name)
        if text[at - 1] == "." or f"a{text[at - 1]}".isidentifier() or f"a{text[end : end + 1] or ' '}".isidentifier():
            return
        start = self._start_of(at)
        if defined := _DEFINITION.match(text, start):
            if defined.start(1) == at:
                yield start
            elif text[text.rfind("\n", 0, at) : at].lstrip().startswith("global "):
                yield from (each.offset for each in self.statements if f"{defined[1]}(" in each.text)
        elif not text.startswith("@", start) and (
            _BINDS_AFTER.match(text, end)
            or text.endswith(("def ", "class ", "as "), 0, at)
            or "import" in text[start:at]
        ):
            yield start

    @cached_property
    def has_openers(self) -> bool:
        return self.mentions((*OPENERS, "setdlopenflags"))

    @cached_property
    def opener_aliases(self) -> tuple[str, ...]:
        """The other names that the file gives to functions that open libraries."""
        found = _OPENER_ALIAS.findall(self.text) if self.has_openers else []
        return tuple(first or second for first, second in found)

    @cached_property
    def is_lazy(self) -> bool:
        """Whether the module makes attributes when they are asked for."""
        return self.mentions(("def __getattr__(name", "def __getattr__(attr", "\ndef __getattr__(", "\n__getattr__"))

    @cached_property
    def lazy_imports(self) -> list[ImportStatement]:
        """Those in the module's ``__getattr__``."""
        return imports_in(self.definition("__getattr__") or "")

    def mentions(self, words: tuple[str, ...]) -> bool:
        """Whether the file holds some text. This is many times faster than a search of ``text``."""
        return any(map(self._searchable.__contains__, words))

    def opening_definitions(self) -> list[int]:
        """The offsets of the top-level functions and classes in which a library may be opened."""
        calls = (at for name in OPENERS for at in self._occurrences(f"{name}("))
        starts = {self._start_of(at) for at in calls if not _NO_LIBRARY.match(self.text, at - 4)}
        return sorted(start for start in starts if _DEFINITION.match(self.text, start))

    @cached_property
    def bindings(self) -> dict[str, tuple[str, str]]:
        """For each name that an import binds first, what follows ``from`` and what is imported."""
        return {
            alias or name.partition(".")[0]: (statement.origin, name if alias else name.partition(".")[0])
            for statement in reversed(self._imports)
            for name, alias in statement.aliases()
        }

    @cached_property
    def starred(self) -> list[str]:
        """The origins of its ``import *`` statements."""
        return [statement.origin for statement in self._imports if statement.names.strip() == "*"]

    @cached_property
    def _imports(self) -> list[ImportStatement]:
        """Those in functions are read only where libraries are opened."""
        is_whole = self.mentions(OPENERS)
        texts = (text for _, text in self.statements if "import " in text)
        return imports_in(self.text if is_whole else "\n".join(texts))

    def definition(self, name: str, method: bool = False) -> str | None:
        """The text of a function, or of a class's constructor. The last at the top level is preferred."""
        if starts := list(self._occurrences(f"\ndef {name}(")):
            return _block(self.text, starts[-1] + 1)
        if (start := self._find(f" def {name}(")) >= 0:
            block = _block(self.text, start + 1)
            return block if method == bool(_METHOD.match(block)) else None
        if (start := max(self._find(f"\nclass {name}("), self._find(f"\nclass {name}:"))) >= 0:
            end = _block_end(0).search(self.text, start + 1)
            start = self.text.find(" def __init__(", start, end.start() if end else None)
            return _block(self.text, start + 1) if start >= 0 else ""
        return None

    def _find(self, part: str, start: int = 0) -> int:
        """The position of some text. The fast search counts bytes, so its positions are used only for ASCII."""
        if self.text.isascii():
            return int(self._searchable.find(part, start))
        return self.text.find(part, start) if part in self._searchable else -1

    def _occurrences(self, part: str) -> Iterator[int]:
        start = -1
        while (start := self._find(part, start + 1)) >= 0:
            yield start


def _split(content: bytes) -> Sequence[bytes]:
    """Code and triple-quoted strings, in turn. Splitting at the quotes is fast, and right unless some are quoted."""
    whole = stringzilla.Str(content)
    pieces = whole.split(b'"""')
    outside = pieces[::2]
    has_others = b'\\"""' in whole or (b"'''" in whole and b"'''" in b" ".join(outside))
    if len(pieces) % 2 and not has_others and not any(map(_CANNOT_FOLLOW_STRING.match, outside[1:])):
        return cast(Sequence[bytes], pieces)
    return [piece for pair in _CODE_THEN_LONG_STRING.findall(content + b"\n") for piece in pair]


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
    """The dotted names that are called. The text is searched backwards, from each bracket, which is far faster."""
    return [name[::-1] for name in dict.fromkeys(_CALL_BACKWARDS.findall(text[::-1]))]


def parse(text: str) -> list[ast.stmt] | None:
    """None if this Python cannot parse the text, which may have been written for a newer one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
