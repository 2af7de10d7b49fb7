"""Building blocks for terminal output. Text goes in as text: never as markup, and with no control characters."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from auditor.printable import printable
from auditor.report.phrases import command

Piece = str | tuple[str, str]
"""Text, or text and its style."""

_WIDEST = 120


class Page:
    """Lines for one destination, whose width and colours they follow."""

    def __init__(self, destination: TextIO) -> None:
        self._console = Console(file=destination, highlight=False, markup=False, emoji=False)
        self.width = min(self._console.width, _WIDEST)
        self.plain_guides = self._console.options.ascii_only
        self.arrow = " -> " if self.plain_guides else " → "
        self._lines: list[Text] = []

    def line(self, *pieces: Piece) -> None:
        """A line that is never broken, so that a path or command in it can be copied."""
        self._lines.append(_text(pieces))

    def heading(self, *pieces: Piece) -> None:
        if self._lines:
            self.line()
        self.line(*((piece, "bold") if isinstance(piece, str) else piece for piece in pieces))

    def paragraph(self, *pieces: Piece, indent: int = 2, label: str = "") -> None:
        """Text that is wrapped at spaces, with a ``label`` in the margin of its first line."""
        margin = Text(label.rjust(len(label) + 2).ljust(indent), "dim") if label else Text(" " * indent)
        for line in _wrapped(_text(pieces), max(self.width - indent, 20)):
            self._lines.append(Text.assemble(margin, line))
            margin = Text(" " * indent)

    def section(self, label: str, paragraphs: Iterable[str], indent: int) -> None:
        """Paragraphs under one label. Empty ones are left out, and commands are never wrapped."""
        for index, paragraph in enumerate(filter(None, paragraphs)):
            if pasteable := command(label, paragraph):
                margin = f"  {'' if index else label}".ljust(indent + 2)
                self.line((margin, "dim"), (pasteable, "green"))
            else:
                self.paragraph(paragraph, indent=indent, label="" if index else label)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """Aligned columns. Where the last does not fit, it goes on a line of its own."""
        cells = [list(header), *([printable(cell) for cell in row] for row in rows)]
        widths = [max(cell_len(row[column]) for row in cells) for column in range(len(header) - 1)]
        for row in cells:
            style = "dim" if row is cells[0] else ""
            start = "  " + "".join(
                cell + " " * (width + 2 - cell_len(cell)) for cell, width in zip(row, widths, strict=False)
            )
            if cell_len(start + row[-1]) <= self.width:
                self.line(((start + row[-1]).rstrip(), style))
            else:
                self.line((start.rstrip(), style))
                self.line((" " * max(self.width - cell_len(row[-1]), 4) + row[-1], style))

    def text(self) -> str:
        with self._console.capture() as capture:
            self._console.print(Text("\n").join(self._lines), soft_wrap=True)
        return capture.get()


def _text(pieces: Iterable[Piece]) -> Text:
    return Text.assemble(
        *(printable(each) if isinstance(each, str) else (printable(each[0]), each[1]) for each in pieces)
    )


def _wrapped(text: Text, width: int) -> Iterable[Text]:
    """Break at spaces only: a long path overflows rather than being cut."""
    from textwrap import wrap

    lines = wrap(text.plain, width, break_long_words=False, break_on_hyphens=False, drop_whitespace=False)
    start = 0
    for line in lines:
        if stripped := line.strip():
            offset = start + line.index(stripped)
            yield text[offset : offset + len(stripped)]
        start += len(line)
