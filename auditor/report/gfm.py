"""Building blocks for GitHub-flavoured Markdown. Text goes in as text, never as markup.

A backslash does not stop GitHub from making a mention, a link or an emoji of what follows it. A code span does, so
everything but ordinary words goes in one.
"""

import re
from collections.abc import Iterable, Sequence

from auditor.text.printable import printable

_ORDINARY = re.compile(r"[A-Za-z0-9]+(?:[-',][A-Za-z0-9]+)*'?|[0-9]+(?:\.[0-9]+)+|→|")
_LIST_MARKER = re.compile(r"^([0-9]+)([.)])(?= |$)")


def prose(text: str) -> str:
    """One line of sentences, with names, options and paths set as code."""
    return _LIST_MARKER.sub(r"\1\\\2", " ".join(map(_word, printable(text).split())))


def code(text: str) -> str:
    text = printable(text)
    fence = _fence(text, shortest=1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def shell(command: str) -> list[str]:
    """The lines of a block, to which GitHub adds a button that copies it."""
    fence = _fence(command, shortest=3)
    return [f"{fence}sh", printable(command), fence]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """The lines of a table. A cell of ``-`` is left empty."""
    titles = [name[:1].upper() + name[1:] for name in header]
    top, *cells = [["" if cell == "-" else prose(cell).replace("|", r"\|") for cell in row] for row in (titles, *rows)]
    return [f"| {' | '.join(row)} |" for row in (top, ["---"] * len(header), *cells)]


def _word(word: str) -> str:
    """The punctuation around a word stays outside its code span."""
    unopened = word.lstrip('("')
    core = unopened.rstrip('.,;:)"')
    if _ORDINARY.fullmatch(core):
        return word
    return word[: len(word) - len(unopened)] + code(core) + unopened[len(core) :]


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
