"""The report as SARIF 2.1.0, with every property that GitHub code scanning requires."""

import os
import re
from textwrap import shorten
from urllib.parse import quote

from auditor.model import Finding, InventoryRow, Report, Unaudited, as_json
from auditor.report import locations, phrases
from auditor.text.printable import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1000
"""GitHub's limit."""

_Object = dict[str, object]


def render(report: Report) -> str:
    by_rule: dict[str, list[Finding]] = {}
    for finding in report.findings:
        by_rule.setdefault(finding.rule, []).append(finding)
    indexes = {rule: index for index, rule in enumerate(by_rule)}
    notifications = [_notification(each, "error") for each in report.errors]
    notifications += [_notification(each, "note") for each in report.skipped]
    invocation = {"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}
    if narrowing := printable(phrases.narrowing(report)):
        invocation["toolConfigurationNotifications"] = [{"level": "note", "message": _message(narrowing)}]
    run = {
        "tool": {
            "driver": {
                "name": "linkaudit",
                "version": phrases.version(report),
                "rules": list(map(_rule, by_rule.values())),
            }
        },
        "invocations": [invocation],
        "results": [_result(finding, indexes[finding.rule]) for finding in report.findings],
        "properties": {"verdict": report.verdict, "inventory": list(map(_row, report.inventory))},
    }
    return as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _row(row: InventoryRow) -> _Object:
    """It has no paths of runtimes, so that another checkout gives the same log."""
    runtimes = [
        {"kind": each.kind, "vendor": each.vendor, "version": each.version, "owner": each.owner}
        for each in row.runtimes
    ]
    return {
        "target": row.target,
        "source": row.source,
        "verdict": row.verdict,
        "summary": row.summary,
        "runtimes": runtimes,
    }


def _rule(findings: list[Finding]) -> _Object:
    """A rule, from its findings. It is shown beside each of them, so it says only what holds for all."""
    worst = findings[0]
    shared = [line for line in worst.consequence.split("\n") if all(line in each.consequence for each in findings)]
    description = shorten(printable(" ".join(shared)), _LONGEST_DESCRIPTION)
    return {
        "id": worst.rule,
        "shortDescription": _message(shorten(printable(worst.summary or worst.rule), _LONGEST_DESCRIPTION)),
        "fullDescription": _message(description or f"The linkage breaks the rule {worst.rule}."),
        "help": _message(f"Each result gives its own fix. To read about the rule: linkaudit rules show {worst.rule}"),
        "defaultConfiguration": {"level": worst.severity},
    }


def _result(finding: Finding, rule_index: int) -> _Object:
    reason = {"justification": printable(finding.suppressed_because)} if finding.suppressed_because else {}
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(phrases.plain_text(finding)),
        "locations": [_location(locations.of_finding(finding))],
        "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
        "suppressions": [{"kind": "external", **reason}] if finding.suppressed else [],
        "occurrenceCount": len(finding.occurrences),
    }


def _notification(file: Unaudited, level: str) -> _Object:
    return {
        "level": level,
        "message": _message(printable(f"{file.target}: {file.message}")),
        "locations": [_location(locations.of(file.target))],
    }


def _location(path: str) -> _Object:
    """A binary has no lines, but GitHub requires a region."""
    region = {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}
    return {"physicalLocation": {"artifactLocation": {"uri": quote(os.fsencode(path))}, "region": region}}


def _message(text: str) -> _Object:
    """Even in plain text, SARIF reads ``{0}`` as a placeholder and ``[text](target)`` as a link."""
    if "](" in text:
        text = re.sub(r"[][\\]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
