"""Which rules an audit applies. Settings may narrow them, but never so as to cancel what a flag asks for."""

import os
from typing import Self

from msgspec import Struct

from auditor.catalog.loading import yaml_files
from auditor.config.options import Ignore, Options
from auditor.errors import UsageError
from auditor.facts.expectations import ExpectationFact
from auditor.facts.process import BudgetFact
from auditor.model import SEVERITIES, Severity
from auditor.policy.checks import Check
from auditor.policy.rulebook import Rulebook
from auditor.text.globs import words


class RuleSelection(Struct, frozen=True):
    checks: tuple[Check, ...]
    left_out: frozenset[Check] = frozenset()
    """Those that are not reported. They still replace less specific rules."""
    ignores: tuple[Ignore, ...] = ()

    @classmethod
    def of(cls, rulebook: Rulebook, options: Options, flags: Options) -> Self:
        """``flags`` are the ``options`` as they were before the settings were put beneath them."""
        chosen = rulebook.named(words(options.select) or rulebook.checks)
        left_out = frozenset(rulebook.named(each for each in options.ignores if isinstance(each, str)))
        if options.select and left_out.issuperset(chosen):
            raise UsageError("every rule that is selected is also ignored, so nothing would be checked")
        if flags.select:
            chosen += _turned_on_by(flags, rulebook)
        elif options.select:
            chosen += _turned_on_by(options, rulebook) + _defined_in(flags, rulebook)
        ignores = [each for each in options.ignores if isinstance(each, Ignore)]
        rulebook.named(ignore.rule for ignore in ignores)
        asked_for = {check.rule.id for check in _turned_on_by(flags, rulebook)}
        kept = (each for each in ignores if each.scope or each.rule not in asked_for or each in flags.ignores)
        return cls(tuple(dict.fromkeys(chosen)), left_out, tuple(kept))


def set_levels(rulebook: Rulebook, options: Options, flags: Options) -> None:
    """Give rules the levels in ``options``. The settings cannot lower a rule that a flag asks for."""
    asked_for = _turned_on_by(flags, rulebook)
    for check in rulebook.named(options.levels):
        level = options.levels[check.rule.id]
        if check.rule.id in flags.levels or check not in asked_for or _is_raised(check, level):
            check.new_severity = level


def _is_raised(check: Check, level: Severity) -> bool:
    return SEVERITIES.index(level) < SEVERITIES.index(check.new_severity or check.rule.severity)


def _turned_on_by(options: Options, rulebook: Rulebook) -> list[Check]:
    """The rules that do nothing without an option, and without which that option would do nothing."""
    is_on = {ExpectationFact.kind: options.expect, BudgetFact.kind: options.workers or options.cores}
    return [check for check in rulebook.checks.values() if is_on.get(check.kind)]


def _defined_in(options: Options, rulebook: Rulebook) -> list[Check]:
    paths = {os.path.realpath(file) for path in words(options.rules) for file in yaml_files(path)}
    return [check for check, path in rulebook.files.items() if paths and os.path.realpath(path) in paths]
