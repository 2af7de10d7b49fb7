"""A rule's texts, with ``{field}`` placeholders filled from the facts that matched."""

import re
import shlex
from collections.abc import Callable, Sequence
from string import Formatter
from typing import Any

from msgspec.structs import replace

from auditor.catalog.rules import Advice, Advices, Line, Lines, lines_of
from auditor.model import COMMAND_PREFIX, Cure
from auditor.policy.released_fields import accepted_fields
from auditor.policy.selectors import Vocabularies, compile_condition, compile_selector, field_named, fields_in
from auditor.storage.validation import Invalid, Place
from auditor.text.demangle import demangle, demangle_briefly
from auditor.text.printable import printable
from auditor.text.spelling import unknown

_MOST_LISTED = 3
_STYLES = ("", "all", "sh")
"""A few of the values, all of them, or all of them quoted for a shell."""
_PRELOAD_WITH_SPACE = re.compile("export LD_PRELOAD='.* ")
"""The loader splits that list at spaces, however the shell quotes them."""
_AGREEMENT = "|"
"""As in ``{consumer:has|have}``, which gives the first word for one value and the second for several."""


class Template:
    """Raises `Invalid` if a line names anything that facts of that ``kind`` do not have."""

    def __init__(self, lines: Lines, kind: str, place: Place, vocabularies: Vocabularies) -> None:
        self._lines = [
            _CompiledLine(line, kind, place if isinstance(lines, str) else (*place, index), vocabularies)
            for index, line in enumerate(lines_of(lines))
        ]

    @property
    def fields(self) -> set[str]:
        """The fields that its placeholders and conditions read."""
        return {name for line in self._lines for name in line.fields}

    def every_line(self, facts: Sequence[object]) -> str:
        """The lines that apply. A text of one plain line always does."""
        is_sole = len(self._lines) == 1
        return "\n".join(text for line in self._lines if (text := line.render(facts, is_sole)) is not None)

    def first_line(self, facts: Sequence[object]) -> str:
        """The first line that applies. The last has no condition, and so always does."""
        texts = (line.render(facts, may_lack_values=line is self._lines[-1]) for line in self._lines)
        return next(text for text in texts if text is not None)


class FixTemplate(Template):
    """A rule's fix, as cures that have not been simulated."""

    def __init__(self, lines: Advices, kind: str, place: Place, vocabularies: Vocabularies) -> None:
        super().__init__(lines, kind, place, vocabularies)
        self._advice = [each if isinstance(each, Advice) else Advice(say=each.say) for each in lines_of(lines)]
        self._harmful_with = [
            compile_selector(each.unless, (*place, index, "unless"), vocabularies) if each.unless else None
            for index, each in enumerate(self._advice)
        ]

    def harmful_lines(self, facts_of_process: Callable[[str], Sequence[Any]]) -> tuple[bool, ...]:
        """For each line, whether its ``unless`` holds in a process."""
        return tuple(bool(harm and any(map(harm.matches, facts_of_process(harm.kind)))) for harm in self._harmful_with)

    def cures(self, facts: Sequence[object], harmful_lines: Sequence[bool]) -> tuple[Cure, ...]:
        cures: list[Cure] = []
        takes_command = False
        for line, advice, is_harmful in zip(self._lines, self._advice, harmful_lines, strict=True):
            text = line.render(facts, may_lack_values=len(self._lines) == 1)
            if text is None or is_harmful:
                takes_command = False
                continue
            for part in text.split("\n"):
                command = part.removeprefix(COMMAND_PREFIX) if part.startswith(COMMAND_PREFIX) else None
                if command and takes_command:
                    cures[-1] = replace(cures[-1], command="\n".join(filter(None, (cures[-1].command, command))))
                elif part:
                    cures.append(Cure(text=command or part, command=command, kind=advice.kind))
                    takes_command = not command and not part.endswith(".")
        return tuple(cure for cure in cures if not _PRELOAD_WITH_SPACE.match(cure.command or ""))


class _CompiledLine:
    def __init__(self, line: Line, kind: str, place: Place, vocabularies: Vocabularies) -> None:
        self._fields = accepted_fields(kind)
        self._condition = line.if_ or {}
        self._applies_to = None if line.if_ is None else compile_condition(line.if_, kind, (*place, "if"), vocabularies)
        try:
            self._pieces = list(Formatter().parse(line.say.strip()))
        except ValueError as error:
            raise Invalid(place, f"{error}; write a plain brace twice") from None
        for _, name, style, conversion in self._pieces:
            if name is not None:
                field_named(name, kind, place)
                if conversion or not (style in _STYLES or _AGREEMENT in (style or "")):
                    raise Invalid(place, unknown("placeholder style", conversion or style or "", _STYLES[1:]))

    @property
    def fields(self) -> set[str]:
        return fields_in(self._condition).union(name for _, name, _, _ in self._pieces if name)

    def render(self, facts: Sequence[object], may_lack_values: bool) -> str | None:
        """None if no fact meets its condition, or a placeholder has no value."""
        if self._applies_to and not (facts := list(filter(self._applies_to, facts))):
            return None
        pieces = [(text, self._fill(name, style, facts) if name else None) for text, name, style, _ in self._pieces]
        if not may_lack_values and any(filled == "" for _, filled in pieces):
            return None
        text = "".join(text + ("none" if filled == "" else filled or "") for text, filled in pieces)
        # Only the rule may start a line as a command, and not a name that is put there.
        return f"\\{text}" if text.startswith("$") and not pieces[0][0] else text

    def _fill(self, name: str, style: str | None, facts: Sequence[object]) -> str:
        field = self._fields[name]
        each = (value for fact in facts for value in field.values(fact))
        values = [printable(text) for text in dict.fromkeys(map(str, each)) if text]
        if style == "sh":
            return shlex.join(values)
        if style and _AGREEMENT in style:
            singular, _, plural = style.partition(_AGREEMENT)
            return plural if len(values) > 1 else singular if values else ""
        shown = values if style == "all" or len(values) <= _MOST_LISTED + 1 else values[:_MOST_LISTED]
        # The variants of a constructor or destructor read alike.
        listed = list(dict.fromkeys(map(demangle if style == "all" else demangle_briefly, shown)))
        listed += [f"{len(values) - len(shown)} more"] if len(shown) < len(values) else []
        return " and ".join(filter(None, (", ".join(listed[:-1]), *listed[-1:])))
