"""The report as Markdown, for a job summary or a pull request."""

from collections.abc import Iterator, Sequence

from auditor.model import Finding, Plan, Report, ThreadBudget, Unaudited
from auditor.report import gfm, phrases, tables
from auditor.report.gfm import code, prose

_MOST_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""
_MOST_ROWS = 40
_CUT_SHORT = "*The rest does not fit here. The HTML and JSON reports hold everything.*"

_Block = list[str]
"""Lines that are shown together or not at all."""


def render(report: Report) -> str:
    kept, size = [], 0
    for block in ("\n".join(lines) for lines in _blocks(report)):
        size += len(block.encode()) + len("\n\n")
        if size > _MOST_BYTES:
            kept.append(_CUT_SHORT)
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _blocks(report: Report) -> Iterator[_Block]:
    """What matters most comes first, since the end may be cut."""
    yield ["## linkaudit", "", f"**{phrases.verdict(report)}**"]
    if report.processes:
        yield [f"Audited: {prose(phrases.extent(report))}"]
    if narrowing := phrases.narrowing(report):
        yield [prose(narrowing)]
    if report.errors:
        yield _unaudited("Not audited", report.errors)
    yield from map(_plan, filter(None, [report.plan]))
    if report.import_orders:
        yield _table("Import orders", tables.ORDER_HEADER, list(map(tables.order_row, report.import_orders)))
    if report.import_rules:
        yield _table("Pairs", tables.IMPORT_RULE_HEADER, list(map(tables.import_rule_row, report.import_rules)))
    for finding in report.findings:
        if not finding.suppressed:
            yield _finding(finding, name_targets=len(report.processes) > 1)
    yield from _linkage(report)
    if suppressed := [finding for finding in report.findings if finding.suppressed]:
        rows = [(each.rule, each.message, each.suppressed_because or "-") for each in suppressed]
        yield _table("Suppressed", ("rule", "finding", "reason"), rows)
    if report.skipped:
        yield _unaudited("Skipped", report.skipped)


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
    if runtimes := phrases.distinct_runtimes(report):
        rows = [(*tables.runtime_row(each), phrases.folder(each.paths[0])) for each in runtimes]
        yield _table("Runtimes", (*tables.RUNTIME_HEADER, "folder"), rows)
    elif report.processes:
        yield ["No BLAS or OpenMP runtime."]
    if callers := tables.callers(report.processes):
        rows = [(phrases.some(names, 2), *answer) for answers, names in callers.items() for answer in answers]
        yield _table("Who does the maths", tables.CALLER_HEADER, rows)
    if budget := tables.largest_budget(report):
        yield _budget(budget)
    for heading, names in tables.outside_packages(report.processes).items():
        yield [f"### {heading}", "", ", ".join(map(code, names))]


def _budget(budget: ThreadBudget) -> _Block:
    block = _table(tables.budget_title(budget), tables.POOL_HEADER, list(map(tables.pool_row, budget.pools)))
    if budget.exports:
        block += ["", "To fit:", *gfm.shell(f"export {' '.join(budget.exports)}")]
    return block


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> _Block:
    block = [f"### {title}", "", *gfm.table(header, rows[:_MOST_ROWS])]
    return [*block, "", f"And {len(rows) - _MOST_ROWS:,} more."] if len(rows) > _MOST_ROWS else block
