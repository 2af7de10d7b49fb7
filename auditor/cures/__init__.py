"""Plan cures for the findings of an audit, prove them by simulation, and word them for the reader."""

from typing import TYPE_CHECKING

from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.model import Report

if TYPE_CHECKING:
    from auditor.inputs.python.trials import Imported


def with_cures(engine: Engine, batch: Batch, report: Report, imported: "Imported | None" = None) -> Report:
    """The report of a batch, with cures for its errors, its warnings and any notes that fail the gate."""
    if not report.summary.error and not report.summary.warning and not report.failing:
        return report
    from auditor.cures.planner import Planner

    return Planner(engine, batch, report, imported).cured_report()
