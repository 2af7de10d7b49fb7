"""The report as one HTML page that needs no other file and no network."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from auditor.model import SEVERITIES, Report
from auditor.model.difference import Difference
from auditor.report import changes, inventory, phrases, tables
from auditor.report.html.file_index import FileIndex
from auditor.report.html.graph import Graph
from auditor.report.html.layout import lay_out
from auditor.report.usage import CALLER_HEADER, Usage
from auditor.text.printable import printable


def render(report: Report, difference: Difference | None = None) -> str:
    """With a ``difference``, the report holds the findings that were added."""
    templates = Environment(
        loader=PackageLoader(__name__, "assets"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(
        changes=changes,
        inventory=inventory,
        phrases=phrases,
        tables=tables,
        caller_header=CALLER_HEADER,
        severities=SEVERITIES,
    )
    index = FileIndex(report)
    graph = Graph(report, index)
    script = _asset("page.js")
    return templates.get_template("page.html").render(
        report=report,
        index=index,
        graph=graph,
        drawing=lay_out(graph),
        difference=difference,
        verdict=changes.verdict(difference) if difference else phrases.verdict(report),
        usage=Usage(report),
        anchors=_anchors(report),
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _anchors(report: Report) -> list[str]:
    """An address for each finding, which stays the same from build to build. Merged reports can repeat one."""
    uses: Counter[str] = Counter()
    anchors = []
    for finding in report.findings:
        anchor = quote(f"{finding.rule}-{finding.fingerprint[:8]}", safe="")
        uses[anchor] += 1
        anchors.append(anchor if uses[anchor] == 1 else f"{anchor}-{uses[anchor]}")
    return anchors


def _asset(name: str) -> Markup:
    return Markup((files(__name__) / "assets" / name).read_text(encoding="utf-8"))


def _as_text(value: object) -> object:
    """Jinja escapes markup in each value; this spells out its control characters."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
