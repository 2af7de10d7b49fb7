"""Rules as they are written. Their selectors are checked against the facts when they are compiled."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import field

from auditor.catalog.base import Entry, Id
from auditor.model import Severity
from auditor.text.globs import Words

Selector = dict[str, Any]


class Line(Entry, frozen=True):
    """One line of a rule's text. With a condition, it speaks only of the reported facts that meet it."""

    say: str
    if_: Selector | None = field(default=None, name="if")


class Advice(Line, frozen=True):
    """One line of a rule's fix. Lines that start with ``$`` are commands, which belong to the line before."""

    kind: Literal["undo", "order", "rebuild", "other"] = "other"
    """Advice to undo a variable, or to change an order, gives way to what simulation finds. Advice to rebuild is
    addressed to a package's maintainers, unless the build is the user's own."""
    unless: Selector | None = None
    """It would do harm in a process that has such a fact, and is withheld there."""


Lines = str | tuple[str | Line, ...]
Advices = str | tuple[str | Advice, ...]


def lines_of(lines: Lines) -> list[Line]:
    return [
        Line(say=each) if isinstance(each, str) else each for each in ((lines,) if isinstance(lines, str) else lines)
    ]


class Unique(Entry, frozen=True):
    """All the facts selected must agree on the field ``by``."""

    select: Selector
    by: str


class Examples(Entry, frozen=True):
    """Each example is the list of facts of one imagined process."""

    fires: tuple[tuple[Selector, ...], ...] = ()
    passes: tuple[tuple[Selector, ...], ...] = ()


class Rule(Entry, frozen=True):
    id: Id
    severity: Severity
    message: Lines
    """Of a list of lines, the first that applies is used."""
    summary: str = ""
    consequence: Lines = ()
    fix: Advices = ()
    """Of a list of lines, all that apply are used. One with a placeholder that has no value does not."""
    when: tuple[Selector, ...] = ()
    forbid: Selector | None = None
    require: Selector | None = None
    unique: Unique | None = None
    error_if: Selector | None = None
    """Of the facts that it reports, those that match this too are errors, whatever its severity."""
    replaces: Words = ()
    """Less specific rules, which stay silent about a cause that this one reports."""
    once: bool = False
    """Whether all its matches in a process make one finding, rather than one for each cause."""
    group_by: str | None = None
    """A field. The matches in a process that have the same value in it make one finding."""
    priority: int = 0
    """Among findings of one level, those with a higher number are likelier to be the user's trouble."""
    examples: Examples = Examples()

    def __post_init__(self) -> None:
        if [self.forbid, self.require, self.unique].count(None) != 2:
            raise ValueError("A rule needs exactly one of `forbid`, `require` and `unique`")
        if not self.message and not isinstance(self.message, str):
            raise ValueError("`message` needs a line")
        if lines_of(self.message)[-1].if_ is not None:
            raise ValueError("The last line of `message` must have no `if`, so that one always applies")

    @property
    def variables(self) -> set[str]:
        """The names of the environment variables that its selectors test."""
        conditions = [line.if_ for text in (self.message, self.consequence, self.fix) for line in lines_of(text)]
        conditions += (line.unless for line in lines_of(self.fix) if isinstance(line, Advice))
        selectors = [self.when, self.forbid, self.require, self.error_if, self.unique and self.unique.select]
        return set(_variables_in([selectors, conditions]))


def _variables_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for settings in (value.get("settings"), value.get("untrimmed_settings")):
            for setting in settings if isinstance(settings, list) else [settings]:
                if isinstance(setting, str) and "=" in setting:
                    yield setting.partition("=")[0]
        value = list(value.values())
    for inner in value if isinstance(value, list | tuple) else ():
        yield from _variables_in(inner)
