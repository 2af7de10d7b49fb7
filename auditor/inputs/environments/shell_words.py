"""Split a shell script into words and operators, and expand a word without running anything."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

LONGEST_VALUE = 1 << 17
"""The kernel's limit for one variable. A longer value counts as unknown, so a script cannot fill the memory."""

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>])|&>>?")
_OPERATOR = re.compile(r";;|&&|\|\||[\n;&|()]")
_ENDS_OF_WORD = " \t\r\n;&|()<>"
_CLOSERS = {'"': '"', "`": "`", "${": "}", "$(": ")"}
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*|[\d@*#?$!-])", re.ASCII)
_BRACED = re.compile(r"([A-Za-z_]\w*)(?:(:?[-+=]|##?|%%?)(.*))?", re.DOTALL | re.ASCII)
_KNOWN_OUTPUT = {"uname": "Linux", "uname -s": "Linux"}
_LONGEST_TRIMMED = 4096


class Token(NamedTuple):
    text: str
    """As it is written, with its quotes."""
    line: int
    is_word: bool


class Unknown(Exception):
    """The value depends on something that only a run would show."""


class Variables(Protocol):
    def get(self, name: str) -> str | None:
        """None if it is unset. Raises `Unknown`."""

    def assign(self, name: str, value: str) -> None: ...


def tokens(script: str) -> Iterator[Token]:
    """The words and operators, without comments, redirections and here-documents."""
    position, line, is_redirected = 0, 1, ""
    here_documents: list[str] = []
    while True:
        blank = _BLANK.match(script, position)
        assert blank
        start, line = blank.end(), line + blank[0].count("\n")
        if start >= len(script):
            return
        if found := _REDIRECTION.match(script, start):
            position, is_redirected = found.end(), found[0].lstrip("0123456789")
        elif found := _OPERATOR.match(script, start):
            yield Token(found[0], line, is_word=False)
            position, is_redirected = found.end(), ""
            while found[0] == "\n" and here_documents:
                position = _after_line(script, position, here_documents.pop(0))
        else:
            position = _end_of(script, start, _ENDS_OF_WORD)
            if not is_redirected:
                word = script[start:position]
                yield Token(word if "'" in word else word.replace("\\\n", ""), line, is_word=True)
            elif is_redirected in ("<<", "<<-"):
                here_documents.append(script[start:position].strip("'\"\\"))
            is_redirected = ""
        line += script.count("\n", start, position)


def _after_line(script: str, position: int, content: str) -> int:
    found = re.compile(rf"^\t*{re.escape(content)}$\n?", re.MULTILINE).search(script, position)
    return found.end() if found else len(script)


def _end_of(text: str, position: int, ends: str) -> int:
    """Where the first of ``ends`` stands that is not inside quotes or brackets."""
    while position < len(text) and text[position] not in ends:
        if text[position] == "(" and ends == ")":
            position = _end_of(text, position + 1, ")") + 1
        else:
            position = _end_of_piece(text, position, is_quoted=ends in ('"', "`"))
    return min(position, len(text))


def _end_of_piece(text: str, position: int, is_quoted: bool) -> int:
    """A piece is one character, an escape, a quotation or a substitution."""
    if text[position] == "\\":
        return position + 2
    if text[position] == "'" and not is_quoted:
        return text.find("'", position + 1) + 1 or len(text)
    for opener, closer in _CLOSERS.items():
        if text.startswith(opener, position):
            return _end_of(text, position + len(opener), closer) + 1
    return found.end() if (found := _VARIABLE.match(text, position)) else position + 1


def expand(word: str, variables: Variables, is_quoted: bool = False) -> str:
    """The value of a word, which is not split into fields. Raises `Unknown`."""
    if word.startswith("~/") and not is_quoted:
        word = "${HOME}" + word[1:]
    pieces, position, length = [], 0, 0
    while position < len(word):
        end = _end_of_piece(word, position, is_quoted)
        pieces.append(_expand_piece(word[position:end], variables, is_quoted))
        position, length = end, length + len(pieces[-1])
        if length > LONGEST_VALUE:
            raise Unknown
    return "".join(pieces)


def _expand_piece(piece: str, variables: Variables, is_quoted: bool) -> str:
    if len(piece) == 1:
        return piece
    if piece[0] == "\\":
        return "" if piece[1] == "\n" else piece if is_quoted and piece[1] not in '$`"\\' else piece[1]
    if piece[0] == "'":
        return piece[1:-1]
    if piece[0] == '"':
        return expand(piece[1:-1], variables, is_quoted=True)
    if piece.startswith("${"):
        return _expand_braces(piece[2:-1], variables, is_quoted)
    if piece.startswith(("$(", "`")):
        if (output := _KNOWN_OUTPUT.get(piece.strip("$(`) "))) is None:
            raise Unknown
        return output
    return _expand_braces(piece[1:], variables, is_quoted)


def _expand_braces(text: str, variables: Variables, is_quoted: bool) -> str:
    """What stands between ``${`` and ``}``, in the forms that POSIX has."""
    if not (found := _BRACED.fullmatch(text)):
        raise Unknown
    name, operator, word = found.groups("")
    value = variables.get(name)
    if operator.startswith(("#", "%")):
        return _trimmed(value or "", operator, expand(word, variables))
    has_value = bool(value) if operator.startswith(":") else value is not None
    if operator.endswith("+"):
        return expand(word, variables, is_quoted) if has_value else ""
    if has_value or not operator:
        return value or ""
    default = expand(word, variables, is_quoted)
    if operator.endswith("="):
        variables.assign(name, default)
    return default


def _trimmed(value: str, operator: str, pattern: str) -> str:
    """``#`` drops the shortest start that matches and ``%`` the shortest end. Doubled, they drop the longest."""
    if len(value) > _LONGEST_TRIMMED:
        raise Unknown
    lengths = range(len(value) + 1)
    for length in lengths if len(operator) == 1 else reversed(lengths):
        cut = length if operator[0] == "#" else len(value) - length
        dropped, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(dropped, pattern):
            return kept
    return value
