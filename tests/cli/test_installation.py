"""The command works outside the checkout, with its rules, templates and schemas."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.command import REPOSITORY, SAMPLES

pytestmark = pytest.mark.real


def from_wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, REPOSITORY], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def from_git(_):
    return f"git+file://{REPOSITORY}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_audits_a_sample(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", source(tmp_path)], check=True)
    shutil.copytree(SAMPLES / "two-openmp", tmp_path / "sample")

    def linkaudit(*arguments):
        return subprocess.run(
            [tmp_path / "venv/bin/linkaudit", *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    for format_ in ("text", "html"):
        result = linkaudit("sample/libapp.so", "--format", format_)
        assert result.returncode == 1, result.stderr
        assert "openmp-multiple" in result.stdout
    assert "$defs" in json.loads(linkaudit("rules", "schema").stdout)
    assert linkaudit("imports", "yaml", "--python", "venv").returncode == 0
