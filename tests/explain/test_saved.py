"""``linkaudit report``"""

import io
import json
import shutil
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor import AuditError, audit, read_reports
from auditor.model import as_json, worst
from auditor.report.formats import FORMATS, render
from tests.support import reports
from tests.support.command import HEALTHY, MASKED, REPOSITORY, TWO_OPENMP, json_of, linkaudit, refusal

RELEASED = REPOSITORY / "tests/robustness/version1/report.json"
SAMPLE_NAMES = st.lists(
    st.sampled_from(["healthy", "two-openmp", "mkl-sequential", "openblas-masks-mkl"]), min_size=1, max_size=2
)
AUDITS = st.builds(
    cache(lambda names, fail_on, workers: reports.sample(*names, fail_on=fail_on, workers=workers)),
    SAMPLE_NAMES.map(tuple),
    st.sampled_from(["error", "warning", "never"]),
    st.sampled_from([None, 64]),
)
QUICK = settings(max_examples=12, derandomize=True, deadline=None)


def saved(path, report, brief=False):
    path.write_text(render(report, "json", io.StringIO(), brief=brief))
    return path


@QUICK
@given(AUDITS)
def test_a_saved_report_renders_as_the_live_one_did(tmp_path_factory, report):
    again = read_reports(saved(tmp_path_factory.mktemp("saved") / "report.json", report))
    for format_ in FORMATS:
        assert render(again, format_, io.StringIO()) == render(report, format_, io.StringIO())


@QUICK
@given(st.lists(AUDITS, min_size=2, max_size=3), st.booleans())
def test_merging_keeps_every_row_finding_and_verdict(tmp_path_factory, parts, brief):
    folder = tmp_path_factory.mktemp("saved")
    merged = read_reports(saved(folder / f"{index}.json", part, brief) for index, part in enumerate(parts))
    assert merged.verdict == worst(part.verdict for part in parts)
    assert [row.verdict for row in merged.inventory] == [row.verdict for part in parts for row in part.inventory]
    assert len(merged.findings) == sum(len(part.findings) for part in parts)
    assert merged.process_count == sum(len(part.processes) for part in parts)
    assert read_reports(saved(folder / "merged.json", merged)) == merged
    assert read_reports(folder / "merged.json", folder / "0.json").verdict == merged.verdict


def test_a_strict_gate_stays_failed_beside_a_lenient_one(tmp_path):
    strict = saved(tmp_path / "strict.json", audit(HEALTHY, workers=4, cores=4, fail_on="warning"))
    lenient = saved(tmp_path / "lenient.json", audit(TWO_OPENMP, fail_on="never"))
    result = linkaudit("report", strict, lenient)
    assert result.returncode == 1
    assert all(text in " ".join(result.stdout.split()) for text in ("passed: 1 error", "Fails on: never", "Failed: "))


@pytest.mark.parametrize("format_", FORMATS)
def test_an_incomplete_report_stays_incomplete(tmp_path, format_):
    shutil.copytree(HEALTHY.parent, tmp_path / "build")
    (tmp_path / "build/libcut.so").write_bytes(HEALTHY.read_bytes()[:200])
    files = (
        saved(tmp_path / "a.json", audit(tmp_path / "build"), brief=True),
        saved(tmp_path / "b.json", audit(HEALTHY)),
    )
    result = linkaudit("report", *files, "--format", format_)
    assert result.returncode == 2
    assert "libcut.so" in result.stdout
    assert "No BLAS" not in result.stdout


def test_jobs_that_audit_the_same_name_are_told_apart(tmp_path):
    for name in ("gcc.json", "clang.json"):
        saved(tmp_path / name, audit(MASKED))
    merged = json_of("report", "gcc.json", "clang.json", cwd=tmp_path)
    assert [row["source"] for row in merged["inventory"]] == ["gcc.json", "clang.json"]
    assert [each["targets"] for each in merged["findings"]] == [[f"gcc.json: {MASKED}"], [f"clang.json: {MASKED}"]]
    assert "processes" not in merged


@pytest.mark.parametrize("format_", FORMATS)
def test_a_released_report_opens_alone_and_merged(tmp_path, format_):
    for others in ([], [saved(tmp_path / "new.json", audit(HEALTHY))]):
        result = linkaudit("report", RELEASED, *others, "--format", format_)
        assert result.returncode == 1
        assert "brings in two" in result.stdout


def test_a_released_report_gets_a_row():
    (row,) = read_reports(RELEASED).inventory
    assert (row.target, row.verdict) == ("sample_binaries/two-openmp/libapp.so", "failed")
    assert [each.vendor for each in row.runtimes] == ["gnu", "intel"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_windows_saved_is_the_same(tmp_path, encoding):
    report = audit(TWO_OPENMP)
    (path := tmp_path / "report.json").write_text(as_json(report), encoding=encoding, newline="\r\n")
    assert read_reports(path) == report


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda report: report.update(findings=[]), "worse verdict"),
        (lambda report: report.update(schema_version=2), "schema_version"),
        (lambda report: report.pop("errors"), "missing key"),
        (lambda report: report["findings"][0].update(targets=[]), "no targets"),
        (lambda report: report["findings"][0].update(message="\ud800"), "not Unicode"),
        (lambda report: report["processes"][0]["runtimes"][0].update(paths=[]), "paths"),
    ],
)
def test_a_damaged_report_is_refused_by_name(tmp_path, damage, said):
    damage(report := json.loads(as_json(audit(TWO_OPENMP))))
    (path := tmp_path / "report.json").write_text(json.dumps(report))
    with pytest.raises(AuditError, match=f"report.json: .*{said}"):
        read_reports(RELEASED, path)


def test_a_saved_report_is_never_overwritten_by_its_own_rendering(tmp_path):
    path = saved(tmp_path / "report.json", audit(HEALTHY))
    assert "which is an input" in refusal("report", path, "--brief", "--output", f"json={path}")


def test_diff_needs_the_processes(tmp_path):
    assert "without --brief" in refusal("diff", saved(tmp_path / "old.json", audit(HEALTHY), brief=True), HEALTHY)


def test_a_report_whose_keys_were_sorted_is_the_same(tmp_path):
    report = audit(TWO_OPENMP)
    (path := tmp_path / "report.json").write_text(json.dumps(json.loads(as_json(report)), sort_keys=True))
    assert as_json(read_reports(path).columns) == as_json(report.columns)


def test_the_same_fault_in_two_saved_reports_has_two_fingerprints(tmp_path):
    report = audit(TWO_OPENMP)
    first, second = read_reports(saved(tmp_path / f"{name}.json", report) for name in "ab").findings
    assert report.findings[0].fingerprint == first.fingerprint != second.fingerprint
