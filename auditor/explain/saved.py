"""Read saved reports, and merge several into one inventory."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from auditor.catalog.loading import Catalog
from auditor.engine.inventory import columns_of
from auditor.errors import DocumentError, UsageError
from auditor.model import SEVERITIES, Report, Source, Summary, Unaudited, as_json, failing_levels, worst
from auditor.model.inventory import summed_up
from auditor.policy.fingerprints import with_distinct_fingerprints
from auditor.storage.jsonfile import read_json
from auditor.text.printable import decoded


def read_and_merge(paths: Sequence[str]) -> Report:
    """One report comes back as it was saved. Several give a brief report with the rows and findings of all."""
    if not paths:
        raise UsageError("name at least one report that was saved as JSON")
    if len(paths) == 1:
        return read_report(paths[0])
    # Dropping the processes at once keeps a whole fleet's reports out of memory.
    return _merged([_as_part(read_report(path), decoded(path)) for path in paths])


def read_report(path: str) -> Report:
    """A report that was saved without an inventory gets one row."""
    report = read_json(path, Report, "report")
    if flaw := _flaw(report):
        raise DocumentError(f"{path}: not a linkaudit report: {flaw}")
    if report.inventory:
        return report
    target = report.processes[0].target if len(report.processes) == 1 else decoded(path)
    row = summed_up(target, report.processes, report.findings, report.fail_on, is_complete=not report.errors)
    return replace(report, inventory=(row,), columns=columns_of(Catalog()))


def _flaw(report: Report) -> str | None:
    """What shows that a file of the right shape has been edited or damaged."""
    if not all(finding.targets and finding.occurrences for finding in report.findings):
        return "a finding has no targets or no occurrences"
    if not all(runtime.paths for process in report.processes for runtime in process.runtimes):
        return "a runtime has no paths"
    if worst([report.verdict, *(row.verdict for row in report.inventory)]) != report.verdict:
        return "its inventory has a worse verdict than its findings and errors account for"
    try:
        as_json(report)
    except UnicodeEncodeError:
        return "it holds text that is not Unicode"
    return None


def _as_part(report: Report, path: str) -> Report:
    """The report without its processes, marked with where it comes from. One that is merged already has its marks."""
    if report.sources:
        return report
    source = Source(path=path, verdict=report.verdict, fail_on=report.fail_on, run=report.run)
    rows = tuple(replace(row, source=path) for row in report.inventory)
    return replace(report, sources=(source,), inventory=rows, processes=())


def _merged(parts: list[Report]) -> Report:
    """Its ``fail_on`` is the most lenient, so that it fails nothing that passed. The sources keep what failed."""
    uses = Counter(row.target for part in parts for row in part.inventory)
    parts = [_told_apart(part) if any(uses[row.target] > 1 for row in part.inventory) else part for part in parts]
    found = (finding for part in parts for finding in part.findings)
    findings = tuple(with_distinct_fingerprints(sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))))
    return Report(
        fail_on=min((part.fail_on for part in parts), key=lambda level: len(failing_levels(level))),
        sources=tuple(source for part in parts for source in part.sources),
        summary=Summary.of(findings),
        inventory=tuple(row for part in parts for row in part.inventory),
        columns=tuple(dict(column for part in parts for column in part.columns).items()),
        findings=findings,
        errors=tuple(error for part in parts for error in part.errors),
        skipped=tuple(skipped for part in parts for skipped in part.skipped),
    )


def _told_apart(part: Report) -> Report:
    """Many jobs audit a target of the same name, such as ``build``. Their findings then name the saved report too."""
    if len(part.sources) > 1:
        return part
    prefix = f"{part.sources[0].path}: "

    def marked(files: Iterable[Unaudited]) -> tuple[Unaudited, ...]:
        return tuple(replace(each, target=prefix + each.target) for each in files)

    findings = (replace(each, targets=tuple(prefix + target for target in each.targets)) for each in part.findings)
    return replace(part, findings=tuple(findings), errors=marked(part.errors), skipped=marked(part.skipped))
