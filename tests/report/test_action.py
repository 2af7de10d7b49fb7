"""The GitHub Action: its steps, run as the runner runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support import reports
from tests.support.real import fetched

ACTION = yaml.safe_load((reports.REPOSITORY / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


class Runner:
    def __init__(self, folder):
        self.workspace = shutil.copytree(reports.SAMPLES, folder / "workspace")
        self._temporary = folder / "runner temp"
        self._temporary.mkdir()
        self._context = {
            "steps.python.outputs.python-path": sys.executable,
            "steps.install.outputs.bin": str(Path(sys.executable).parent),
            "steps.install.outputs.lib": str(folder / "lib"),
        }

    def use_python(self, program):
        self._context["steps.python.outputs.python-path"] = str(program)
        self._context["steps.install.outputs.bin"] = str(program.parent)

    def run(self, step, **inputs):
        context = self._context | {
            f"inputs.{name}": inputs.get(name, declared["default"]) for name, declared in ACTION["inputs"].items()
        }
        script, output, summary = (self._temporary / name for name in ("script", "output", "summary"))
        for file, text in ((script, STEPS[step]["run"]), (output, ""), (summary, "")):
            file.write_text(text)
        env = {name: context[value.strip("${ }")] for name, value in STEPS[step]["env"].items()} | {
            "GITHUB_ACTION_PATH": str(reports.REPOSITORY),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(self._temporary),
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
        result = subprocess.run(command, cwd=self.workspace, env=os.environ | env, capture_output=True, text=True)
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        self._context |= {f"steps.{step}.outputs.{name}": value for name, value in outputs.items()}
        return SimpleNamespace(
            status=result.returncode, log=result.stdout + result.stderr, outputs=outputs, summary=summary.read_text()
        )


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def commands(log):
    """The lines that the runner acts on."""
    heeded = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
    return [line for line in heeded.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def results(sarif):
    return json.loads(Path(sarif).read_bytes())["runs"][0]["results"]


def test_a_conflict_fails_the_step_and_reaches_every_report(runner):
    step = runner.run("audit", targets="two-openmp/libapp.so")
    assert step.status == 1
    assert step.outputs.keys() == ACTION["outputs"].keys()
    assert step.outputs["status"] == "1"
    (annotation,) = commands(step.log)
    assert annotation.startswith("::error file=two-openmp/libapp.so,line=1,title=openmp-multiple::")
    assert "Who does the maths" in step.log
    assert "**Failed: 1 error.**" in step.summary
    assert sorted(os.listdir(step.outputs["reports"])) == ["report.html", "report.json", "report.md", "report.sarif"]
    assert [each["ruleId"] for each in results(step.outputs["sarif"])] == ["openmp-multiple"]


def test_targets_are_lines_with_globs_and_spaces(runner):
    shutil.copytree(runner.workspace / "healthy", runner.workspace / "-my build")
    step = runner.run("audit", targets="heal*/libapp.so\r\n\n-my build/libapp.so\n")
    assert step.status == 0
    assert "Passed: no findings in 2 processes." in step.summary


def test_args_are_words_that_quotes_keep_together(runner):
    (runner.workspace / "two-openmp").rename(runner.workspace / "my build")
    step = runner.run("audit", args="--load 'my build/libapp.so'\n--fail-on never")
    assert step.status == 0
    assert "Passed with --fail-on never: 1 error." in step.summary


def test_code_scanning_is_not_given_what_a_baseline_accepts(runner):
    runner.run("audit", targets="two-openmp/libapp.so", args="--write-baseline accepted")
    step = runner.run("audit", targets="two-openmp/libapp.so", args="--baseline accepted")
    assert (step.status, results(step.outputs["sarif"])) == (0, [])
    assert commands(step.log) == ["::notice title=linkaudit::Baseline: accepted."]
    assert len(results(f"{step.outputs['reports']}/report.sarif")) == 1


@pytest.mark.parametrize(("targets", "cause"), [("dist/*.whl", "dist/*.whl"), ("", "nothing to audit")])
def test_an_audit_that_did_not_happen_fails_and_offers_no_report(runner, targets, cause):
    step = runner.run("audit", targets=targets)
    assert (step.status, step.outputs) == (2, {"status": "2"})
    assert cause in step.log


def test_an_unclosed_quote_fails(runner):
    step = runner.run("audit", targets="healthy/libapp.so", args="--expect 'blas=mkl")
    assert step.status != 0
    assert "quote" in step.log


@pytest.mark.parametrize("name", ACTION["inputs"])
def test_no_input_is_run(runner, name):
    assert not any("${{" in step.get("run", "") for step in STEPS.values())
    assert runner.run("audit", **{name: "$(touch ran) `touch ran`; touch ran"}).status == 2
    assert not (runner.workspace / "ran").exists()


def test_a_name_in_a_binary_is_no_command_to_the_runner(runner, build):
    step = runner.run("audit", targets=str(build.library("libapp.so", needs=["::warning::a ##[warning]b"])))
    (annotation,) = commands(step.log)
    assert annotation.startswith("::error file=libapp.so,")


@pytest.fixture
def moved_python(tmp_path):
    """As in a container job: its libpython is in ../lib, and its RUNPATH names the folder that it was built for."""
    program, library = tmp_path / "bin/python", tmp_path / "lib/libmovedpython.so"
    start = f'#include <unistd.h>\nint start(char **words) {{ return execv(words[0] = "{sys.executable}", words); }}'
    main = "int start(char **); int main(int count, char **words) { return start(words); }"
    link = [f"-L{library.parent}", "-lmovedpython", "-Wl,-rpath,/opt/hostedtoolcache/lib"]
    for file, source, flags in ((library, start, ["-shared", "-fPIC"]), (program, main, link)):
        file.parent.mkdir()
        subprocess.run(["gcc", "-xc", "-", "-o", file, *flags], input=source, text=True, check=True)
    assert b"libmovedpython.so: cannot open" in subprocess.run([program, "-V"], capture_output=True).stderr
    return program


@pytest.mark.parametrize("variables", [{}, {"LD_LIBRARY_PATH": "/opt/a:/opt/b"}])
def test_a_moved_python_starts_and_the_audit_sees_the_jobs_own_path(runner, moved_python, monkeypatch, variables):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    runner.use_python(moved_python)
    step = runner.run("audit", targets="healthy/libapp.so")
    assert step.status == 0, step.log
    seen = json.loads(Path(step.outputs["reports"], "report.json").read_text())["run"]["env"]
    assert seen.get("LD_LIBRARY_PATH") == variables.get("LD_LIBRARY_PATH")


@pytest.mark.real
def test_it_installs_itself_and_audits_imports(runner, moved_python):
    runner.use_python(moved_python)
    assert runner.run("install").status == 0
    step = runner.run("audit", command="imports", targets="numpy\nscipy", args=f"--python '{fetched('stack')}'")
    assert step.status == 0, step.log
    assert "OpenBLAS" in step.summary


@pytest.mark.real
def test_actionlint_accepts_its_steps_and_the_documented_workflow(tmp_path):
    """actionlint reads only the metadata of an action, so the steps are also given to it as a workflow."""
    manual = (reports.REPOSITORY / "docs/ci.md").read_text()
    (documented,) = re.findall(r"(?s)```yaml\n(on:.*?)```", manual)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: declared["value"] for name, declared in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(reports.REPOSITORY / "action.yml", tmp_path)
    (workflows / "documented.yml").write_text(documented.replace("OWNER/linkaudit@REF", "./"))
    (workflows / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    tools = fetched("actionlint") / "bin"
    command = [tools / "actionlint", "-shellcheck", tools / "shellcheck"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
