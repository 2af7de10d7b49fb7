"""Rules, for a terminal."""

from typing import TextIO

from auditor.catalog.rules import Line, Lines, Rule, lines_of
from auditor.model import COMMAND_PREFIX
from auditor.report.terminal import Page
from auditor.report.text import COLOURS, MARGIN
from auditor.text.globs import words


def render_list(rules: list[Rule], destination: TextIO) -> str:
    page = Page(destination)
    for rule in rules:
        page.line((rule.id, "bold"), "  ", (rule.severity, COLOURS[rule.severity]))
        page.paragraph(rule.summary or _texts(rule.message)[-1], indent=4)
    return page.text()


def render_rule(rule: Rule, destination: TextIO) -> str:
    page = Page(destination)
    page.heading((rule.severity, COLOURS[rule.severity]), f"  {rule.id}")
    page.paragraph(rule.summary)
    for label, paragraphs in sections(rule).items():
        page.section(label, paragraphs, MARGIN + 2)
    return page.text()


def sections(rule: Rule) -> dict[str, list[str]]:
    """What a rule says, and the facts that it fires and passes on, in the style that they are written in."""
    return {
        "Says": _texts(rule.message),
        "Error if": [_flow(rule.error_if)] if rule.error_if else [],
        "Effect": _texts(rule.consequence),
        "Fix": _texts(rule.fix),
        "Fires on": [" + ".join(map(_flow, example)) for example in rule.examples.fires],
        "Passes": [" + ".join(map(_flow, example)) for example in rule.examples.passes],
        "Replaces": [", ".join(words(rule.replaces))],
    }


def _texts(lines: Lines) -> list[str]:
    return [text for line in lines_of(lines) for text in _with_condition(line)]


def _with_condition(line: Line) -> list[str]:
    """A command keeps a line to itself."""
    if line.if_ is None:
        return [line.say]
    condition = f"If {_flow(line.if_)}:"
    return [condition, line.say] if line.say.startswith(COMMAND_PREFIX) else [f"{condition} {line.say}"]


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else str(value)
