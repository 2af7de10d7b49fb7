"""The verdict, the run and the inventory, and their table in each format."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pytest
from msgspec.structs import replace

from auditor import __version__, audit, audit_imports
from auditor.model import Unaudited
from auditor.report.phrases import narrowing
from tests.support import reports
from tests.support.command import HEALTHY, SAMPLES, TWO_OPENMP, json_of, linkaudit
from tests.support.forging import forge
from tests.support.markup import Markup
from tests.support.packages import wheel_of


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, sample in {"good": "healthy", "good2": "two-openmp", "cut": "healthy"}.items():
        reports.prefix(tmp_path / "envs" / name, sample)
    (tmp_path / "envs/cut/lib/libcut.so").write_bytes(HEALTHY.read_bytes()[:200])


def verdicts(report):
    return {row.target: row.verdict for row in report.inventory}


@pytest.mark.parametrize(
    ("name", "verdict", "status"), [("good", "passed", 0), ("good2", "failed", 1), ("cut", "incomplete", 2)]
)
def test_the_status_follows_the_verdict(fleet, name, verdict, status):
    result = linkaudit(f"envs/{name}", "--format", "json")
    assert (json.loads(result.stdout)["verdict"], result.returncode) == (verdict, status)


def test_a_copy_of_a_report_has_its_own_verdict():
    assert replace(audit(HEALTHY), errors=(Unaudited(target="x", message="gone"),)).verdict == "incomplete"


@pytest.mark.parametrize("folder", ["envs", "envs/", "./envs"])
def test_a_folder_has_a_row_and_so_has_each_environment_in_it(fleet, folder):
    report, inside = audit(folder), os.path.join(folder, "")
    assert verdicts(report) == {
        folder: "incomplete",
        f"{inside}cut": "incomplete",
        f"{inside}good": "passed",
        f"{inside}good2": "failed",
    }
    assert [row.within for row in report.inventory] == [None, folder, folder, folder]


def test_a_row_is_what_an_audit_of_its_target_alone_gives(fleet):
    names = ["envs/good", "envs/good2", "envs/cut", str(TWO_OPENMP)]
    rows = audit(names).inventory
    assert rows == tuple(audit(name).inventory[0] for name in names)
    assert [(each.kind, each.vendor, each.owner) for each in rows[1].runtimes] == [
        ("openmp", "gnu", "solver"),
        ("openmp", "intel", "solver"),
    ]


@pytest.mark.parametrize("names", [("current", "envs/good2"), ("envs/good2", "current"), ("envs", "current")])
def test_a_link_to_an_environment_has_its_row(fleet, names):
    os.symlink("envs/good2", "current")
    (alone,) = audit("envs/good2").inventory
    rows = {row.target: row for row in audit(names).inventory}
    for row in (rows["current"], rows["envs/good2"]):
        assert (row.verdict, row.runtimes, row.process_count) == ("failed", alone.runtimes, alone.process_count)


def test_a_link_to_a_wheel_has_its_row(build):
    wheel = wheel_of(build, "app-1.0", {"app/libapp.so": forge(build.root / "libapp.so", needs=["libgone.so"])})
    (latest := build.root / "latest-1.0-py3-none-any.whl").symlink_to(wheel)
    assert verdicts(audit(wheel, latest)) == {str(wheel): "failed", str(latest): "failed"}


@pytest.mark.parametrize("names", [("first", "second"), ("second", "first")])
@pytest.mark.parametrize("linked", ["inner", "inner/libapp.so"])
@pytest.mark.parametrize("verdict", ["passed", "failed", "incomplete"])
def test_a_folder_with_files_of_its_own_answers_for_what_it_links_to(tmp_path, monkeypatch, names, linked, verdict):
    monkeypatch.chdir(tmp_path)
    for name in ("first/inner", "second", "other"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("first", "second", "other"):
        forge(tmp_path / name / f"lib{name}.so")
    library = forge(tmp_path / "first/inner/libapp.so", needs=["libgone.so"] if verdict == "failed" else [])
    if verdict == "incomplete":
        library.write_bytes(library.read_bytes()[:200])
    (tmp_path / "second" / os.path.basename(linked)).symlink_to(f"../first/{linked}")
    assert audit("second").verdict == verdict
    assert verdicts(audit(names, "other")) == {"first": verdict, "second": verdict, "other": "passed"}


def test_a_neighbour_counts_for_a_row_only_if_it_alone_loads_one_of_its_libraries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("app", "lib"):
        (tmp_path / name).mkdir()
    forge(tmp_path / "app/libapp.so", needs=["libcore.so", "libgone.so"], runpath="$ORIGIN/../lib")
    forge(tmp_path / "lib/libcore.so")
    forge(tmp_path / "lib/libtool.so")
    assert verdicts(audit("app", "lib")) == {"app": "failed", "lib": "failed"}
    forge(tmp_path / "lib/libtool.so", needs=["libcore.so"], runpath="$ORIGIN")
    assert verdicts(audit("app", "lib")) == {"app": "failed", "lib": "passed"}


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_link_to_a_wheel_in_a_folder_counts_for_the_folder_of_the_link(build, monkeypatch, is_damaged):
    wheel = wheel_of(build, "app-1.0", {"app/libapp.so": forge(build.root / "libapp.so", needs=["libgone.so"])})
    monkeypatch.chdir(build.root)
    for name in ("built", "latest"):
        os.mkdir(name)
        forge(build.root / name / f"lib{name}.so")
    (build.root / "built" / wheel.name).write_bytes(wheel.read_bytes()[: 100 if is_damaged else None])
    os.symlink(f"../built/{wheel.name}", f"latest/{wheel.name}")
    assert set(verdicts(audit("built", "latest")).values()) == {"incomplete" if is_damaged else "failed"}


def test_a_folder_whose_libraries_are_loaded_from_another_shares_their_verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("app", "lib", "other"):
        (tmp_path / name).mkdir()
    forge(tmp_path / "app/libapp.so", needs=["libcore.so"], runpath="$ORIGIN/../lib")
    forge(tmp_path / "lib/libcore.so", needs=["libgone.so"])
    forge(tmp_path / "other/libother.so")
    assert verdicts(audit("app", "lib", "other")) == {"app": "failed", "lib": "failed", "other": "passed"}
    assert re.search(r"\n +other .* passed\n", linkaudit("app", "other").stdout)


@pytest.mark.parametrize("has_loose_files", [False, True])
def test_an_environment_that_has_lost_all_its_libraries_is_incomplete(tmp_path, monkeypatch, has_loose_files):
    monkeypatch.chdir(tmp_path)
    for name in ("good", "emptied"):
        reports.prefix(tmp_path / "envs" / name, "healthy")
    for library in tmp_path.glob("envs/emptied/lib/*"):
        library.unlink()
    (tmp_path / "envs/new/conda-meta").mkdir(parents=True)
    if has_loose_files:
        forge(tmp_path / "envs/libloose.so")
    found = verdicts(audit("envs"))
    assert found == {"envs": "incomplete", "envs/emptied": "incomplete", "envs/good": "passed", "envs/new": "passed"}


def test_packages_count_for_the_name_or_folder_that_led_to_them(tmp_path):
    for sample in ("healthy", "two-openmp"):
        (tmp_path / sample).mkdir()
        name = sample.replace("-", "_")
        with zipfile.ZipFile(tmp_path / sample / f"{name}-1-py3-none-any.whl", "w") as wheel:
            for file in (SAMPLES / sample).glob("*.so*"):
                wheel.write(file, f"{name}/{file.name}")
    for names in (sorted(tmp_path.iterdir()), sorted(tmp_path.glob("*/*.whl"))):
        report = audit(names)
        assert list(verdicts(report).values()) == ["passed", "failed"]
        assert {each.owner for each in report.inventory[1].runtimes} == {"two_openmp"}


def test_a_finding_about_an_environment_counts_only_for_the_targets_in_it(fleet, tmp_path):
    reports.prefix(tmp_path / "other", "healthy")
    (scripts := tmp_path / "other/etc/conda/activate.d").mkdir(parents=True)
    (scripts / "threads.sh").write_text("export OMP_NUM_THREADS=$(nproc)\n")
    report = audit("envs/good/lib", "other/lib")
    assert [bool(row.rules) for row in report.inventory] == [False, True]


def test_a_running_process_has_a_row_of_its_own():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"started\n")
        process.stdout.readline()
        report = audit(TWO_OPENMP, pid=process.pid)
    assert verdicts(report) == {str(TWO_OPENMP): "failed", f"pid {process.pid}": "passed"}


def test_an_audit_with_no_target_has_one_row():
    assert verdicts(audit(load=TWO_OPENMP)) == {str(TWO_OPENMP): "failed"}
    assert list(verdicts(audit_imports("math", python=sys.executable))) == [f"{sys.executable} imports math"]


def test_a_fault_of_the_settings_counts_for_every_row():
    unused = {"rule": "library-missing", "reason": "none"}
    report = audit(HEALTHY, TWO_OPENMP, ignore=[unused], fail_on="warning")
    assert set(verdicts(report).values()) == {"failed"}


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "html"])
def test_each_format_has_a_row_for_each_environment(fleet, format_):
    output = linkaudit("envs", "--format", format_).stdout
    if format_ == "html":
        output = Markup(re.sub("<t[dh][ >]", r" \g<0>", output)).text
    words = " ".join(re.sub("[|`]|%0A| -(?= )", " ", output).split())
    assert "BLAS OpenMP MPI verdict" in words.replace("Verdict", "verdict")
    assert re.search(r"envs/good2 gnu[,;] intel[ .\d]* failed: 1 error", words)
    assert re.search(r"envs/good mkl[ .\d]* gnu passed", words)
    assert re.search(r"envs/cut mkl[ .\d]* gnu incomplete", words)


def test_sarif_holds_the_inventory(fleet):
    (run,) = json.loads(linkaudit("envs", "--format", "sarif").stdout)["runs"]
    rows = {row["target"]: row for row in run["properties"]["inventory"]}
    assert {name: row["verdict"] for name, row in rows.items()} == verdicts(audit("envs"))
    assert [each["vendor"] for each in rows["envs/good2"]["runtimes"]] == ["gnu", "intel"]


def test_the_details_of_several_environments_wait_for_verbose(fleet):
    assert "Who does the maths" not in linkaudit("envs").stdout
    assert "Who does the maths" in linkaudit("envs", "--verbose").stdout


def test_a_rule_file_can_add_a_column(tmp_path):
    (rules := tmp_path / "rules.yaml").write_text("version: 1\nkinds:\n  - {name: fft, column: FFT}\n")
    assert {heading for _, heading in audit(HEALTHY, rules=rules).columns} == {"BLAS", "OpenMP", "MPI", "FFT"}


def test_brief_json_lacks_only_the_processes():
    whole = json_of(TWO_OPENMP)
    assert whole.pop("processes")
    assert json_of(TWO_OPENMP, "--brief") == whole
    assert "processes" not in json_of("fix", TWO_OPENMP, "--dry-run", "--brief")["report"]
    assert json_of(TWO_OPENMP, "--brief", "--bindings")["processes"][0]["bindings"]


def test_the_run_has_the_variables_that_matter_and_no_secret():
    shell = {"OMP_NUM_THREADS": "3", "API_TOKEN": "hunter2"}
    report = json_of(HEALTHY, "--env", "MKL_NUM_THREADS=2", "--env", "PASSWORD=hunter2", env=shell)
    assert report["run"]["version"] == __version__
    assert report["run"]["env"].items() >= {"OMP_NUM_THREADS": "3", "MKL_NUM_THREADS": "2"}.items()
    assert "hunter2" not in json.dumps(report)


def test_the_run_tells_a_narrow_ignore_from_a_whole_one():
    narrow = {"rule": "openmp-multiple", "package": "solver", "reason": "Known."}
    report = audit(TWO_OPENMP, ignore=[narrow, "library-missing"], workers=4, cores=2)
    assert report.run.ignored == ("library-missing",)
    assert report.run.partly_ignored == {"openmp-multiple": ("the package solver",)}
    assert (report.run.workers, report.run.cores) == (4, 2)
    assert "Ignored: library-missing, openmp-multiple for the package solver." in narrowing(report)


def test_the_run_shows_that_a_rule_file_has_changed(tmp_path):
    def hashes(text):
        (rules := tmp_path / "rules.yaml").write_text(f"version: 1\n{text}\n")
        return audit(HEALTHY, rules=rules).run.rule_files

    assert hashes("") == hashes("# A comment.") != hashes("levels: {openmp-multiple: note}")
