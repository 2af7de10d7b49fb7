"""Stock environments work and pass. With a needed library removed, they do neither."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from auditor import audit
from tests.real.stock import STOCK, chosen
from tests.support import real

pytestmark = pytest.mark.real


@pytest.fixture
def scratch():
    """On the file system of the downloads, so that a copy can be made of hard links."""
    with tempfile.TemporaryDirectory(dir=real.ROOT, prefix=".copy-") as folder:
        yield Path(folder)


def run(stock, folder):
    return subprocess.run(stock.command, shell=True, cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("name", chosen())
def test_it_passes(name):
    report = audit(STOCK[name].install.folder())
    assert report.passed, [*report.errors, *(finding.message for finding in report.failing)]
    assert report.summary.warning <= 5
    assert {each.rule for each in report.findings if each.severity == "warning"} <= set(STOCK[name].warnings)


@pytest.mark.parametrize("name", chosen())
def test_it_fails_without_a_needed_library(name, scratch):
    stock, copy = STOCK[name], scratch / name
    subprocess.run(["cp", "-al", stock.install.folder(), copy], check=True)
    assert (working := run(stock, copy)).returncode == 0, working.stderr
    libraries = list(copy.glob(stock.needed))
    for library in libraries:
        library.unlink()
    assert run(stock, copy).returncode != 0
    first = audit(copy).failing[0]
    assert libraries[0].name.partition(".so")[0] in first.message
