"""What ``diff`` found, for a terminal."""

from typing import TextIO

from auditor.model.difference import Change, Difference
from auditor.report.changes import by_title, name_of, verdict
from auditor.report.terminal import Page
from auditor.report.text import draw_finding, draw_not_judged, draw_skipped

_MOST_CHANGES = 40


def render(difference: Difference, destination: TextIO, verbose: bool = False) -> str:
    page = Page(destination)
    page.heading(f"{difference.old}{page.arrow}{difference.new}")
    for title, changes in by_title(difference).items():
        page.heading(title)
        for change in changes[:_MOST_CHANGES]:
            _change(page, change)
        if len(changes) > _MOST_CHANGES:
            page.line((f"  and {len(changes) - _MOST_CHANGES:,} more, which the JSON lists", "dim"))
    if difference.gone:
        page.heading("Findings gone")
    for finding in difference.gone:
        page.paragraph((finding.rule, "green"), f"  {finding.message}", indent=4, label="-")
    if added := [finding for finding in difference.added.findings if not finding.suppressed]:
        page.heading("Findings added")
    for finding in added:
        draw_finding(page, finding, name_targets=len(finding.targets) > 1, verbose=verbose)
    draw_skipped(page, difference.added)
    draw_not_judged(page, difference.added)
    page.heading((verdict(difference), "bold green" if difference.passed else "bold red"))
    return page.text()


def _change(page: Page, change: Change) -> None:
    sign, style = ("+", "green") if change.old is None else ("-", "red") if change.new is None else ("~", "yellow")
    ways = page.arrow.join(filter(None, (change.old, change.new)))
    page.paragraph((name_of(change), style), f": {ways}", indent=4, label=sign)
