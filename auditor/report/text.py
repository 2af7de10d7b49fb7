"""The report for a terminal."""

from itertools import islice
from textwrap import shorten
from typing import TextIO

from auditor.model import Finding, ImportOrder, ImportRule, InventoryRow, Report, ThreadBudget, Unaudited
from auditor.report import inventory, phrases, tables
from auditor.report.phrases import count, some
from auditor.report.terminal import Page
from auditor.report.tree import Tree
from auditor.report.usage import Usage
from auditor.text.demangle import demangle

COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold blue"}
MARGIN = 10
_MOST_REASONS = 6
_SCREEN = 30
_LONGEST_TREE = 40
"""In lines."""
_MOST_SUMMARISED = 4
_SHORTEST_SUMMARY = 30
_FEW_CHAINS = 2
_MOST_SYMBOLS = 20


def render(report: Report, destination: TextIO, verbose: bool = False) -> str:
    """Unless it is ``verbose``, the last screen holds the likeliest finding with its cure, and the verdict."""
    page = Page(destination)
    rows = inventory.rows_to_show(report)
    # The files and runtimes of several environments would run to hundreds of lines.
    if report.is_brief or (sum(bool(row.environment) for row in rows) > 1 and not verbose):
        page.heading(phrases.extent(report))
    else:
        _linkage(page, report, verbose)
    if rows:
        page.heading("Inventory")
        page.table(inventory.header(report), inventory.cells(report, rows, compact=True), may_break=False)
    if budget := tables.largest_budget(report):
        _budget(page, budget)
    draw_skipped(page, report)
    findings = [finding for finding in report.findings if not finding.suppressed]
    _findings(page, findings, rows, name_targets=report.process_count > 1, verbose=verbose)
    _import_orders(page, report.import_orders)
    if report.import_rules is not None:
        _import_rules(page, report.import_rules)
    draw_not_judged(page, report)
    if phrases.has_python_packages_judged_apart(report):
        page.line()
        page.paragraph((phrases.JUDGED_APART, "dim"), indent=0)
    if report.plan:
        page.heading(phrases.plan_title(report.plan))
        page.section("Fix", phrases.plan_lines(report.plan), MARGIN)
    page.heading((phrases.verdict(report), "bold green" if report.passed else COLOURS["error"]))
    return page.text()


def _linkage(page: Page, report: Report, verbose: bool) -> None:
    _processes(page, report, verbose)
    for heading, names in tables.outside_packages(report.processes).items():
        page.heading(heading)
        page.paragraph(", ".join(names))
    _runtimes(page, Usage(report))


def _processes(page: Page, report: Report, verbose: bool) -> None:
    findings = report.findings if verbose else report.findings[:_MOST_SUMMARISED]
    involved = {path for finding in findings for path in finding.objects}
    for process in (drawn := phrases.few_processes(report)):
        page.heading(process.target)
        tree = Tree(process, involved)
        if not verbose and len(tree) > _LONGEST_TREE:
            tree = Tree(process, {path for finding in findings[:1] for path in finding.objects[:4]}, only_involved=True)
        tree.draw(page)
    if not drawn:
        page.heading(phrases.extent(report))


def _findings(page: Page, findings: list[Finding], rows: list[InventoryRow], name_targets: bool, verbose: bool) -> None:
    """Findings after the first are shown whole only if all of them fit on a screen."""
    start = len(page)
    for finding in findings if verbose else findings[: _MOST_SUMMARISED + 1]:
        draw_finding(page, finding, name_targets, verbose)
    if verbose or len(findings) < 2 or len(page) - start <= _SCREEN:
        return
    page.cut_to(start)
    draw_finding(page, findings[0], name_targets)
    page.heading((f"{count(len(findings) - 1, 'more finding')}, which --verbose shows in full", "dim"))
    for finding in findings[1 : _MOST_SUMMARISED + 1]:
        label = f"  {finding.severity}  {finding.rule}  "
        where = f"{row.target}: " if (row := inventory.only_row_of(finding, rows)) else ""
        summary = where + shorten(
            finding.message, max(page.width - len(label + where), _SHORTEST_SUMMARY), placeholder=" ..."
        )
        page.line((f"  {finding.severity}", COLOURS[finding.severity]), (f"  {finding.rule}", "bold"), f"  {summary}")


