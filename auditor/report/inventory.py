"""The inventory as a table: a row for each target or environment, with its runtimes and its verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence

from auditor.model import Finding, InventoryRow, ListedRuntime, Report, worst
from auditor.report.phrases import level_counts


def rows_to_show(report: Report) -> list[InventoryRow]:
    """None if the rest of the report says as much, as it does for one target or for a list of files."""
    inner: dict[tuple[str | None, str | None], list[InventoryRow]] = {}
    for row in report.inventory:
        inner.setdefault((row.source, row.within), []).append(row)
    rows = [row for row in report.inventory if not _only_holds(row, inner.get((row.source, row.target), []))]
    files = {process.target for process in report.processes}
    has_large_targets = any(row.environment or row.target not in files for row in rows)
    return rows if report.is_brief or (len(rows) > 1 and has_large_targets) else []


def only_row_of(finding: Finding, rows: Sequence[InventoryRow]) -> InventoryRow | None:
    """The innermost folder among the rows that holds all the targets of a finding."""
    holding = (row for row in rows if all(each.startswith(f"{row.target.rstrip('/')}/") for each in finding.targets))
    return max(holding, key=lambda row: len(row.target), default=None)


def _only_holds(row: InventoryRow, inner: Sequence[InventoryRow]) -> bool:
    """Whether a row is a folder of environments, whose own rows say all that there is to say."""
    return (
        bool(inner)
        and row.process_count == sum(each.process_count for each in inner)
        and row.verdict == worst(each.verdict for each in inner)
    )


def header(report: Report) -> tuple[str, ...]:
    return "target", *(heading for _, heading in report.columns), "verdict"


def cells(report: Report, rows: Sequence[InventoryRow], compact: bool = False) -> list[tuple[str, ...]]:
    """A target that is in several saved reports is named with its report. ``compact`` is for a terminal."""
    uses = Counter(row.target for row in report.inventory)
    return [
        (
            f"{row.source}: {row.target}" if uses[row.target] > 1 else row.target,
            *(_runtimes((each for each in row.runtimes if each.kind == kind), compact) for kind, _ in report.columns),
            ": ".join(filter(None, (row.verdict, ", ".join(level_counts(row.summary))))),
        )
        for row in rows
    ]


def _runtimes(runtimes: Iterable[ListedRuntime], compact: bool) -> str:
    """Each vendor with its versions. A compact cell gives a version only if there is no other."""
    versions: dict[str, dict[str | None, None]] = {}
    for runtime in runtimes:
        versions.setdefault(runtime.vendor, {})[runtime.version] = None
    if compact and sum(map(len, versions.values())) > 1:
        return ", ".join(versions)
    return "; ".join(f"{vendor} {', '.join(filter(None, each))}".strip() for vendor, each in versions.items()) or "-"
