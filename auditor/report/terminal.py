"""Building blocks for terminal output. Text goes in as text: never as markup, and with no control characters."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from auditor.report.phrases import command
from auditor.text.printable import printable

Piece = str | tuple[str, str]
"""Text, or text and its rich style."""
_Line = list[tuple[str, str]]

_USUAL_WIDTH, _WIDEST = 80, 120


class Page:
    """Lines for one destination, whose width and colours they follow.

    Importing rich takes a sixth of a typical audit, so it is left out where there can be no colour, as in a CI log.
    """

    def __init__(self, destination: TextIO) -> None:
        self._console = None
        # A report that is written to a file is drawn in memory, which has no encoding, and never gets colours.
        if destination.isatty() or (destination.encoding and os.environ.get("FORCE_COLOR")):
            from rich.console import Console

            self._console = Console(file=destination)
        columns = os.environ.get("COLUMNS", "")
        width = self._console.width if self._console else int(columns) if columns.isdecimal() else _USUAL_WIDTH
        self.width = min(width, _WIDEST)
        self.plain_guides = not (destination.encoding or "utf-8").lower().startswith("utf")
        self.arrow = " -> " if self.plain_guides else " → "
        self._lines: list[_Line] = []

    def __len__(self) -> int:
        return len(self._lines)

    def cut_to(self, length: int) -> None:
        """Take back the lines after the first ``length``."""
        del self._lines[length:]

    def line(self, *pieces: Piece) -> None:
        """A line that is never broken, so that a path or command in it can be copied."""
        self._lines.append(_styled(pieces))

    def heading(self, *pieces: Piece) -> None:
        if self._lines:
            self.line()
        self.line(*((piece, "bold") if isinstance(piece, str) else piece for piece in pieces))

    def paragraph(self, *pieces: Piece, indent: int = 2, label: str = "") -> None:
        """Text that is wrapped at spaces, with a ``label`` in the margin of its first line."""
        for line in _wrapped(_styled(pieces), self.width - indent):
            self._lines.append([((label and f"  {label}").ljust(indent), "dim"), *line])
            label = ""

    def section(self, label: str, paragraphs: Iterable[str], indent: int) -> None:
        """Paragraphs under one label. Empty ones are left out, and commands are never wrapped."""
        for index, paragraph in enumerate(filter(None, paragraphs)):
            if pasteable := command(label, paragraph):
                margin = f"  {'' if index else label}".ljust(indent + 2)
                self.line((margin, "dim"), (pasteable, "green"))
            else:
                self.paragraph(paragraph, indent=indent, label="" if index else label)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], may_break: bool = True) -> None:
        """Aligned columns. If the last does not fit and rows ``may_break``, it goes on a second line of each."""
        cells = [list(header), *([printable(cell) for cell in row] for row in rows)]
        widths = [max(len(row[column]) for row in cells) + 2 for column in range(len(header) - 1)]
        breaks = may_break and 2 + sum(widths) + max(len(row[-1]) for row in cells) > self.width
        for row in cells:
            start = "  " + "".join(map(str.ljust, row, widths))
            for line in (start, f"    {row[-1]}") if breaks else (start + row[-1],):
                self.line((line.rstrip(), "dim" if row is cells[0] else ""))

    def text(self) -> str:
        pieces = [piece for line in self._lines for piece in (*line, ("\n", ""))]
        if not self._console:
            return "".join(text for text, _ in pieces)
        from rich.text import Text

        with self._console.capture() as capture:
            self._console.print(Text.assemble(*pieces), end="", soft_wrap=True)
        return capture.get()


def _styled(pieces: Iterable[Piece]) -> _Line:
    return [(printable(each), "") if isinstance(each, str) else (printable(each[0]), each[1]) for each in pieces]


def _wrapped(pieces: _Line, width: int) -> Iterator[_Line]:
    """Break at spaces only: a long path overflows rather than being cut."""
    line: _Line = []
    used, gap = 0, ""
    for text, style in pieces:
        for word in re.findall(" +|[^ ]+", text):
            if word[0] == " ":
                gap += word
                continue
            if line and gap and used + len(gap + word) > width:
                yield line
                line, used = [], 0
            line.append((gap + word if line else word, style))
            used, gap = used + len(line[-1][0]), ""
    if line:
        yield line
