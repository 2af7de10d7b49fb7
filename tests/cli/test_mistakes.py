"""Slips that must not pass in silence, lose a file or look like a finding."""

import json
import os
import shutil

import pytest

from auditor import AuditError, audit, diff, why
from tests.support.command import HEALTHY, SAMPLES, TWO_OPENMP, json_of, linkaudit, refusal
from tests.support.forging import forge

RULE = "version: 1\nrules: [{{id: {}, severity: note, forbid: {{name: x}}, message: m}}]\n"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["", HEALTHY], "name is empty"),
        ([HEALTHY, "--host", ""], "host: must not be empty"),
        ([HEALTHY, "--scenario", ""], "scenario: must not be empty"),
        (["--load", "global:"], "the path is empty"),
        (["why", "", HEALTHY], "name the symbol"),
        (["improts", "numpy"], "did you mean 'imports'"),
        ([TWO_OPENMP, "--select", "openmp-multiple", "--ignore", "openmp-multiple"], "nothing would be checked"),
        ([HEALTHY, "--output", "json=-"], "--format"),
        ([HEALTHY, "--output", "json=out", "--output", "html=./out"], "also writes"),
        (["record", "--output", "json=none/out", "--", "touch", "ran"], "folder does not exist"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in refusal(*arguments)
    assert not os.listdir()


def test_no_report_replaces_a_baseline(build):
    assert "also writes" in refusal(TWO_OPENMP, "--write-baseline", "b.json", "--output", "json=b.json")
    linkaudit(TWO_OPENMP, "--write-baseline", "b.json")
    build.write("linkaudit.toml", 'baseline = "b.json"')
    assert "an input" in refusal(TWO_OPENMP, "--output", "json=b.json")
    assert linkaudit(TWO_OPENMP).returncode == 0


def test_an_empty_folder_beside_a_good_target():
    os.mkdir("build")
    result = linkaudit("build", HEALTHY, "--format", "json")
    assert (result.returncode, [each["target"] for each in json.loads(result.stdout)["errors"]]) == (2, ["build"])


@pytest.mark.parametrize("name", ["cblas_dgemm", "nothing"])
def test_why_names_the_files_that_it_could_not_read(build, name):
    build.write("lib/libcut.so", HEALTHY.read_bytes()[:300])
    result = linkaudit("why", name, "lib", HEALTHY)
    assert result.returncode == 2
    assert "not audited  lib/libcut.so" in result.stdout


@pytest.mark.parametrize("option", ["--rules", "--settings", "--baseline"])
def test_a_pipe_with_no_writer(option):
    os.mkfifo("pipe")
    assert "nothing writes" in refusal(HEALTHY, option, "pipe", timeout=60)


def test_a_pipe_with_a_slow_writer():
    wrapper = ["bash", "-c", '"$@" --rules <(sleep 1; echo "$0")', RULE.format("my-rule")]
    assert "my-rule" in linkaudit("rules", "list", wrapper=wrapper).stdout


@pytest.mark.parametrize(("setting", "status"), [("exec 2>&-", 0), ("exec >&-", 0), ("mkdir a; cd a; rmdir ../a", 2)])
def test_odd_surroundings(setting, status):
    assert linkaudit(HEALTHY, wrapper=["bash", "-c", f'{setting}; exec "$@"', "-"]).returncode == status


@pytest.mark.parametrize("heading", ['[tool."linkaudit"]\n', "[ tool . linkaudit ]\n", "[tool]\nlinkaudit."])
def test_every_spelling_of_the_settings_table(build, heading):
    build.write("pyproject.toml", f'{heading}fail-on = "note"')
    build.write("inner/pyproject.toml", "# See [tool.linkaudit] above.")
    assert json_of(HEALTHY, cwd="inner")["fail_on"] == "note"


@pytest.mark.parametrize("content", ['[tool.linkaudt]\nfail-on = "note"', 'fail-on = "note"\n[tool.linkaudit]'])
def test_settings_that_would_have_no_effect(build, content):
    build.write("linkaudit.toml", content)
    assert "[tool.linkaudit]" in refusal(HEALTHY)


def test_options_on_both_sides_of_a_subcommand(build):
    for name in ("first", "second", "third"):
        build.write(f"{name}.yaml", RULE.format(f"my-{name}"))
    build.write("linkaudit.toml", "")
    build.write("other.toml", 'rules = "third.yaml"')
    result = linkaudit("rules", "--rules", "first.yaml", "list", "--rules", "second.yaml", "--settings", "other.toml")
    assert result.stdout.count("my-") == 3


def test_a_pass_with_errors_says_why():
    assert linkaudit(TWO_OPENMP, "--fail-on", "never").stdout.endswith("Passed with --fail-on never: 1 error.\n")


def test_bytes_that_are_not_utf8_in_evidence_and_causes(build):
    shutil.copytree(SAMPLES / "healthy", "lib")
    gomp = build.root / "lib/libgomp.so.1"
    gomp.write_bytes(gomp.read_bytes().replace(b"libgomp.so.1", b"libgomp.so.\xff"))
    build.program("lib/foreign", flags=[os.fsdecode(b"-Wl,--dynamic-linker=/ld\xff.so")])
    report = json_of("lib", "--load", forge(build.root / os.fsdecode(b"lib\xff.so")))
    assert r"/ld\xff.so" in report["errors"][0]["message"]


@pytest.mark.parametrize(
    "call",
    [
        lambda: audit(None),
        lambda: audit("\ud800"),
        lambda: audit(HEALTHY, settings=3),
        lambda: why(None, HEALTHY),
        lambda: diff(HEALTHY, None),
    ],
)
def test_the_api_raises_its_own_errors(call):
    with pytest.raises(AuditError, match="not a path or a name"):
        call()


def test_the_api_takes_bytes_and_none():
    assert audit(bytes(HEALTHY), env=None, rules=None, progress=None) == audit(HEALTHY)


def test_python_source_points_to_imports(tmp_path):
    (tmp_path / "train.py").write_text("import os")
    assert "`linkaudit imports train.py`" in refusal("train.py", cwd=tmp_path)
