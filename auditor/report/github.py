"""The report as GitHub Actions workflow commands, which the runner turns into annotations."""

from auditor.model import Report
from auditor.report import inventory, locations, phrases
from auditor.text.printable import printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    """The worst come first, since GitHub shows only ten annotations of each level for a step."""
    lines = [
        _annotation("error", locations.of(error.target), "not audited", printable(f"{error.target}: {error.message}"))
        for error in report.errors
    ]
    lines += [
        _annotation(_COMMANDS[each.severity], locations.of_finding(each), each.rule, phrases.plain_text(each))
        for each in report.findings
        if not each.suppressed
    ]
    if rows := inventory.rows_to_show(report):
        table = "\n".join(
            printable(" | ".join(row)) for row in (inventory.header(report), *inventory.cells(report, rows))
        )
        lines.insert(0, f"::notice title=linkaudit inventory::{table.translate(_IN_MESSAGE)}")
    if narrowing := printable(phrases.narrowing(report)):
        lines.append(f"::notice title=linkaudit::{narrowing.translate(_IN_MESSAGE)}")
    return "\n".join([*lines, phrases.verdict(report)]) + "\n"


def _annotation(command: str, file: str, title: str, message: str) -> str:
    file, title = (printable(value).translate(_IN_PROPERTY) for value in (file, title))
    return f"::{command} file={file},line=1,title={title}::{message.translate(_IN_MESSAGE)}"