def _runtimes(page: Page, usage: Usage) -> None:
    if not usage.runtimes:
        page.heading(("No BLAS or OpenMP runtime.", "dim"))
        return
    page.heading("Runtimes")
    page.table(usage.runtime_header, map(usage.runtime_row, usage.runtimes))
    if callers := usage.callers():
        page.heading("Who does the maths")
    for package, paths, answers in callers:
        page.paragraph(usage.title(package, paths))
        for families, provider in answers:
            page.line((f"    {families:<12}  ", "dim"), provider)


def _budget(page: Page, budget: ThreadBudget) -> None:
    page.heading(tables.budget_title(budget))
    if budget.pools:
        page.table(tables.POOL_HEADER, map(tables.pool_row, budget.pools))
    if budget.exports:
        page.line(("  To fit: ", "dim"), (f"export {' '.join(budget.exports)}", "green"))


def _import_orders(page: Page, orders: tuple[ImportOrder, ...]) -> None:
    if not orders:
        return
    page.heading("Import orders")
    width = max(len(tables.order_verdict(order)) for order in orders)
    for order in sorted(orders, key=lambda order: not order.safe):
        verdict = f"  {tables.order_verdict(order):<{width}}  ", "green" if order.safe else COLOURS["error"]
        page.line(verdict, ", ".join(order.modules), (f"  ({', '.join(order.rules)})" * bool(order.rules), "dim"))
    page.paragraph(tables.orders_covered(orders))


def _import_rules(page: Page, rules: tuple[ImportRule, ...]) -> None:
    page.heading("Pairs")
    for rule in rules:
        level = "otherwise " * rule.order_helps + rule.severity, COLOURS[rule.severity]
        page.line(f"  {tables.import_advice(rule)}  (", level, f": {', '.join(rule.rules)})")
    if not rules:
        page.paragraph(tables.NO_CONFLICTING_PAIR)


def draw_finding(page: Page, finding: Finding, name_targets: bool, verbose: bool = False) -> None:
    page.heading((finding.severity, COLOURS[finding.severity]), f"  {finding.rule}")
    page.paragraph(finding.message)
    for label, paragraphs in phrases.details(finding, name_targets, page.arrow).items():
        page.section(label, paragraphs[:_FEW_CHAINS] if label == "Chain" and not verbose else paragraphs, MARGIN)
    if verbose:
        more = len(finding.symbols) - _MOST_SYMBOLS
        rest = [f"and {more:,} more, which the JSON lists"] if more > 0 else []
        page.section("Symbols", [*map(demangle, finding.symbols[:_MOST_SYMBOLS]), *rest], MARGIN)


def draw_unaudited(page: Page, errors: tuple[Unaudited, ...]) -> None:
    for error in errors:
        page.heading(("not audited", COLOURS["error"]), (f"  {error.target}", ""))
        page.paragraph(error.message)


def draw_skipped(page: Page, report: Report) -> None:
    if skipped := phrases.skipped_by_reason(report):
        page.heading((f"Skipped {count(len(report.skipped), 'file')}", "dim"))
    for reason, names in islice(skipped.items(), _MOST_REASONS):
        page.paragraph((f"{some(names, 2)}: {reason}", "dim"), indent=4, label="-")
    if len(skipped) > _MOST_REASONS:
        page.paragraph(("The JSON and HTML reports list them all.", "dim"))


def draw_not_judged(page: Page, report: Report) -> None:
    """What the verdict does not cover: the files that were not audited, and any narrowing of the rules."""
    draw_unaudited(page, report.errors)
    if narrowing := phrases.narrowing(report):
        page.line()
        page.paragraph(narrowing, indent=0)
