"""Audit one part to the end, and merge what all the parts have found."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from auditor.cures import with_cures
from auditor.engine.batch import EnvironmentToAudit, Overlaps
from auditor.engine.engine import Engine
from auditor.engine.ownership import Ownership
from auditor.inputs.targets import Part
from auditor.model import SEVERITIES, Report, Summary
from auditor.model.scenario import Environment, Scenario
from auditor.policy.findings import Tally
from auditor.policy.fingerprints import with_distinct_fingerprints


class Outcome(Struct, frozen=True):
    """What the audit of one part comes to, in plain values."""

    report: Report
    tally: Tally
    scenarios: list[Scenario]
    environments: Sequence[Environment]
    set_apart: Sequence[EnvironmentToAudit]
    overlaps: Overlaps

    @classmethod
    def of(cls, engine: Engine, part: Part, folders: frozenset[str]) -> Self:
        """``folders`` are those that the whole audit names."""
        batch = part.simulate(engine)
        report, tally = engine.report_on_part(batch, folders)
        report = Ownership(batch).named_in(with_cures(engine, batch, report))
        scenarios = [each.scenario for each in batch.simulations]
        return cls(report, tally, scenarios, batch.environments, batch.set_apart, batch.overlaps)


def merged(parts: Sequence[Report], closing: Report) -> Report:
    """``closing`` is the report on the audit as a whole, which has the errors of all the parts already."""
    reports = [*parts, closing]
    found = [(report, finding) for report in reports for finding in report.findings]
    found.sort(key=lambda each: SEVERITIES.index(each[1].severity))
    findings = tuple(with_distinct_fingerprints(finding for _, finding in found))
    planned = next((report for report, _ in found if report.plan), closing)
    renamed = {
        old.fingerprint: new.fingerprint
        for (report, old), new in zip(found, findings, strict=True)
        if report is planned
    }
    return replace(
        closing,
        summary=Summary.of(findings),
        findings=findings,
        plan=planned.plan and replace(planned.plan, clears=tuple(renamed[each] for each in planned.plan.clears)),
        processes=tuple(process for report in parts for process in report.processes),
        skipped=tuple(skipped for report in parts for skipped in report.skipped),
    )
