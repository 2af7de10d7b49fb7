"""Turn the matches of many processes into findings: each cause once, and marked if the project accepts it."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Container, Hashable, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from auditor.config.options import Ignore
from auditor.facts.audit import UnusedIgnoreFact
from auditor.facts.base import Evidence, Fact
from auditor.facts.expectations import ExpectationFact
from auditor.model import SEVERITIES, Finding, Occurrence
from auditor.model.scenario import Scenario
from auditor.policy.baselines import Baseline, Entry
from auditor.policy.fingerprints import with_distinct_fingerprints
from auditor.policy.ignores import Ignores, PackagesOf
from auditor.policy.matches import MOST_CHAINS, Cause, Match, find_matches
from auditor.policy.selection import RuleSelection
from auditor.text.printable import printable

IN_BASELINE = "It is in the baseline."
_MAY_NEVER_LOAD = "This is not an error, since that code may never be loaded."


class Tally(Struct, frozen=True):
    """What one part of an audit uses of the ignores and the baseline, which all parts share, and what it adds."""

    used_ignores: frozenset[Ignore]
    spent_entries: Counter[Entry]
    new_entries: list[Occurrence]


class Findings:
    """Add every process, and then ask for the result. ``folders`` are the absolute paths of all the named folders."""

    def __init__(
        self,
        selection: RuleSelection,
        display: Callable[[str], str],
        packages_of: PackagesOf | None = None,
        folders: Collection[str] = (),
    ) -> None:
        self._selection = selection
        self._checks = {check.rule.id: check for check in selection.checks}
        self._left_out = {check.rule.id for check in selection.left_out}
        self._display = display
        self._ignores = Ignores(selection.ignores, packages_of)
        self._processes: list[list[Match]] = []
        self._ignored: dict[Match, str | None] = {}
        """The matches that are left out of the report, or else accepted with a reason."""
        self._common_folder = os.path.commonpath(list(folders)) if len(folders) > 1 else None

    def add(self, matches: list[Match]) -> None:
        """The matches of one process, as it goes in one way."""
        self._processes.append(matches)
        for match in matches:
            if match.rule in self._left_out:
                self._ignored[match] = None
            elif reason := self._ignores.reason(match.rule, match.libraries()):
                self._ignored[match] = reason

    def add_without_process(self, facts: Sequence[Fact], target: str) -> None:
        """Judge facts that belong to no process."""
        kinds = {fact.kind for fact in facts}
        checks = [check for check in self._selection.checks if check.kind in kinds]
        scenario = Scenario(name=target, key="the audit")
        self.add(find_matches(checks, lambda kind: [fact for fact in facts if fact.kind == kind], scenario))

    def add_unused_ignores(self, used_elsewhere: Container[Ignore]) -> None:
        """Judge the ignores that no match has used. Call this last."""
        applied = self._checks.keys() - self._left_out
        unused = [each for each in self._ignores.unused if each.rule in applied and each not in used_elsewhere]
        self.add_without_process(list(map(_unused_ignore, unused)), "settings")

    def tally(self, baseline: Baseline, with_new_entries: bool) -> Tally:
        used = frozenset(self._selection.ignores).difference(self._ignores.unused)
        return Tally(used, self._accepted(baseline)[1], self.new_baseline() if with_new_entries else [])

    def new_baseline(self) -> list[Occurrence]:
        """An entry for every fault that is not ignored. Replaced faults have one too, so that a new one stands out."""
        faults: dict[Hashable, Occurrence] = {}
        for match in self._not_ignored():
            ignored = (other for other in match.replaced_by if other in self._ignored)
            if not any(_stands_for(other, match) for other in ignored if not self._is_expectation(match)):
                faults |= self._occurrences(match)
        return list(faults.values())

    def sorted(self, baseline: Baseline) -> tuple[Finding, ...]:
        """The findings, worst first, and at each level the likeliest cause of trouble first."""
        accepted, _ = self._accepted(baseline)
        groups: dict[tuple[str, Cause, str | None], list[Match]] = {}
        explained: dict[Match, list[Match]] = {}
        for matches in self._processes:
            shown: dict[tuple[str, object], list[Match]] = {}
            for match in matches:
                hiding = [other for other in match.replaced_by if self._hides(other, match, accepted, baseline)]
                if not hiding and match.rule not in self._left_out:
                    shown.setdefault((match.rule, match.group or match.cause), []).append(match)
                for other in hiding if match.evidence.follows_from else ():
                    explained.setdefault(other, []).append(match)
            for (rule, _), kept in shown.items():
                cause = frozenset().union(*(match.cause for match in kept))
                for match in sorted(kept, key=attrgetter("rank")) if self._checks[rule].rule.group_by else kept:
                    reason = self._ignored.get(match) or (IN_BASELINE if match in accepted else None)
                    groups.setdefault((rule, cause, reason), []).append(match)
        ranked = [
            (_rank(matches), self._finding(matches, reason, explained)) for (_, _, reason), matches in groups.items()
        ]
        ranked.sort(key=lambda each: (each[0], each[1].rule, each[1].message))
        return tuple(with_distinct_fingerprints(finding for _, finding in ranked))

    def _is_expectation(self, match: Match) -> bool:
        return self._checks[match.rule].kind == ExpectationFact.kind

    def _not_ignored(self) -> Iterator[Match]:
        return (match for matches in self._processes for match in matches if match not in self._ignored)

    def _accepted(self, baseline: Baseline) -> tuple[set[Match], Counter[Entry]]:
        """The matches whose every fault is in the baseline, and the entries that are used up."""
        matches = list(self._not_ignored()) if baseline else []
        faults = {key: (fault, match.scenario.folder) for match in matches for key, fault in match.faults.items()}
        accepted, spent = baseline.spend_on(faults)
        return {match for match in matches if accepted.issuperset(match.faults)}, spent

    def _hides(self, replacing: Match, match: Match, accepted: set[Match], baseline: Baseline) -> bool:
        """Whether a match stands for one that it replaces. If accepted, it does only for those accepted with it."""
        if replacing in accepted:
            is_broad = any(fault.fingerprint in baseline.broad_fingerprints for fault in replacing.faults.values())
            return is_broad or match in accepted or match in self._ignored
        if self._is_expectation(match):
            return _is_as_bad(replacing, match) and replacing not in self._ignored and not replacing.replaced_by
        return _stands_for(replacing, match)

    def _occurrences(self, match: Match) -> dict[Hashable, Occurrence]:
        """A match's faults, each with its folder if several were named."""
        common = match.scenario.folder and self._common_folder
        folder = os.path.relpath(match.scenario.folder, common) if common else "."
        if folder == ".":
            return match.faults
        return {key: replace(fault, folder=printable(folder)) for key, fault in match.faults.items()}

    def _finding(self, matches: list[Match], reason: str | None, explained: dict[Match, list[Match]]) -> Finding:
        check, facts = self._checks[matches[0].rule], [match.fact for match in matches]
        unloaded = dict.fromkeys(path for match in matches for path in match.evidence.unloaded)
        files = dict.fromkeys(path for match in matches for path in match.paths) | unloaded
        chain_to = {path: chain for match in reversed(matches) for path, chain in match.chains.items()}
        chained = [path for path in files if path in chain_to and path not in unloaded][:MOST_CHAINS]
        chains = [tuple(map(self._display, chain_to[path])) for path in chained]
        faults = {key: fault for match in matches for key, fault in self._occurrences(match).items()}
        occurrences = sorted(faults.values(), key=Occurrence.sort_key)
        proviso = min(f"{match.proviso} {_MAY_NEVER_LOAD * match.is_lowered_error}".strip() for match in matches)
        cures = check.fix.cures(facts, matches[0].harmful_lines)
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
    return tuple(sorted({symbol for match in matches for symbol in match.evidence.symbols}))


def _longest(chains: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Without the chains that are the start of another."""
    return tuple(chain for chain in chains if not any(chain == other[: len(chain)] != other for other in chains))
