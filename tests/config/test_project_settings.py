"""The settings ``targets`` and ``levels``, and ignores by package."""

import shutil
import zipfile

import pytest

from auditor import AuditError, audit
from tests.support import reports
from tests.support.command import HEALTHY, SAMPLES, TWO_OPENMP, json_of, refusal


@pytest.fixture
def settings(tmp_path):
    def write(text):
        (path := tmp_path / "linkaudit.toml").write_text(text)
        return path

    return write


def targets_of(report):
    return [row["target"] for row in report["inventory"]]


def test_targets_start_at_the_file_and_may_be_globs(tmp_path, settings):
    for name in ("healthy", "two-openmp"):
        shutil.copytree(SAMPLES / name, tmp_path / "build" / name)
    settings('targets = ["build/*/libapp.so"]\nbrief = true')
    report = json_of("check", cwd=tmp_path / "build")
    assert targets_of(report) == ["../build/healthy/libapp.so", "../build/two-openmp/libapp.so"]
    assert "processes" not in report


def test_what_the_command_names_replaces_the_targets(tmp_path, settings):
    settings(f'targets = "{TWO_OPENMP}"')
    assert targets_of(json_of("check", cwd=tmp_path)) == [str(TWO_OPENMP)]
    for arguments in ([HEALTHY], ["--load", HEALTHY]):
        assert targets_of(json_of(*arguments, cwd=tmp_path)) == [str(HEALTHY)]


@pytest.mark.parametrize(("value", "said"), [(f'["{HEALTHY}", "dist/*.whl"]', "dist/*.whl"), ('[""]', "not be empty")])
def test_a_target_that_is_not_there_is_no_pass(tmp_path, settings, value, said):
    settings(f"targets = {value}")
    assert said in refusal("check", cwd=tmp_path)


def test_a_level_is_changed_and_the_report_says_so(settings):
    path = settings('[levels]\nopenmp-multiple = "warning"')
    report = audit(TWO_OPENMP, settings=path)
    assert (report.verdict, report.summary.warning, report.run.levels) == ("passed", 1, {"openmp-multiple": "warning"})
    assert not audit(TWO_OPENMP, settings=path, levels={"openmp-multiple": "error"}).passed


def test_a_level_in_the_settings_cannot_cancel_a_flag(settings):
    (finding,) = audit(HEALTHY, expect={"blas": "openblas"}).failing
    path = settings(f'levels = {{ {finding.rule} = "note" }}')
    assert not audit(HEALTHY, expect={"blas": "openblas"}, settings=path).passed


@pytest.mark.parametrize(
    ("line", "said"), [('openmp-multipel = "note"', "'openmp-multiple'"), ('openmp-multiple = "warn"', "'warning'")]
)
def test_a_misspelt_level_names_the_file(settings, line, said):
    with pytest.raises(AuditError, match=f"did you mean {said}") as raised:
        audit(HEALTHY, settings=settings(f"[levels]\n{line}"))
    assert "linkaudit.toml" in str(raised.value)


@pytest.mark.parametrize(
    ("scope", "is_accepted"),
    [
        ('package = "My_Solver"', True),
        ('package = "my-*"', True),
        ('package = "my-solver"\nlibrary = "libiomp5.so"', True),
        ('package = "my-solver"\nlibrary = "libomp.so"', False),
        ('package = "my"', False),
    ],
)
def test_an_ignore_by_package_accepts_only_that_packages_findings(tmp_path, settings, scope, is_accepted):
    mine = reports.prefix(tmp_path / "mine", "two-openmp", "my-solver")
    theirs = reports.prefix(tmp_path / "theirs", "two-openmp", "other")
    report = audit(mine, theirs, settings=settings(f'[[ignore]]\nrule = "openmp-multiple"\nreason = "Known."\n{scope}'))
    assert [row.verdict for row in report.inventory] == ["passed" if is_accepted else "failed", "failed"]
    unused = [finding.consequence for finding in report.findings if finding.rule == "ignore-unused"]
    assert ["the package my" in each for each in unused] == ([] if is_accepted else [True])


def test_an_ignore_by_package_reaches_files_that_no_process_loads(tmp_path):
    with zipfile.ZipFile(wheel := tmp_path / "solver-1-py3-none-any.whl", "w") as archive:
        for file in [*HEALTHY.parent.glob("*.so*"), SAMPLES / "two-openmp/libiomp5.so"]:
            archive.write(file, f"solver/{file.name}")
    (finding,) = audit(wheel).findings
    ignore = {"rule": finding.rule, "package": "solver", "reason": "A leftover."}
    assert [each.suppressed for each in audit(wheel, ignore=[ignore]).findings] == [True]
