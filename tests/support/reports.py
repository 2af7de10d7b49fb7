"""Reports for the tests of the formats."""

import json
import shutil
from pathlib import Path

from msgspec.structs import replace

from auditor import audit
from auditor.model import Owner, Summary, Unaudited

REPOSITORY = Path(__file__).parents[2]
SAMPLES = REPOSITORY / "sample_binaries"

MARKUP = "<img src=x onerror=alert(1)><!--[a](b)*c*_d_`e`|f&amp;{0}%0A@team#1:x:"
AWKWARD = f"{MARKUP}\x1b[31m\r\n::error::x\n$ echo\u202e"
SPELT_OUT = MARKUP + r"\x1b[31m\r\n::error::x\n$ echo\u202e"
"""A name that is an instruction in every format, and how each must show it."""


def sample(*names, **options):
    return audit([SAMPLES / name / "libapp.so" for name in names], settings="", **options)


def with_findings(report, findings):
    return replace(report, findings=tuple(findings), summary=Summary.of(tuple(findings)))


def of_everything():
    """An error with an owner, a suppressed error, a warning with a command, a note, and files not audited."""
    report = sample("mkl-sequential", "two-openmp", workers=4, cores=4)
    by_rule = {finding.rule: finding for finding in report.findings}
    error = by_rule["openmp-multiple"]
    findings = [
        replace(by_rule["mkl-sequential"], suppressed=True, suppressed_because="one trainer per core"),
        replace(error, owners=(Owner(path=error.objects[0], manager="pip", package="solver", version="1.2"),)),
        by_rule["oversubscription"],
        replace(error, rule="house-style", severity="note", message="Worth knowing.", fingerprint="0" * 32),
    ]
    return replace(
        with_findings(report, findings),
        errors=(Unaudited(target="libcut.so", message="truncated"),),
        skipped=(Unaudited(target="libarm.so", message="built for aarch64"),),
    )


def of_awkward_names(build):
    """Real binaries with the awkward name as a need, a file, a SONAME and a symbol."""
    placeholder = "s" * len(AWKWARD.encode())
    inner = build.library(f"found{AWKWARD}.so", calls=[placeholder])
    inner.write_bytes(inner.read_bytes().replace(placeholder.encode(), AWKWARD.encode()))
    lacking = build.library("liblacking.so", needs=[f"lost{AWKWARD}.so"])
    outer = build.library(f"outer{AWKWARD}.so", needs=[inner], runpath="$ORIGIN")
    return audit(lacking, outer, settings="")


def prefix(folder, sample_name, package="solver"):
    """A conda prefix in which one package owns a sample's files."""
    shutil.copytree(SAMPLES / sample_name, folder / "lib", symlinks=True)
    files = [f"lib/{each.name}" for each in (folder / "lib").iterdir()]
    (folder / "conda-meta").mkdir()
    (folder / "conda-meta/history").touch()
    record = {"name": package, "version": "1.0", "files": files}
    (folder / f"conda-meta/{package}-1.0-0.json").write_text(json.dumps(record))
    return folder


def of_namesakes(folder):
    """Two packages, each with its own libapp.so and libgomp.so.1."""
    return audit([prefix(folder / name, "two-openmp", name) / "lib/libapp.so" for name in ("alpha", "beta")])
