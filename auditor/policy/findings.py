"""Turn the matches of many processes into findings: each cause once, and marked if the project accepts it."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from auditor.config.options import Ignore
from auditor.facts.analysis import Analysis
from auditor.facts.audit import UnusedIgnoreFact
from auditor.facts.base import Evidence, Fact
from auditor.facts.expectations import ExpectationFact
from auditor.facts.registry import KINDS
from auditor.loader.mapped import MAX_SHOWN, Mapped
from auditor.model import SEVERITIES, Finding, Occurrence
from auditor.model.scenario import Scenario
from auditor.policy.baselines import Baseline
from auditor.policy.checks import Check
from auditor.policy.fingerprints import fingerprint
from auditor.policy.ignores import Ignores, PackagesOf
from auditor.policy.matches import Cause, Match, find_matches
from auditor.policy.selection import RuleSelection
from auditor.text.printable import printable

IN_BASELINE = "It is in the baseline."
_MAY_NEVER_LOAD = "This is not an error, since that code may never be loaded."
_MOST_CHAINS = 6


class Findings:
    """Add every process, and then ask for the result."""

    def __init__(
        self, selection: RuleSelection, display: Callable[[str], str], packages_of: PackagesOf | None = None
    ) -> None:
        self._selection = selection
        self._display = display
        self._ignores = Ignores(selection.ignores, packages_of)
        self._processes: list[list[Match]] = []
        self._ignored: dict[Match, str | None] = {}
        """The matches that are left out of the report, or else accepted with a reason."""
        self._folders: dict[str, None] = {}

    def add(self, analysis: Analysis, proviso: str = "") -> None:
        """Judge a process. A ``proviso`` says when it goes this way, if it may go another."""
        scenario = analysis.scenario
        self._folders[scenario.folder] = None
        self._keep(find_matches(self._selection.checks, lambda kind: analysis.facts(KINDS[kind]), scenario, proviso))

    def add_without_process(self, facts: Sequence[Fact], target: str) -> None:
        """Judge facts that belong to no process."""
        kinds = {fact.kind for fact in facts}
        checks = [check for check in self._selection.checks if check.kind in kinds]
        scenario = Scenario(name=target, key="the audit")
        self._keep(find_matches(checks, lambda kind: [fact for fact in facts if fact.kind == kind], scenario))

    def add_unused_ignores(self) -> None:
        """Judge the ignores that no match has used. Call this last."""
        applied = {check.rule.id for check in self._selection.checks if check not in self._selection.left_out}
        unused = [ignore for ignore in self._ignores.unused if ignore.rule in applied]
        self.add_without_process(list(map(_unused_ignore, unused)), "settings")

    def _keep(self, matches: list[Match]) -> None:
        self._processes.append(matches)
        for match in matches:
            if match.check in self._selection.left_out:
                self._ignored[match] = None
            elif reason := self._ignores.reason(match.check.rule.id, match.libraries()):
                self._ignored[match] = reason

    def new_baseline(self) -> list[Occurrence]:
        """An entry for every fault that is not ignored. Replaced faults have one too, so that a new one stands out."""
        faults: dict[Hashable, Occurrence] = {}
        for match in self._not_ignored():
            ignored = (other for other in match.replaced_by if other in self._ignored)
            if not any(_stands_for(other, match) for other in ignored if match.check.kind != ExpectationFact.kind):
                faults |= self._occurrences(match)
        return list(faults.values())

    def sorted(self, baseline: Baseline) -> tuple[Finding, ...]:
        """The findings, worst first, and at each level the likeliest cause of trouble first."""
        accepted = self._accepted(baseline)
        groups: dict[tuple[Check, Cause, str | None], list[Match]] = {}
        explained: dict[Match, list[Match]] = {}
        for matches in self._processes:
            shown: dict[tuple[Check, object], list[Match]] = {}
            for match in matches:
                hiding = [other for other in match.replaced_by if self._hides(other, match, accepted, baseline)]
                if not hiding and match.check not in self._selection.left_out:
                    shown.setdefault((match.check, match.check.group_of(match.fact) or match.cause), []).append(match)
                for other in hiding if match.fact.evidence.follows_from else ():
                    explained.setdefault(other, []).append(match)
            for (check, _), kept in shown.items():
                cause = frozenset().union(*(match.cause for match in kept))
                for match in sorted(kept, key=attrgetter("rank")) if check.rule.group_by else kept:
                    reason = self._ignored.get(match) or (IN_BASELINE if match in accepted else None)
                    groups.setdefault((check, cause, reason), []).append(match)
        ranked = [
            (_rank(matches), self._finding(matches, reason, explained)) for (_, _, reason), matches in groups.items()
        ]
        ranked.sort(key=lambda each: (each[0], each[1].rule, each[1].message))
        findings = [finding for _, finding in ranked]
        return tuple(_with_distinct_fingerprints(findings))

    def _not_ignored(self) -> Iterator[Match]:
        return (match for matches in self._processes for match in matches if match not in self._ignored)

    def _accepted(self, baseline: Baseline) -> set[Match]:
        """The matches whose every fault is in the baseline."""
        matches = list(self._not_ignored()) if baseline else []
        faults = {key: (fault, match.scenario.folder) for match in matches for key, fault in match.faults.items()}
        accepted = baseline.accepted(faults)
        return {match for match in matches if accepted.issuperset(match.faults)}

    def _hides(self, replacing: Match, match: Match, accepted: set[Match], baseline: Baseline) -> bool:
        """Whether a match stands for one that it replaces. If accepted, it does only for those accepted with it."""
        if replacing in accepted:
            is_broad = any(fault.fingerprint in baseline.broad_fingerprints for fault in replacing.faults.values())
            return is_broad or match in accepted or match in self._ignored
        if match.check.kind == ExpectationFact.kind:
            return _is_as_bad(replacing, match) and replacing not in self._ignored and not replacing.replaced_by
        return _stands_for(replacing, match)

    def _occurrences(self, match: Match) -> dict[Hashable, Occurrence]:
        """A match's faults, each with its folder if several were named."""
        named = list(filter(None, self._folders)) if match.scenario.folder and len(self._folders) > 1 else []
        folder = os.path.relpath(match.scenario.folder, os.path.commonpath(named)) if named else "."
        if folder == ".":
            return match.faults
        return {key: replace(fault, folder=printable(folder)) for key, fault in match.faults.items()}

    def _finding(self, matches: list[Match], reason: str | None, explained: dict[Match, list[Match]]) -> Finding:
        check, facts = matches[0].check, [match.fact for match in matches]
        files: dict[str, Mapped | None] = {}
        for mapped in (mapped for match in matches for mapped in match.files):
            files.setdefault(mapped.path, mapped)
        files |= {path: None for fact in facts for path in fact.evidence.unloaded}
        chained = list(filter(None, files.values()))[:_MOST_CHAINS]
        chains = [tuple(self._display(link.path) for link in each.chain(MAX_SHOWN)) for each in chained]
        faults = {key: fault for match in matches for key, fault in self._occurrences(match).items()}
        occurrences = sorted(faults.values(), key=Occurrence.sort_key)
        proviso = min(f"{match.proviso} {_MAY_NEVER_LOAD * match.is_lowered_error}".strip() for match in matches)
        cures = check.fix.cures(facts, matches[0].facts_of_process)
        return Finding(
            rule=check.rule.id,
            severity=min((match.severity for match in matches), key=SEVERITIES.index),
            summary=check.rule.summary,
            message=check.message.first_line(facts),
            consequence=" ".join(filter(None, (check.consequence.every_line(facts), proviso))),
            fix="\n".join(line for cure in cures for line in cure.lines),
            cures=cures,
            targets=tuple(dict.fromkeys(match.scenario.name for match in matches)),
            objects=tuple(map(self._display, files)),
            symbols=_symbols(matches),
            explains=_symbols([other for match in matches for other in explained.get(match, ())]),
            chains=_longest(chains),
            fingerprint=occurrences[0].fingerprint,
            occurrences=tuple(occurrences),
            suppressed=reason is not None,
            suppressed_because=reason,
        )


