"""Run the command as a user does, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLES = REPOSITORY / "sample_binaries"
HEALTHY = SAMPLES / "healthy/libapp.so"
TWO_OPENMP = SAMPLES / "two-openmp/libapp.so"
MASKED = SAMPLES / "openblas-masks-mkl/libapp.so"
COMMAND = [sys.executable, "-m", "auditor"]


def linkaudit(*arguments, env=None, wrapper=(), **options):
    """The finished process, which never shows a traceback."""
    result = subprocess.run(
        [*wrapper, *COMMAND, *map(os.fspath, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, "COLUMNS": "80", **(env or {})},
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def json_of(*arguments, **options):
    result = linkaudit(*arguments, "--format", "json", **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments, **options):
    """What the command says when it cannot do the audit."""
    result = linkaudit(*arguments, **options)
    assert (result.returncode, result.stdout) == (2, ""), result.stdout + result.stderr
    return result.stderr
