"""Run a case for real, and judge what the linkaudit command says of it."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.conftest import RUNTIME_VARIABLES
from tests.field.installs import digest
from tests.support.real import ROOT

LINKAUDIT = shlex.split(os.environ.get("LINKAUDIT", "")) or [str(Path(sys.executable).with_name("linkaudit"))]
SCENARIOS = ROOT / "field/scenarios"
LIMITED = ("sh", "-c", 'ulimit -c 0; exec timeout --kill-after=10 300 "$@"', "sh")


class Verdict(NamedTuple):
    right: bool
    said: str


def run(*words):
    """Run with a time limit and no core file, in an empty folder, and without the developer's own variables."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(RUNTIME_VARIABLES)}
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            [*LIMITED, *words], env=env, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )


def surprise(case, side):
    """How the real run differs from what the case says of it, or None if it does not."""
    command = case.command(getattr(case, side))
    result = run(*shlex.split(case.under), "env", *command.env, *command.words)
    ending = signal.Signals(-result.returncode).name if result.returncode < 0 else f"exit status {result.returncode}"
    output = f"{result.stdout}{result.stderr}\n{ending}"
    as_described = result.returncode and re.search(case.failure, output) if side == "broken" else not result.returncode
    return None if as_described else f"The {side} command of {case.id} gave:\n{output[-2000:]}"


def audit(case, side, quick):
    command = case.command(case.files.get(side) or getattr(case, side))
    options = ["--format=json", *(f"--env={variable}" for variable in command.env)]
    if side in case.files:
        return run(*LINKAUDIT, *options, *command.words)
    scenario = SCENARIOS / f"{case.id}.{side}.{digest(command)}.yaml"
    if quick and scenario.exists():
        return run(*LINKAUDIT, "--format=json", "--scenario", scenario)
    SCENARIOS.mkdir(parents=True, exist_ok=True)
    scenario.unlink(missing_ok=True)
    return run(*shlex.split(case.under), *LINKAUDIT, "record", "--save", scenario, *options, "--", *command.words)


def _unnamed(case, finding):
    """The parts of the cause that a finding leaves out."""
    text = "\n".join([finding["message"], *finding["objects"], *finding["symbols"]])
    return [part for part in case.cause if not re.search(part, text)]


def verdict(case, side, quick=False):
    """Whether the audit is right. A quick one replays the scenario that an earlier one saved, if there is one."""
    return _judged(case, side, audit(case, side, quick))


def import_verdict(case, side, really):
    """The same for `imports` of a script that holds the code after ``python -c``."""
    env, (python, _, code) = case.command(getattr(case, side))
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "case.py")).write_text(code)
        options = ["--format=json", f"--python={python}", *(f"--env={each}" for each in env), *["--run"] * really]
        return _judged(case, side, run(*LINKAUDIT, "imports", script, *options))


def _judged(case, side, result):
    # A command that fails, where the right finding is only a warning, leaves the audit incomplete.
    statuses = (0, 1, 2) if side == "broken" and case.level == "warning" else (0, 1)
    if result.returncode not in statuses or not result.stdout:
        last_line = result.stderr.strip().rpartition("\n")[2]
        return Verdict(False, f"no complete audit, exit status {result.returncode}: {last_line[:200]}")
    findings = [finding for finding in json.loads(result.stdout)["findings"] if finding["severity"] != "note"]
    if not findings:
        return Verdict(side == "healthy" and not result.returncode, "passes")
    first = findings[0]
    said = f"{first['severity']} {first['rule']}" + (f" and {len(findings) - 1} more" if findings[1:] else "")
    if side == "healthy":
        return Verdict(not result.returncode, said)
    if unnamed := _unnamed(case, first):
        return Verdict(False, f"{said}; the first does not name {', '.join(unnamed)}")
    return Verdict(bool(result.returncode) or case.level == "warning", said)
