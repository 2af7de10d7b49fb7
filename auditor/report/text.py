"""The report for a terminal."""

from typing import TextIO

from auditor.model import Finding, Process, Report, ThreadBudget
from auditor.report import phrases
from auditor.report.phrases import count, file_name, some
from auditor.report.terminal import Page
from auditor.report.tree import Tree

_COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold blue"}
_FAMILIES = {"blas": "BLAS", "lapack": "LAPACK", "openmp": "OpenMP"}
_MOST_TREES = 3
"""With more processes than this, the report is a summary."""
_MARGIN = 10


def render(report: Report, destination: TextIO) -> str:
    page = Page(destination)
    if len(report.processes) <= _MOST_TREES:
        involved = {path for finding in report.findings for path in finding.objects}
        for process in report.processes:
            page.heading(process.target)
            Tree(process, involved).draw(page)
    else:
        files = {each.path for process in report.processes for each in process.objects}
        page.heading(f"{count(len(report.processes), 'entry point')}, loading {count(len(files), 'file')}")
    _runtimes(page, report)
    _calls(page, report.processes)
    if budgets := [process.thread_budget for process in report.processes if process.thread_budget]:
        _budget(page, max(budgets, key=lambda budget: budget.threads))
    for finding in report.findings:
        if not finding.suppressed:
            draw_finding(page, finding, name_targets=len(report.processes) > 1)
    for error in report.errors:
        page.heading(("not audited", _COLOURS["error"]), (f"  {error.target}", ""))
        page.paragraph(error.message)
    page.heading((phrases.verdict(report), "bold green" if report.passed else _COLOURS["error"]))
    return page.text()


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


def draw_finding(page: Page, finding: Finding, name_targets: bool) -> None:
    page.heading((finding.severity, _COLOURS[finding.severity]), f"  {finding.rule}")
    page.paragraph(finding.message)
    arrow = " -> " if page.plain_guides else " → "
    sections = {
        "In": [some(finding.targets)] * name_targets,
        "Chain": [arrow.join(map(file_name, chain)) for chain in finding.chains if len(chain) > 1],
        "From": [some(phrases.owners(finding), 4)],
        "Effect": finding.consequence.split("\n"),
        "Fix": finding.fix.split("\n"),
    }
    for label, lines in sections.items():
        for index, line in enumerate(filter(None, lines)):
            if label == "Fix" and line.startswith(phrases.COMMAND_PREFIX):
                command = line.removeprefix(phrases.COMMAND_PREFIX)
                page.line((f"  {'' if index else label}".ljust(_MARGIN + 2), "dim"), (command, "green"))
            else:
                page.paragraph(line, indent=_MARGIN, label="" if index else label)
