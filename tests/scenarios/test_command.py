"""``linkaudit record`` as the shell sees it."""

import json
import os
import signal
import subprocess
import sys

import pytest

RECORD = [sys.executable, "-m", "auditor", "record"]


@pytest.fixture(autouse=True)
def _nothing_is_left_behind(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(scratch))
    yield
    assert not os.listdir(scratch)


def run(*words, **options):
    return subprocess.run([*RECORD, *words], capture_output=True, text=True, **options)


def test_the_command_has_stdin_and_stays_out_of_the_json(program):
    result = run("--format", "json", "--", program("putchar(getchar()); exit(3)"), "--format", input="!")
    assert result.returncode == 0
    assert json.loads(result.stdout)["processes"][0]["target"] == "app"
    assert result.stderr == "!linkaudit: the command exited with status 3\n"


def test_the_command_prints_before_a_text_report(program):
    assert run(program('puts("hello")')).stdout.startswith("hello\n")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_is_audited(build, program, send, number):
    library = build.library("a.so")
    app = program('dlopen("./a.so", RTLD_NOW); fputs("ready\\n", stderr); sleep(60)')
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*RECORD, "--format=json", app], start_new_session=True, **pipes) as process:
        assert process.stderr.readline() == "ready\n"
        send(process.pid, number)
        report, errors = process.communicate()
    assert process.returncode == 0
    assert signal.strsignal(number) in errors
    assert str(library) in [each["path"] for each in json.loads(report)["processes"][0]["objects"]]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent-command"], "absent-command: command not found"),
        (["./text"], "./text: cannot run it: Permission denied"),
        (["--save", "absent/run.yaml", "--", "./app"], "cannot write absent/run.yaml"),
        (["--select", "absent", "--", "./app"], "unknown rule"),
        ([], "Missing argument"),
    ],
)
def test_a_mistake_is_found_before_anything_runs(build, program, words, cause):
    build.write("text", ""), program('puts("ran")')
    result = run(*words)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    "how", [{"flags": ["-static"]}, pytest.param({"compiler": "musl-gcc"}, marks=pytest.mark.real)]
)
def test_a_program_that_leaves_no_trace_is_not_passed(program, how):
    result = run(program("", **how))
    assert result.returncode == 2
    assert "left no trace" in result.stderr
