"""One rule, compiled."""

from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from auditor.catalog.rules import Rule
from auditor.facts.process import ProcessFact
from auditor.facts.registry import Field
from auditor.model import Severity
from auditor.policy.released_fields import accepted_fields
from auditor.policy.selectors import Vocabularies, compile_condition, compile_selector, field_named
from auditor.policy.templates import FixTemplate, Template
from auditor.text.globs import words

Facts = Callable[[str], Sequence[Any]]
"""Gives a process's facts of one kind."""


class Check:
    """Raises `Invalid`, with a place inside the rule, if the rule names anything unknown."""

    def __init__(self, rule: Rule, vocabularies: Vocabularies) -> None:
        self.rule = rule
        self.new_severity: Severity | None = None
        """The level that a rule file gives to all its findings, in place of its own."""
        self.replaces = words(rule.replaces)
        self._when = [compile_selector(each, ("when", index), vocabularies) for index, each in enumerate(rule.when)]
        if rule.unique:
            self._selector = compile_selector(rule.unique.select, ("unique", "select"), vocabularies)
            field_named(rule.unique.by, self._selector.kind, ("unique", "by"))
        elif rule.require is not None:
            self._selector = compile_selector(rule.require, ("require",), vocabularies)
        else:
            self._selector = compile_selector(rule.forbid or {}, ("forbid",), vocabularies)
        # What is required and absent cannot be described, so such a rule speaks of what made it apply.
        described = self._when[0].kind if self._when else ProcessFact.kind
        kind = self._selector.kind if rule.require is None else described
        self._described_kind = kind
        self.message = Template(rule.message, kind, ("message",), vocabularies)
        self.consequence = Template(rule.consequence, kind, ("consequence",), vocabularies)
        self.fix = FixTemplate(rule.fix, kind, ("fix",), vocabularies)
        self._group_field = rule.group_by and field_named(rule.group_by, kind, ("group-by",))
        self._error_if = rule.error_if and compile_condition(rule.error_if, kind, ("error-if",), vocabularies)

    def severity_of(self, fact: object) -> Severity:
        return self.new_severity or ("error" if self._error_if and self._error_if(fact) else self.rule.severity)

    @property
    def kind(self) -> str:
        """The kind of fact that it is about."""
        return self._selector.kind

    def group_of(self, fact: object) -> object:
        """The facts of one process that have the same group make one finding. None leaves a fact to its cause."""
        if self.rule.once or self.rule.forbid is None:
            return self.rule.id
        return (self._group_field and self._group_field.plain_value(fact)) or None

    def for_texts(self, fact: object) -> SimpleNamespace:
        """A copy of a fact with only the fields that the rule's texts read."""
        return SimpleNamespace(**{name: field.plain_value(fact) for name, field in self._fields_of_texts.items()})

    @cached_property
    def _fields_of_texts(self) -> dict[str, Field]:
        names = self.message.fields | self.consequence.fields | self.fix.fields
        return {name: accepted_fields(self._described_kind)[name] for name in names}

    def offending(self, facts: Facts) -> list[Any]:
        """The facts to report. There are none if the rule passes."""
        if self._when and not all(any(map(condition.matches, facts(condition.kind))) for condition in self._when):
            return []
        selected = list(filter(self._selector.matches, facts(self._selector.kind)))
        if self.rule.require is not None:
            if selected:
                return []
            return list(
                filter(self._when[0].matches, facts(self._when[0].kind)) if self._when else facts(ProcessFact.kind)
            )
        if self.rule.unique:
            values = set(map(accepted_fields(self._selector.kind)[self.rule.unique.by].values, selected))
            return selected if len(values) > 1 else []
        return selected
