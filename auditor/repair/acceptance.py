"""Whether a trial is an improvement, and how good a one."""

from collections.abc import Iterable

from auditor.model import SEVERITIES, FailOn, Finding
from auditor.model.repair import MovedBindings
from auditor.repair.intent import keeps_intent
from auditor.repair.outcome import Outcome, moved_bindings


class Goal:
    """To be rid of the errors, the warnings and any failing notes among some findings, unless they are accepted."""

    def __init__(self, findings: Iterable[Finding], fail_on: FailOn) -> None:
        self._levels = {"error", "warning", fail_on}
        self._faults = [each for each in findings if each.severity in self._levels and not each.suppressed]

    def remaining(self, outcome: Outcome) -> list[Finding]:
        return [
            fault for fault in self._faults if any(each.fingerprint in outcome.findings for each in fault.occurrences)
        ]

    def removed(self, before: Outcome, after: Outcome) -> list[Finding]:
        remaining = set(self.remaining(after))
        return [fault for fault in self.remaining(before) if fault not in remaining]

    def is_improved(self, before: Outcome, after: Outcome) -> bool:
        return bool(
            not _leaves_unsatisfied(before, after)
            and keeps_intent(before, after)
            and (removed := self.removed(before, after))
            and not self._adds_findings(before, after)
            and not _disturbs_bystanders(before, after, removed)
        )

    def distance(self, outcome: Outcome) -> list[int]:
        """How many findings of each level are left, worst first."""
        levels = [fault.severity for fault in self.remaining(outcome)]
        return list(map(levels.count, SEVERITIES))

    def _adds_findings(self, before: Outcome, after: Outcome) -> bool:
        return any(after.findings[key].severity in self._levels for key in after.findings.keys() - before.findings)


def _leaves_unsatisfied(before: Outcome, after: Outcome) -> bool:
    """MKL's layers do not name libm, and work without it when they are opened lazily or the host has it.

    So of a layer that is new, or that a runtime opens by itself, only the calls to a runtime are checked here. The
    rules judge the rest.
    """
    analysis = after.analysis
    linked = {mapped.path for mapped in after.process.objects if not analysis.is_self_opened(mapped)}
    strict = linked & before.bindings.keys()
    return not after.missing <= before.missing or any(
        consumer in strict or analysis.recogniser.family_of(name).runtime
        for consumer, name in after.unmet - before.unmet
    )


def _disturbs_bystanders(before: Outcome, after: Outcome, removed: Iterable[Finding]) -> bool:
    """Whether a binding moves that has nothing to do with the repair, or a caller loses an optional function."""
    platform = before.process.platform
    named = {path for finding in removed for path in finding.objects} - {before.analysis.path(before.target)}
    runtimes = before.shared_runtimes.keys() | after.shared_runtimes.keys()

    def is_concerned(path: str | None) -> bool:
        return path is None or path in runtimes or platform.root.display(path) in named

    def is_harmless(move: MovedBindings) -> bool:
        if move.after is None:
            return move.consumer in runtimes or platform.is_system(move.consumer)
        # The parts of the C library define some of each other's symbols.
        is_within_system = platform.is_system(move.before or "") and platform.is_system(move.after)
        return is_within_system or is_concerned(move.before) or is_concerned(move.after)

    return not all(map(is_harmless, moved_bindings(before, after)))