def _rank(matches: list[Match]) -> tuple[int, ...]:
    """Within its level, a finding that a real run has survived comes after one that only failed runs have."""
    level, *rest = min(match.rank for match in matches)
    return level, any(match.scenario.observed.status == 0 for match in matches), *rest


def _is_as_bad(first: Match, second: Match) -> bool:
    return SEVERITIES.index(first.severity) <= SEVERITIES.index(second.severity)


def _stands_for(replacing: Match, match: Match) -> bool:
    """A fault that is only possible does not hide a worse one that is certain."""
    return _is_as_bad(replacing, match) or replacing.is_certain or not match.is_certain


def _unused_ignore(ignore: Ignore) -> UnusedIgnoreFact:
    evidence = Evidence(cause=(f"{ignore.rule} {ignore.scope}".strip(),))
    return UnusedIgnoreFact(evidence=evidence, rule=ignore.rule, library=ignore.scope, reason=ignore.reason)


def _symbols(matches: list[Match]) -> tuple[str, ...]:
    return tuple(sorted({symbol for match in matches for symbol in match.fact.evidence.symbols}))


def _longest(chains: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Without the chains that are the start of another."""
    return tuple(chain for chain in chains if not any(chain == other[: len(chain)] != other for other in chains))


def _with_distinct_fingerprints(findings: list[Finding]) -> Iterator[Finding]:
    """Two findings that differ only in a version number have one label, and a dashboard would take them for one."""
    seen: Counter[str] = Counter()
    for finding in findings:
        earlier = seen[finding.fingerprint]
        seen[finding.fingerprint] += 1
        yield replace(finding, fingerprint=fingerprint(f"{finding.fingerprint} {earlier}")) if earlier else finding
