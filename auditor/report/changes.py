"""The wording of a difference, which its formats share."""

from collections.abc import Iterable

from auditor.model.difference import Change, Difference
from auditor.report.phrases import count, outcome
from auditor.text.demangle import demangle

HEADER = ("name", "old", "new")
GONE_HEADER = ("rule", "finding")


def by_title(difference: Difference) -> dict[str, tuple[Change, ...]]:
    """Only the sorts of change that there are."""
    sections = {"Runtimes": difference.runtimes, "Libraries": difference.libraries, "Providers": difference.providers}
    return {title: changes for title, changes in sections.items() if changes}


def name_of(change: Change) -> str:
    """It may start with a mangled symbol."""
    symbol, separator, rest = change.name.partition(" ")
    return demangle(symbol) + separator + rest


def rows(changes: Iterable[Change]) -> list[tuple[str, ...]]:
    return [(name_of(change), change.old or "-", change.new or "-") for change in changes]


def gone_rows(difference: Difference) -> list[tuple[str, ...]]:
    return [(finding.rule, finding.message) for finding in difference.gone]


def verdict(difference: Difference) -> str:
    added = count(sum(not finding.suppressed for finding in difference.added.findings), "finding")
    changed = count(sum(map(len, by_title(difference).values())), "change")
    return f"{outcome(difference.added)}: {added} added, {len(difference.gone)} gone, {changed}."
