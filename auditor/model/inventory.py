"""Sum up the findings and processes of one target as a row of the inventory."""

from collections.abc import Iterable, Sequence

from auditor.model import FailOn, Finding, InventoryRow, ListedRuntime, Process, Runtime, Summary


def summed_up(
    target: str, processes: Sequence[Process], findings: Iterable[Finding], fail_on: FailOn, is_complete: bool
) -> InventoryRow:
    counted = tuple(finding for finding in findings if not finding.suppressed)
    summary = Summary.of(counted)
    return InventoryRow(
        target=target,
        verdict=summary.verdict(fail_on, is_complete),
        summary=summary,
        runtimes=_distinct(runtime for process in processes for runtime in process.runtimes),
        rules=tuple(dict.fromkeys(finding.rule for finding in counted)),
        process_count=len(processes),
    )


def _distinct(runtimes: Iterable[Runtime]) -> tuple[ListedRuntime, ...]:
    """Each file once for each way in which it runs. A load that is certain stands for one that is only possible."""
    by_identity = {each.identity: each for each in sorted(runtimes, key=lambda each: each.certain)}
    return tuple(
        ListedRuntime(
            kind=each.kind,
            vendor=each.vendor,
            version=each.version,
            owner=each.owner,
            name=each.name,
            threading=each.threading,
            integers=each.integers,
            path=each.paths[0],
            certain=each.certain,
        )
        for _, each in sorted(by_identity.items())
    )
