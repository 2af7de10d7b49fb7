"""Get the two reports that ``diff`` compares, by auditing a build or by reading a saved report."""

import os

from auditor.cures import with_cures
from auditor.engine.engine import Engine
from auditor.errors import DocumentError, UsageError
from auditor.explain.difference import compare
from auditor.inputs.targets import simulate_targets
from auditor.model import Report
from auditor.model.difference import Difference
from auditor.storage.jsonfile import read_json
from auditor.text.printable import decoded


def compare_builds(engine: Engine, old: str, new: str) -> Difference:
    if engine.options.write_baseline:
        raise UsageError("diff compares two builds, so it writes no baseline; use check for that")
    before, after = (_read_whole(name) if _is_report(name) else _audit(engine, name) for name in (old, new))
    return compare(before, after, (decoded(old), decoded(new)), engine.options.fail_on)


def _audit(engine: Engine, name: str) -> Report:
    batch = simulate_targets(engine, [name])
    return with_cures(engine, batch, engine.report(batch))


def _read_whole(path: str) -> Report:
    report = read_json(path, Report, "report")
    if report.is_brief:
        raise DocumentError(f"{path}: a brief or merged report has no processes to compare; save one without --brief")
    return report


def _is_report(name: str) -> bool:
    """By its name or, since a report can be saved under any, by the field that starts it."""
    if name.lower().endswith(".json") or not os.path.isfile(name) or not os.access(name, os.R_OK):
        return name.lower().endswith(".json")
    with open(name, "rb") as file:
        return b'"schema_version"' in file.read(64)
