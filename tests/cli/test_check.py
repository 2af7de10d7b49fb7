"""The command's options, exit statuses and streams."""

import json
import os
import signal
import subprocess
import sys

import pytest

from auditor import __version__
from auditor.report.formats import FORMATS
from tests.support.command import COMMAND, HEALTHY, MASKED, SAMPLES, TWO_OPENMP, json_of, linkaudit, refusal

WARNED = SAMPLES / "global-clash/libapp.so"


@pytest.mark.parametrize("format_", FORMATS)
def test_the_exit_status_is_the_same_in_every_format(format_):
    assert linkaudit(HEALTHY, "--format", format_).returncode == 0
    assert linkaudit(TWO_OPENMP, "--format", format_).returncode == 1


@pytest.mark.parametrize(
    ("target", "level", "status"),
    [(WARNED, "error", 0), (WARNED, "warning", 1), (WARNED, "note", 1), (TWO_OPENMP, "never", 0), (HEALTHY, "note", 0)],
)
def test_fail_on(target, level, status):
    assert linkaudit(target, "--fail-on", level).returncode == status


def test_check_may_be_left_out_and_options_may_come_first():
    assert json_of("check", MASKED) == json_of(MASKED) == json_of("--clean-env", MASKED)


def test_version_and_help():
    assert linkaudit("--version").stdout == f"linkaudit {__version__}\n"
    commands = linkaudit("--help").stdout.partition("Commands:")[2].split("\n")
    assert {line.split()[0] for line in commands if line} == {
        "check",
        "imports",
        "record",
        "why",
        "diff",
        "fix",
        "report",
        "rules",
    }


def test_select_and_ignore():
    def rules(*options):
        return [finding["rule"] for finding in json_of(TWO_OPENMP, MASKED, *options)["findings"]]

    assert rules() == ["openblas-masks-mkl", "openmp-multiple"]
    assert rules("--select", "openmp-multiple") == ["openmp-multiple"]
    assert rules("--ignore", "openmp-multiple") == ["openblas-masks-mkl"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([HEALTHY, "--select", "openmp-multipel"], "did you mean 'openmp-multiple'"),
        ([HEALTHY, "--ignore", "nonsense"], "unknown rule 'nonsense'"),
        ([HEALTHY, "--expect", "blas=mlk"], "did you mean 'mkl'"),
        ([HEALTHY, "--expect", "threads=parallel"], "did you mean 'threading'"),
        ([HEALTHY, "--expect", "mkl"], "KEY=VALUE"),
        ([HEALTHY, "--env", "=1"], "NAME=VALUE"),
        ([HEALTHY, "--output", "pdf=x"], "'pdf' is not one of"),
        ([HEALTHY, "--output", "json=/nonexistent/x"], "cannot write /nonexistent/x"),
        ([HEALTHY, "--workers", "0"], "--workers"),
        ([HEALTHY, "--sysroot", "/nonexistent"], "/nonexistent: the sysroot is not a folder"),
        ([HEALTHY, "--host", HEALTHY], "--host takes a program"),
        (["--load", f"globl:{HEALTHY}"], "did you mean 'global'"),
        (["--load", "global:nowhere.so"], "nowhere.so: No such file"),
        (["check"], "nothing to audit"),
        ([HEALTHY, "nowhere.so"], "nowhere.so: No such file"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(arguments, said):
    assert said in refusal(*arguments)


def test_the_callers_variables_are_inherited_overridden_or_dropped(build):
    build.library("here/libdep.so")
    build.library("there/libdep.so")
    app = build.library("libapp.so", needs=["libdep.so"])

    def found(*options):
        (process,) = json_of(app, *options, env={"LD_LIBRARY_PATH": str(build.root / "here")})["processes"]
        return [each["path"] for each in process["objects"] if each["soname"] == "libdep.so"]

    assert found() == [str(build.root / "here/libdep.so")]
    assert found("--env", f"LD_LIBRARY_PATH={build.root}/there") == [str(build.root / "there/libdep.so")]
    assert found("--clean-env") == []


def test_one_run_writes_every_format(tmp_path):
    outputs = [word for format_ in FORMATS for word in ("--output", f"{format_}={tmp_path / format_}")]
    result = linkaudit(MASKED, *outputs)
    assert (tmp_path / "text").read_text() == result.stdout
    assert json.loads((tmp_path / "json").read_text()) == json_of(MASKED)
    assert all("openblas-masks-mkl" in (tmp_path / format_).read_text() for format_ in FORMATS)


def test_an_output_never_replaces_an_input(build):
    dependency = build.library("libdep.so")
    app = build.library("libapp.so", needs=[dependency], runpath="$ORIGIN")
    for victim in (app, dependency):
        before = victim.read_bytes()
        assert str(victim) in refusal(app, "--output", f"json={victim}")
        assert victim.read_bytes() == before


@pytest.mark.parametrize("format_", FORMATS)
def test_the_same_input_gives_the_same_bytes(format_):
    runs = [linkaudit(SAMPLES, "--bindings", "--format", format_, env={"PYTHONHASHSEED": seed}) for seed in "12"]
    assert runs[0].stdout == runs[1].stdout != ""


def test_a_closed_pipe_keeps_the_exit_status():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, TWO_OPENMP], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(rules := tmp_path / "rules.yaml")
    with subprocess.Popen([*COMMAND, HEALTHY, "--rules", rules], stderr=subprocess.PIPE, text=True) as process:
        with rules.open("w"):  # This returns once the command is reading, so it is well under way.
            process.send_signal(signal.SIGINT)
            assert process.wait() == 130
        assert not process.stderr.read().strip()


@pytest.mark.parametrize(("arguments", "absent"), [([], ["lief"]), (["--format", "json"], ["lief", "rich", "jinja2"])])
def test_an_audit_imports_only_what_it_needs(arguments, absent):
    log = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], HEALTHY, *arguments], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in log.stderr.decode().splitlines()}
    assert "msgspec" in imported
    assert imported.isdisjoint([*absent, "yaml", "bdb", "concurrent.futures", "auditor.engine.forks"])


def test_a_bare_load_is_searched_for_as_dlopen_would(build):
    plugin = build.library("private/libplugin.so")
    host = build.program("host", runpath="$ORIGIN/private")
    for options in (["--host", host], ["--env", f"LD_LIBRARY_PATH={plugin.parent}"]):
        (process,) = json_of("--load", "libplugin.so", *options)["processes"]
        assert process["objects"][-1]["path"] == str(plugin)
