"""Apply the rules to each process, and report each cause once."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from msgspec import Struct

from auditor.facts.base import Fact
from auditor.facts.kinds import KINDS
from auditor.facts.subject import Subject
from auditor.loader.mapped import Mapped
from auditor.model import SEVERITIES, Finding, Occurrence, Severity
from auditor.policy.checks import Check

_Cause = frozenset[str]
_MOST_CHAINS = 6


class _Match(Struct, frozen=True):
    """The facts of one process that break one rule for one cause."""

    check: Check
    subject: Subject
    cause: _Cause
    facts: list[Fact]
    proviso: str

    @property
    def severity(self) -> Severity:
        """What only a possible load brings about cannot fail the default gate."""
        is_certain = any(all(mapped.certain for mapped in _files(fact)) for fact in self.facts)
        return "warning" if self.check.severity == "error" and not is_certain else self.check.severity


class Findings:
    """Collects the matches of many processes. An ``ignored`` rule is not reported, but still replaces others."""

    def __init__(self, checks: Sequence[Check], ignored: Collection[Check] = ()) -> None:
        self._checks = checks
        self._ignored = ignored
        self._matches: dict[tuple[Check, _Cause], list[_Match]] = {}

    def add(self, subject: Subject, proviso: str = "") -> None:
        """Judge a process. A ``proviso`` says when it goes this way, if it may go another."""
        facts = cache(lambda kind: list(KINDS[kind].find(subject)))
        offending = {check: found for check in self._checks if (found := check.offending(facts))}
        reported: dict[str, list[_Cause]] = {}
        for check, found in offending.items():
            for id_ in check.replaces:
                reported.setdefault(id_, []).extend(_cause(fact) for fact in found)
        for check, found in offending.items():
            covered = reported.get(check.rule.id, ())
            kept = [fact for fact in found if not any(_cause(fact) <= cause for cause in covered)]
            for cause, group in _by_cause(check, kept).items() if check not in self._ignored else ():
                self._matches.setdefault((check, cause), []).append(_Match(check, subject, cause, group, proviso))

    def sorted(self) -> tuple[Finding, ...]:
        findings = map(_finding, self._matches.values())
        return tuple(sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.rule, each.message)))


def _cause(fact: Fact) -> _Cause:
    return frozenset(each.path if isinstance(each, Mapped) else each for each in fact.evidence.cause)


def _files(fact: Fact) -> Iterator[Mapped]:
    return (each for each in (*fact.evidence.cause, *fact.evidence.others) if isinstance(each, Mapped))


def _by_cause(check: Check, facts: list[Fact]) -> dict[_Cause, list[Fact]]:
    if facts and check.makes_one_finding:
        return {frozenset().union(*map(_cause, facts)): facts}
    grouped: dict[_Cause, list[Fact]] = {}
    for fact in facts:
        grouped.setdefault(_cause(fact), []).append(fact)
    return grouped


def _finding(matches: list[_Match]) -> Finding:
    check = matches[0].check
    facts = [fact for match in matches for fact in match.facts]
    chains: dict[str, tuple[str, ...]] = {}
    for match in matches:
        for mapped in (mapped for fact in match.facts for mapped in _files(fact)):
            if (path := match.subject.path(mapped)) not in chains:
                chains[path] = tuple(map(match.subject.path, mapped.chain()))
    occurrences = sorted({occurrence for match in matches for occurrence in _occurrences(match)})
    return Finding(
        rule=check.rule.id,
        severity=min((match.severity for match in matches), key=SEVERITIES.index),
        message=check.message.render(facts),
        consequence=" ".join(filter(None, (check.consequence.render(facts), min(match.proviso for match in matches)))),
        fix=check.fix.render(facts),
        targets=tuple(dict.fromkeys(match.subject.scenario.name for match in matches)),
        objects=tuple(chains),
        symbols=tuple(sorted({symbol for fact in facts for symbol in fact.evidence.symbols})),
        chains=_longest(list(chains.values())[:_MOST_CHAINS]),
        fingerprint=min(occurrences, key=lambda occurrence: occurrence.label).fingerprint,
        occurrences=tuple(occurrences),
    )


def _longest(chains: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Without the chains that are the start of another."""
    return tuple(chain for chain in chains if not any(chain == other[: len(chain)] != other for other in chains))


def _occurrences(match: _Match) -> Iterator[Occurrence]:
    from auditor.policy.fingerprints import fingerprint, label

    for fact in match.facts:
        causes = list(_cause(fact))
        for detail in fact.evidence.details or ("",):
            text = label(match.check.rule.id, match.subject.scenario.key, causes, detail)
            yield Occurrence(fingerprint=fingerprint(text), label=text)
