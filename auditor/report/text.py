"""The report for a terminal."""

from typing import TextIO

from auditor.model import IN_WHEEL, Finding, ImportOrder, Process, Report, ThreadBudget
from auditor.report import phrases
from auditor.report.phrases import count, file_name, some
from auditor.report.terminal import Page
from auditor.report.tree import Tree

COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold blue"}
_FAMILIES = {"blas": "BLAS", "lapack": "LAPACK", "openmp": "OpenMP"}
_MOST_TREES = 3
"""With more processes than this, the report is a summary."""
MARGIN = 10


def render(report: Report, destination: TextIO) -> str:
    page = Page(destination)
    drawn = report.processes[:1] if report.import_orders else report.processes
    if len(drawn) <= _MOST_TREES:
        involved = {path for finding in report.findings for path in finding.objects}
        for process in drawn:
            page.heading(process.target)
            Tree(process, involved).draw(page)
    else:
        files = {each.path for process in report.processes for each in process.objects}
        page.heading(f"{count(len(report.processes), 'entry point')}, loading {count(len(files), 'file')}")
    _outside_wheels(page, report.processes)
    _runtimes(page, report)
    _calls(page, report.processes)
    if budgets := [process.thread_budget for process in report.processes if process.thread_budget]:
        _budget(page, max(budgets, key=lambda budget: budget.threads))
    for finding in report.findings:
        if not finding.suppressed:
            draw_finding(page, finding, name_targets=len(report.processes) > 1)
    _import_orders(page, report.import_orders)
    draw_errors(page, report)
    page.heading((phrases.verdict(report), "bold green" if report.passed else COLOURS["error"]))
    return page.text()


def _outside_wheels(page: Page, processes: tuple[Process, ...]) -> None:
    objects = (each for process in processes if IN_WHEEL in process.target for each in process.objects)
    if names := sorted({each.name for each in objects if IN_WHEEL not in each.path}):
        page.heading("From outside the wheel")
        page.paragraph(", ".join(names))


def _runtimes(page: Page, report: Report) -> None:
    if not (runtimes := phrases.distinct_runtimes(report)):
        page.heading(("No BLAS or OpenMP runtime.", "dim"))
        return
    page.heading("Runtimes")
    rows = (
        (
            phrases.runtime_title(runtime),
            runtime.threading if runtime.kind in ("blas", "dnn") else "-",
            runtime.integers if runtime.kind == "blas" else "-",
            "inside " * (runtime.linkage == "static") + file_name(runtime.paths[0]),
        )
        for runtime in runtimes
    )
    page.table(("runtime", "threading", "integers", "file"), rows)


def _calls(page: Page, processes: tuple[Process, ...]) -> None:
    """Callers that get the same answers share an entry."""
    titles = {
        (path, each.vendor): each.name for process in processes for each in process.runtimes for path in each.paths
    }
    answers: dict[str, dict[str, dict[str, None]]] = {}
    for calls in (calls for process in processes for calls in process.calls):
        where = "its own" if calls.provider == calls.consumer else file_name(calls.provider)
        title = titles.get((calls.provider, calls.vendor))
        families = answers.setdefault(calls.consumer, {}).setdefault(f"{title} ({where})" if title else where, {})
        families[_FAMILIES.get(calls.family, calls.family)] = None
    callers: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for consumer, providers in answers.items():
        key = tuple(sorted((", ".join(families), provider) for provider, families in providers.items()))
        callers.setdefault(key, []).append(file_name(consumer))
    if callers:
        page.heading("Who does the maths")
    for answered, names in callers.items():
        page.paragraph(some(names, 1 if len(names[0]) > 30 else 2))
        for families_text, provider in answered:
            page.line((f"    {families_text:<12}  ", "dim"), provider)


def _budget(page: Page, budget: ThreadBudget) -> None:
    page.heading(f"Threads: {budget.threads:,} for {count(budget.workers, 'worker')} on {count(budget.cores, 'core')}")
    rows = [
        (
            pool.runtime,
            str(pool.threads),
            (pool.variable or "no variable") + (" (unset)" if pool.variable and not pool.is_set else ""),
            file_name(pool.path),
        )
        for pool in budget.pools
    ]
    if rows:
        page.table(("runtime", "threads", "set by", "pool in"), rows)
    if budget.exports:
        page.line(("  To fit: ", "dim"), (f"export {' '.join(budget.exports)}", "green"))


def _import_orders(page: Page, orders: tuple[ImportOrder, ...]) -> None:
    if not orders:
        return
    page.heading("Import orders")
    for order in sorted(orders, key=lambda order: not order.safe):
        verdict = ("  safe    ", "green") if order.safe else ("  breaks  ", COLOURS["error"])
        page.line(verdict, ", ".join(order.modules), (f"  ({', '.join(order.rules)})" * bool(order.rules), "dim"))
    if pairs := "; ".join(" and ".join(pair) for pair in orders[0].pairs):
        page.paragraph(f"Order can matter only between {pairs}.")
    else:
        page.paragraph("These modules do not affect each other, so every order is the same.")


def draw_finding(page: Page, finding: Finding, name_targets: bool) -> None:
    page.heading((finding.severity, COLOURS[finding.severity]), f"  {finding.rule}")
    page.paragraph(finding.message)
    sections = {
        "In": [some(finding.targets, 2)] * name_targets,
        "Chain": [page.arrow.join(map(file_name, chain)) for chain in finding.chains if len(chain) > 1],
        "From": [some(phrases.owners(finding), 4)],
        "Effect": finding.consequence.split("\n"),
        "Fix": finding.fix.split("\n"),
    }
    for label, paragraphs in sections.items():
        page.section(label, paragraphs, MARGIN)


def draw_errors(page: Page, report: Report) -> None:
    for error in report.errors:
        page.heading(("not audited", COLOURS["error"]), (f"  {error.target}", ""))
        page.paragraph(error.message)
    if report.skipped:
        page.heading((f"Skipped {count(len(report.skipped), 'file')} for other machines", "dim"))
        page.paragraph((some([file_name(each.target) for each in report.skipped]), "dim"))
