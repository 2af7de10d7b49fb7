"""Whether a process still does the maths that it was linked, or declared, to do.

Most findings can be silenced the wrong way round: by dropping the MKL that is masked, or the threaded layer that loses.
"""

from auditor.repair.outcome import Outcome
from auditor.runtimes.calls import CallGroup
from auditor.runtimes.loaded import LoadedRuntime


def keeps_intent(before: Outcome, after: Outcome) -> bool:
    kinds = (kind.name for kind in before.analysis.catalog.kinds.values() if kind.keep_in_repair)
    return all(
        keeps(before, after, kind) for kind in kinds for keeps in (_keeps_vendors, _keeps_integers, _keeps_threading)
    )


def _keeps_vendors(before: Outcome, after: Outcome, kind: str) -> bool:
    """Calls change vendor only for the declared one, or for one that a finding says is masked. That one stays."""
    declared = before.analysis.scenario.expect.get(kind)
    if _runtimes(before, kind) and not _runtimes(after, kind):
        return False
    then = _calls(before, kind)
    for consumer, now in _calls(after, kind).items():
        groups = then.get(consumer, now)
        masked = {runtime.vendor for calls in groups for runtime in _masked(before, calls)}
        answering = _vendors(now)
        within_reach = answering | {runtime.vendor for calls in now for runtime in calls.displaced}
        # An imitation's calls to itself were meant for no vendor.
        if not _vendors(groups) and not masked:
            continue
        if not answering <= _vendors(groups) | ({declared} if declared else masked):
            return False
        if not declared and not masked <= within_reach:
            return False
    return True


def _vendors(groups: list[CallGroup]) -> set[str]:
    return {calls.runtime.vendor for calls in groups if calls.runtime}


def _masked(outcome: Outcome, calls: CallGroup) -> list[LoadedRuntime]:
    """The runtimes that lose these calls, where a finding complains of that."""
    names = {reference.symbol.name for reference in calls.references}
    findings = (finding for finding in outcome.findings.values() if not names.isdisjoint(finding.symbols))
    named = {path for finding in findings for path in finding.objects}
    return [runtime for runtime in calls.displaced if outcome.analysis.path(runtime.main) in named]


def _keeps_integers(before: Outcome, after: Outcome, kind: str) -> bool:
    """The width is compiled into the caller, so calls change width only to return to the caller's own runtime."""
    now = _calls(after, kind)
    for consumer, groups in _calls(before, kind).items():
        meant = {each.integers for calls in groups for each in _meant(calls)}
        widths = {calls.runtime.integers for calls in now.get(consumer, ()) if calls.runtime}
        if meant and not widths <= (meant | {"lp64"} if "unknown" in meant else meant | {"unknown"}):
            return False
    return _widths(after, kind) <= _widths(before, kind)


def _meant(calls: CallGroup) -> list[LoadedRuntime]:
    return [*filter(None, [calls.runtime]), *(() if calls.own else calls.displaced[:1])]


def _widths(outcome: Outcome, kind: str) -> set[str]:
    parts = (part for runtime in _runtimes(outcome, kind) for part in runtime.members.values())
    return {part.integers for part in parts if part.integers}


def _keeps_threading(before: Outcome, after: Outcome, kind: str) -> bool:
    """A runtime gains or loses its threaded layer only as declared."""
    declared = before.analysis.scenario.expect.get("threading")
    was = _threading(before, kind)
    return all(
        threading in (was.get(vendor, threading), declared) for vendor, threading in _threading(after, kind).items()
    )


def _threading(outcome: Outcome, kind: str) -> dict[str, str]:
    """For each vendor that has any say in it, whether one of its loaded files is threaded."""
    words: dict[str, set[str]] = {}
    for runtime in _runtimes(outcome, kind):
        words.setdefault(runtime.vendor, set()).update(filter(None, (p.threading for p in runtime.members.values())))
    return {vendor: "sequential" if found == {"sequential"} else "parallel" for vendor, found in words.items() if found}


def _runtimes(outcome: Outcome, kind: str) -> list[LoadedRuntime]:
    return outcome.analysis.inventory.of_kind(kind)


def _calls(outcome: Outcome, kind: str) -> dict[str, list[CallGroup]]:
    """The calls to runtimes of a kind, by the path of their consumer."""
    grouped: dict[str, list[CallGroup]] = {}
    for calls in outcome.analysis.inventory.calls:
        if calls.family.runtime == kind:
            grouped.setdefault(calls.consumer.path, []).append(calls)
    return grouped
