"""Apply the rules to each process, and report each cause once."""

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import Struct

from auditor.facts.base import Fact
from auditor.facts.kinds import KINDS
from auditor.facts.subject import Subject
from auditor.loader.mapped import MAX_SHOWN, Mapped
from auditor.model import SEVERITIES, Finding, Occurrence, Severity
from auditor.policy.checks import Check, Facts
from auditor.policy.fingerprints import fingerprint, label
from auditor.policy.suppression import Suppressions
from auditor.scenario import Scenario

_Cause = frozenset[str]
_MOST_CHAINS = 6


class _Match(Struct, frozen=True):
    """A fact that breaks a rule."""

    fact: Fact
    target: str
    severity: Severity
    occurrences: list[Occurrence]
    proviso: str


class Findings:
    """Collects the matches of many processes. An ``ignored`` rule is not reported, but still replaces others."""

    def __init__(
        self,
        checks: Sequence[Check],
        ignored: Collection[Check],
        suppressions: Suppressions,
        display: Callable[[str], str],
    ) -> None:
        self._checks = checks
        self._ignored = ignored
        self._suppressions = suppressions
        self._display = display
        self._matches: dict[tuple[Check, _Cause, str | None], list[_Match]] = {}

    def add(self, subject: Subject, proviso: str = "") -> None:
        """Judge a process. A ``proviso`` says when it goes this way, if it may go another."""
        self._judge(self._checks, lambda kind: subject.facts(KINDS[kind]), subject.scenario, proviso)

    def add_loose(self, facts: Sequence[Fact], target: str) -> None:
        """Judge facts of one kind that belong to no process."""
        checks = [check for check in self._checks if facts and check.kind == facts[0].kind]
        self._judge(
            checks, lambda kind: [fact for fact in facts if fact.kind == kind], Scenario(name=target, key="the audit")
        )

    def _judge(self, checks: Sequence[Check], facts: Facts, scenario: Scenario, proviso: str = "") -> None:
        offending = {check: found for check in checks if (found := check.offending(facts))}
        reported: dict[str, set[_Cause]] = {}
        for check, found in offending.items():
            for id_ in check.replaces:
                reported.setdefault(id_, set()).update(map(_cause, found))
        for check, found in offending.items():
            if check in self._ignored:
                continue
            kept = _uncovered(found, reported[check.rule.id]) if check.rule.id in reported else found
            whole = frozenset().union(*map(_cause, kept)) if check.makes_one_finding else None
            for fact in kept:
                match = _match(check, fact, scenario, proviso)
                reason = self._suppressions.reason(check.rule.id, _libraries(fact), match.occurrences)
                self._matches.setdefault((check, whole or _cause(fact), reason), []).append(match)

    def sorted(self) -> tuple[Finding, ...]:
        findings = (self._finding(check, matches, reason) for (check, _, reason), matches in self._matches.items())
        return tuple(sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.rule, each.message)))

    def _finding(self, check: Check, matches: list[_Match], reason: str | None) -> Finding:
        facts = [match.fact for match in matches]
        files: dict[str, Mapped | None] = {}
        for each in (each for fact in facts for each in (*fact.evidence.cause, *fact.evidence.others)):
            if isinstance(each, Mapped):
                files.setdefault(each.path, each)
        files |= {path: None for fact in facts for path in fact.evidence.unloaded}
        chained = list(filter(None, files.values()))[:_MOST_CHAINS]
        chains = [tuple(self._display(link.path) for link in each.chain(MAX_SHOWN)) for each in chained]
        occurrences = sorted({each for match in matches for each in match.occurrences}, key=lambda each: each.label)
        proviso = min(match.proviso for match in matches)
        return Finding(
            rule=check.rule.id,
            severity=min((match.severity for match in matches), key=SEVERITIES.index),
            summary=check.rule.summary,
            message=check.message.render(facts),
            consequence=" ".join(filter(None, (check.consequence.render(facts), proviso))),
            fix=check.fix.render(facts),
            targets=tuple(dict.fromkeys(match.target for match in matches)),
            objects=tuple(map(self._display, files)),
            symbols=tuple(sorted({symbol for fact in facts for symbol in fact.evidence.symbols})),
            chains=_longest(chains),
            fingerprint=occurrences[0].fingerprint,
            occurrences=tuple(occurrences),
            suppressed=reason is not None,
            suppressed_because=reason,
        )


def _uncovered(facts: list[Fact], reported: Collection[_Cause]) -> list[Fact]:
    """The facts whose cause is not part of one that is ``reported``."""
    holding: dict[str, list[_Cause]] = {}
    for cause in reported:
        for part in cause:
            holding.setdefault(part, []).append(cause)

    def is_covered(cause: _Cause) -> bool:
        shortest = min([reported, *(holding.get(part, ()) for part in cause)], key=len)
        return any(map(cause.issubset, shortest))

    return [fact for fact in facts if not is_covered(_cause(fact))]


def _match(check: Check, fact: Fact, scenario: Scenario, proviso: str) -> _Match:
    # What only a possible load brings about cannot fail the default gate, nor stand for the real thing in a baseline.
    is_certain = scenario.certain and all(mapped.certain for mapped in _files(fact))
    is_lowered = check.severity == "error" and not is_certain
    rule = f"possible {check.rule.id}" if is_lowered else check.rule.id
    labels = (label(rule, scenario.key, _cause(fact), detail) for detail in fact.evidence.details or ("",))
    occurrences = [Occurrence(fingerprint=fingerprint(text), label=text) for text in labels]
    if is_lowered:
        proviso = f"{proviso} This is not an error, since that code may never be loaded.".strip()
    severity: Severity = check.severity if is_certain else "warning" if is_lowered else "note"
    return _Match(fact, scenario.name, severity, occurrences, proviso)


def _cause(fact: Fact) -> _Cause:
    return frozenset(each.path if isinstance(each, Mapped) else each for each in fact.evidence.cause)


def _files(fact: Fact) -> Iterator[Mapped]:
    return (each for each in (*fact.evidence.cause, *fact.evidence.others) if isinstance(each, Mapped))


def _libraries(fact: Fact) -> Iterator[str]:
    yield from _cause(fact)
    for mapped in _files(fact):
        yield from (mapped.path, mapped.opened_as)


def _longest(chains: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Without the chains that are the start of another."""
    return tuple(chain for chain in chains if not any(chain == other[: len(chain)] != other for other in chains))
