"""The rows for many environments, many saved reports and many Python packages."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import LINKAUDIT, Row, importing_each
from tests.inputs.environments.prefixes import RecordedVenv
from tests.support.images import run
from tests.support.real import ROOT, fetched


def rows(scratch: Path) -> Iterator[Row]:
    prefix = fetched("conda-mkl")
    yield "conda prefix", [LINKAUDIT, prefix], {"`--jobs 1`": [LINKAUDIT, prefix, "--jobs", "1"]}
    with tempfile.TemporaryDirectory(dir=ROOT) as copies:  # Hard links cannot leave their file system.
        for number in range(10):
            run("cp", "-al", prefix, f"{copies}/{number}")
        peers = {"one of them": [LINKAUDIT, f"{copies}/0"], "`--jobs 1`": [LINKAUDIT, copies, "--jobs", "1"]}
        yield "10 hard-linked conda prefixes", [LINKAUDIT, copies], peers
    yield from _report_rows(scratch, prefix)
    yield from _package_rows(scratch)


def _report_rows(scratch: Path, prefix: Path) -> Iterator[Row]:
    saved = scratch / "report.json"
    subprocess.run([LINKAUDIT, prefix, "--output", f"json={saved}"], stdout=subprocess.DEVNULL, check=True)
    for count in (10, 100):
        reports = [shutil.copy(saved, scratch / f"report-{number}.json") for number in range(count)]
        peer = ["jq", "-c", "{inventory, findings}", *reports]
        yield f"`report` of {count} such prefixes", [LINKAUDIT, "report", *reports], {"`jq`, no table": peer}


def _package_rows(scratch: Path) -> Iterator[Row]:
    """Packages of one extension module each, which cannot affect each other."""
    for count in (10, 100):
        venv = RecordedVenv(scratch / f"packages-{count}")
        module = venv.extension("package0/core", suffix=".so").read_bytes()
        names = [f"package{number}" for number in range(count)]
        for name in names:
            files = venv.write(f"{name}/core.so", module), venv.module(f"{name}/__init__.py", "from . import core")
            venv.distribution(name, *files)
        (script := scratch / "train.py").write_text("".join(f"import {name}\n" for name in names))
        imports = [LINKAUDIT, "imports", "--python", venv.folder]
        each = importing_each(venv.python, names)
        yield f"`imports --all`, {count} tiny packages", [*imports, "--all"], {"importing each once": each}
        yield f"`imports SCRIPT`, {count} tiny packages", [*imports, script], {"the script": [venv.python, script]}
        yield f"`imports SCRIPT --run`, {count} tiny packages", [*imports, script, "--run"], {}
