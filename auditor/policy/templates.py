"""A rule's texts, with ``{field}`` placeholders filled from the facts that matched."""

import shlex
from collections.abc import Sequence
from string import Formatter

from auditor.demangle import demangle
from auditor.documents.validation import Invalid, Place
from auditor.facts.kinds import fields_of
from auditor.globs import Words, words
from auditor.policy.selectors import field_named
from auditor.printable import printable
from auditor.spelling import unknown

_MOST_LISTED = 3
_STYLES = ("", "all", "sh")
"""A few of the values, all of them, or all of them quoted for a shell."""
_AGREEMENT = "|"
"""As in ``{consumer:has|have}``, which gives the first word for one value and the second for several."""


class Template:
    def __init__(self, lines: Words, kind: str, place: Place) -> None:
        self._kind = kind
        try:
            self._lines = [list(Formatter().parse(line.strip())) for line in words(lines)]
        except ValueError as error:
            raise Invalid(place, f"{error}; write a plain brace twice") from None
        for _, name, style, conversion in (piece for line in self._lines for piece in line):
            if name is not None:
                field_named(name, kind, place)
                if conversion or not (style in _STYLES or _AGREEMENT in (style or "")):
                    raise Invalid(place, unknown("placeholder style", conversion or style or "", _STYLES[1:]))

    def render(self, facts: Sequence[object]) -> str:
        """Where there are several lines, those with a placeholder that has no value are left out."""
        lines = []
        for line in self._lines:
            pieces = [(text, self._fill(name, style, facts) if name else None) for text, name, style, _ in line]
            if len(self._lines) == 1 or all(filled != "" for _, filled in pieces):
                text = "".join(text + ("none" if filled == "" else filled or "") for text, filled in pieces)
                # Only the rule may start a line as a command, and not a name that is put there.
                lines.append(f"\\{text}" if text.startswith("$") and not line[0][0] else text)
        return "\n".join(lines)

    def _fill(self, name: str, style: str | None, facts: Sequence[object]) -> str:
        several = fields_of(self._kind)[name].shape == "texts"
        each = (value for fact in facts for value in (getattr(fact, name) if several else [getattr(fact, name)]))
        values = [printable(text) for text in dict.fromkeys(map(str, each)) if text]
        if style == "sh":
            return shlex.join(values)
        if style and _AGREEMENT in style:
            singular, _, plural = style.partition(_AGREEMENT)
            return plural if len(values) > 1 else singular if values else ""
        shown = values if style == "all" or len(values) <= _MOST_LISTED + 1 else values[:_MOST_LISTED]
        # The variants of a constructor or destructor read alike.
        listed = list(dict.fromkeys(map(demangle, shown)))
        listed += [f"{len(values) - len(shown)} more"] if len(shown) < len(values) else []
        return " and ".join(filter(None, (", ".join(listed[:-1]), *listed[-1:])))
