"""Apply the rules to one process, and work out which of their matches are only a result of others."""

import os
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property

from auditor.facts.base import Fact
from auditor.loader.mapped import Mapped
from auditor.model import SEVERITIES, Occurrence, Severity
from auditor.model.scenario import Scenario
from auditor.policy.checks import Check, Facts
from auditor.policy.fingerprints import fingerprint, label, without_build_marks, without_minor_versions
from auditor.text.printable import printable

Cause = frozenset[str]


class Match:
    """A fact that breaks a rule. A ``proviso`` says when the process goes this way, if it may go another."""

    def __init__(self, check: Check, fact: Fact, scenario: Scenario, proviso: str, facts: Facts) -> None:
        self.check = check
        self.fact = fact
        self.facts_of_process = facts
        self.scenario = scenario
        self.proviso = proviso
        evidence = fact.evidence
        self.cause: Cause = frozenset(each.path if isinstance(each, Mapped) else each for each in evidence.cause)
        self.files = [each for each in (*evidence.cause, *evidence.others) if isinstance(each, Mapped)]
        self.is_certain = scenario.certain and all(mapped.certain for mapped in self.files)
        severity = check.severity_of(fact)
        self.is_lowered_error = severity == "error" and not self.is_certain
        """What only a possible load brings about cannot fail the default gate."""
        self.severity: Severity = severity if self.is_certain else "warning" if self.is_lowered_error else "note"
        self.replaced_by: list[Match] = []
        """The matches in the same process that say the same more exactly, or that this one may follow from."""

    @cached_property
    def rank(self) -> tuple[int, ...]:
        """Lowest for the match that is likeliest to be what the user suffers from."""
        on_stack = self.scenario.observed.crashed_in
        is_away_from_crash = not any(mapped.path in on_stack for mapped in self.files)
        causes_on_stack = sum(path in on_stack for path in self.cause)
        level, priority, size = (
            SEVERITIES.index(self.severity),
            self.check.rule.priority,
            len(self.fact.evidence.symbols),
        )
        return level, is_away_from_crash, -priority, -causes_on_stack, -size

    def libraries(self) -> Iterator[str]:
        """The paths and names by which an ignore can pick it out."""
        yield from (*self.cause, *self.fact.evidence.unloaded)
        for mapped in self.files:
            yield from (mapped.path, mapped.opened_as)

    @cached_property
    def faults(self) -> dict[Hashable, Occurrence]:
        """What a baseline accepts one by one. Matches that share a key are the same fault."""
        # A possible error must not stand for the real thing in a baseline.
        rule = f"possible {self.check.rule.id}" if self.is_lowered_error else self.check.rule.id
        key = self.scenario.key
        causes = tuple(sorted(map(_lasting_name, dict.fromkeys(self.fact.evidence.cause))))
        return {
            (rule, self.scenario.name, self.cause, detail): Occurrence(
                fingerprint=fingerprint(text := label(rule, key, self.cause, detail)),
                label=text,
                target=printable(without_minor_versions(key)),
                causes=causes,
                detail=printable(without_minor_versions(detail)),
            )
            for detail in self.fact.evidence.details or ("",)
        }


def _lasting_name(cause: Mapped | str) -> str:
    """A name that was asked for counts whole. A file goes by its SONAME, which a compatible update keeps."""
    if isinstance(cause, str):
        return printable(without_build_marks(os.path.basename(cause)))
    return printable(without_minor_versions(cause.file.soname or os.path.basename(cause.path)))


def find_matches(checks: Sequence[Check], facts: Facts, scenario: Scenario, proviso: str = "") -> list[Match]:
    matches = [Match(check, fact, scenario, proviso, facts) for check in checks for fact in check.offending(facts)]
    replacing: dict[str, _ByCause] = {}
    for match in matches:
        for id_ in match.check.replaces:
            replacing.setdefault(id_, _ByCause()).add(match)
    for match in matches:
        if candidates := replacing.get(match.check.rule.id):
            match.replaced_by = candidates.holding(match.cause) + candidates.naming(match.fact.evidence.follows_from)
    return matches


class _ByCause:
    """Matches, indexed by each part of their causes."""

    def __init__(self) -> None:
        self._all: list[Match] = []
        self._by_part: dict[str, list[Match]] = {}

    def add(self, match: Match) -> None:
        self._all.append(match)
        for part in match.cause:
            self._by_part.setdefault(part, []).append(match)

    def holding(self, cause: Cause) -> list[Match]:
        """Those whose cause includes all of ``cause``."""
        fewest = min([self._all, *(self._by_part.get(part, []) for part in cause)], key=len)
        return [match for match in fewest if cause <= match.cause]

    def naming(self, parts: Collection[str]) -> list[Match]:
        """Those whose cause includes any of ``parts``."""
        return [match for part in parts for match in self._by_part.get(part, ())]
