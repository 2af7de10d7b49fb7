"""The report as Markdown, for a job summary or a pull request."""

from collections.abc import Iterator, Sequence

from auditor.model import Finding, Plan, Report, ThreadBudget, Unaudited
from auditor.model.difference import Difference
from auditor.report import changes, gfm, inventory, phrases, tables
from auditor.report.gfm import code, prose
from auditor.report.usage import CALLER_HEADER, Usage

_MOST_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""
_MOST_ROWS = 40
_MOST_TARGETS = 200
_CUT_SHORT = "*The rest does not fit here. The HTML and JSON reports hold everything.*"

_Block = list[str]
"""Lines that are shown together or not at all."""


def render(report: Report, difference: Difference | None = None) -> str:
    """With a ``difference``, the report holds the findings that were added."""
    kept, size = [], 0
    for block in ("\n".join(lines) for lines in _blocks(report, difference)):
        size += len(block.encode()) + len("\n\n")
        if size > _MOST_BYTES:
            kept.append(_CUT_SHORT)
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _blocks(report: Report, difference: Difference | None) -> Iterator[_Block]:
    """What matters most comes first, since the end may be cut."""
    yield from _overview(report, difference)
    if report.errors:
        yield _unaudited("Not audited", report.errors)
    yield from map(_plan, filter(None, [report.plan]))
    if report.import_orders:
        yield _table("Import orders", tables.ORDER_HEADER, list(map(tables.order_row, report.import_orders)))
        yield [prose(tables.orders_covered(report.import_orders))]
    if report.import_rules:
        yield _table("Pairs", tables.IMPORT_RULE_HEADER, list(map(tables.import_rule_row, report.import_rules)))
    for finding in report.findings:
        if not finding.suppressed:
            yield _finding(finding, name_targets=report.process_count > 1)
    yield from _changes(difference) if difference else _linkage(report)
    if suppressed := [finding for finding in report.findings if finding.suppressed]:
        rows = [(each.rule, each.message, each.suppressed_because or "-") for each in suppressed]
        yield _table("Suppressed", ("rule", "finding", "reason"), rows)
    if report.skipped:
        yield _unaudited("Skipped", report.skipped)


def _overview(report: Report, difference: Difference | None) -> Iterator[_Block]:
    yield ["## linkaudit", "", f"**{changes.verdict(difference) if difference else phrases.verdict(report)}**"]
    if difference:
        yield [f"Compared: {code(difference.old)} → {code(difference.new)}"]
    elif report.process_count:
        yield [f"Audited: {prose(phrases.extent(report))}"]
    if narrowing := phrases.narrowing(report):
        yield [prose(narrowing)]
    if rows := inventory.rows_to_show(report):
        # If the table must be cut, the rows that pass go first.
        kept = rows if len(rows) <= _MOST_TARGETS else sorted(rows, key=lambda row: row.verdict == "passed")
        yield _table("Inventory", inventory.header(report), inventory.cells(report, kept), _MOST_TARGETS)


def _changes(difference: Difference) -> Iterator[_Block]:
    for title, changed in changes.by_title(difference).items():
        yield _table(title, changes.HEADER, changes.rows(changed))
    if difference.gone:
        yield _table("Findings gone", changes.GONE_HEADER, changes.gone_rows(difference))


def _unaudited(title: str, files: Sequence[Unaudited]) -> _Block:
    return _table(title, ("file", "cause"), [(each.target, each.message) for each in files])


def _plan(plan: Plan) -> _Block:
    return [f"### {prose(phrases.plan_title(plan))}", "", *_detail("Fix", phrases.plan_lines(plan))]


def _finding(finding: Finding, name_targets: bool) -> _Block:
    block = [f"### {finding.severity.capitalize()}: {code(finding.rule)}", "", prose(finding.message), ""]
    for label, lines in phrases.details(finding, name_targets).items():
        block += _detail(label, lines)
    return block


def _detail(label: str, lines: list[str]) -> _Block:
    """A list item. Of several lines, each is an item within it, and a command follows the line that leads to it."""
    if len(lines) == 1 and not phrases.command(label, lines[0]):
        return [f"- **{label}:** {prose(lines[0])}"]
    block = [f"- **{label}:**"]
    for line in lines:
        command = phrases.command(label, line)
        block += [f"  {each}" for each in (gfm.shell(command) if command else [f"- {prose(line)}"])]
    return block


def _linkage(report: Report) -> Iterator[_Block]:
    usage = Usage(report)
    if usage.runtimes:
        rows = [(*usage.runtime_row(each), phrases.folder(each.paths[0])) for each in usage.runtimes]
        yield _table("Runtimes", (*usage.runtime_header, "folder"), rows)
    elif report.processes:
        yield ["No BLAS or OpenMP runtime."]
    if callers := usage.callers():
        rows = [(usage.title(package, paths), *answer) for package, paths, answers in callers for answer in answers]
        yield _table("Who does the maths", CALLER_HEADER, rows)
    if budget := tables.largest_budget(report):
        yield _budget(budget)
    for heading, names in tables.outside_packages(report.processes).items():
        yield [f"### {heading}", "", ", ".join(map(code, names))]


def _budget(budget: ThreadBudget) -> _Block:
    block = _table(tables.budget_title(budget), tables.POOL_HEADER, list(map(tables.pool_row, budget.pools)))
    if budget.exports:
        block += ["", "To fit:", *gfm.shell(f"export {' '.join(budget.exports)}")]
    return block


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], most: int = _MOST_ROWS) -> _Block:
    block = [f"### {title}", "", *gfm.table(header, rows[:most])]
    return [*block, "", f"And {len(rows) - most:,} more."] if len(rows) > most else block
