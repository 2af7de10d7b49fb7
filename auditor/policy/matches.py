"""Apply the rules to one process, and work out which of their matches are only a result of others."""

import os
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property

from msgspec.structs import replace

from auditor.facts.analysis import Analysis
from auditor.facts.base import Fact
from auditor.facts.registry import KINDS
from auditor.loader.mapped import MAX_SHOWN, Mapped
from auditor.model import SEVERITIES, Occurrence, Severity
from auditor.model.scenario import Scenario
from auditor.policy.checks import Check, Facts
from auditor.policy.fingerprints import fingerprint, label, without_build_marks, without_minor_versions
from auditor.text.printable import printable

Cause = frozenset[str]

MOST_CHAINS = 6


class Match:
    """A fact that breaks a rule. A ``proviso`` says when the process goes this way, if it may go another.

    It keeps plain values only, so that a worker process can hand it over.
    """

    def __init__(self, check: Check, fact: Fact, scenario: Scenario, proviso: str, facts: Facts) -> None:
        self.rule = check.rule.id
        self.scenario = scenario
        self.proviso = proviso
        self.fact = check.for_texts(fact)
        self.group = check.group_of(fact)
        self.harmful_lines = check.fix.harmful_lines(facts)
        evidence = fact.evidence
        self.evidence = replace(evidence, cause=(), others=())
        """Without the files, which lead to the whole process."""
        self.cause: Cause = frozenset(each.path if isinstance(each, Mapped) else each for each in evidence.cause)
        self._cause_names = tuple(sorted(map(_lasting_name, dict.fromkeys(evidence.cause))))
        files = list(dict.fromkeys(each for each in (*evidence.cause, *evidence.others) if isinstance(each, Mapped)))
        self.paths = [mapped.path for mapped in files]
        self._opened_as = [mapped.opened_as for mapped in files]
        self.chains = {each.path: [link.path for link in each.chain(MAX_SHOWN)] for each in files[:MOST_CHAINS]}
        self.is_certain = scenario.certain and all(mapped.certain for mapped in files)
        severity = check.severity_of(fact)
        self.is_lowered_error = severity == "error" and not self.is_certain
        """What only a possible load brings about cannot fail the default gate."""
        self.severity: Severity = severity if self.is_certain else "warning" if self.is_lowered_error else "note"
        self._priority = check.rule.priority
        self.replaced_by: list[Match] = []
        """The matches in the same process that say the same more exactly, or that this one may follow from."""

    @cached_property
    def rank(self) -> tuple[int, ...]:
        """Lowest for the match that is likeliest to be what the user suffers from."""
        on_stack = self.scenario.observed.crashed_in
        is_away_from_crash = not any(path in on_stack for path in self.paths)
        causes_on_stack = sum(path in on_stack for path in self.cause)
        level, size = SEVERITIES.index(self.severity), len(self.evidence.symbols)
        return level, is_away_from_crash, -self._priority, -causes_on_stack, -size

    def libraries(self) -> tuple[str, ...]:
        """The paths and names by which an ignore can pick it out."""
        return *self.cause, *self.evidence.unloaded, *self.paths, *self._opened_as

    @cached_property
    def faults(self) -> dict[Hashable, Occurrence]:
        """What a baseline accepts one by one. Matches that share a key are the same fault."""
        # A possible error must not stand for the real thing in a baseline.
        rule = f"possible {self.rule}" if self.is_lowered_error else self.rule
        key = self.scenario.key
        return {
            (rule, self.scenario.name, self.cause, detail): Occurrence(
                fingerprint=fingerprint(text := label(rule, key, self.cause, detail)),
                label=text,
                target=printable(without_minor_versions(key)),
                causes=self._cause_names,
                detail=printable(without_minor_versions(detail)),
            )
            for detail in self.evidence.details or ("",)
        }


def _lasting_name(cause: Mapped | str) -> str:
    """A name that was asked for counts whole. A file goes by its SONAME, which a compatible update keeps."""
    if isinstance(cause, str):
        return printable(without_build_marks(os.path.basename(cause)))
    return printable(without_minor_versions(cause.file.soname or os.path.basename(cause.path)))


def find_matches(checks: Sequence[Check], facts: Facts, scenario: Scenario, proviso: str = "") -> list[Match]:
    matches = []
    replacing: dict[str, _ByCause] = {}
    for check in checks:
        for fact in check.offending(facts):
            matches.append(match := Match(check, fact, scenario, proviso, facts))
            for id_ in check.replaces:
                replacing.setdefault(id_, _ByCause()).add(match)
    for match in matches:
        if candidates := replacing.get(match.rule):
            match.replaced_by = candidates.holding(match.cause) + candidates.naming(match.evidence.follows_from)
    return matches


def matches_in(analysis: Analysis, checks: Sequence[Check], proviso: str = "") -> list[Match]:
    return find_matches(checks, lambda kind: analysis.facts(KINDS[kind]), analysis.scenario, proviso)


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
