"""The policies in the docs, applied to real binaries."""

import shutil

import pytest

from auditor import audit
from tests.support.command import HEALTHY, MASKED, REPOSITORY, SAMPLES, TWO_OPENMP, linkaudit

POLICIES = REPOSITORY / "docs/policies"
OPENBLAS = 'const char *openblas_get_config(void) { return "OpenBLAS 0.3.30 %s"; } void dgemm_(void) {}'


def offenders(policy, rule, *targets, **options):
    report = audit(*targets, rules=POLICIES / f"{policy}.yaml", select=rule, **options)
    return [finding.objects[0].rpartition("/")[2] for finding in report.findings]


@pytest.mark.parametrize("folder", [POLICIES, REPOSITORY / "rules"], ids=["documented", "built in"])
def test_their_examples_hold(folder):
    result = linkaudit("rules", "check", folder)
    assert result.returncode == 0, result.stderr
    assert "examples" in result.stdout


def test_nothing_from_usr_local(build):
    loader = "/lib64/ld-linux-x86-64.so.2"
    shutil.copy(loader, build.write(loader[1:], ""))
    flags = ["-nostdlib"]
    for folder, expected in (("/usr/local/lib", ["libdep.so"]), ("/opt/lib", [])):
        dependency = build.library(f"{folder[1:]}/libdep.so", flags=flags)
        app = build.library("libapp.so", needs=[dependency], runpath=folder, flags=flags)
        assert offenders("no-usr-local", "no-usr-local", app, sysroot=build.root) == expected


def test_only_ilp64_openblas(build):
    policy = "only-ilp64-openblas"
    assert offenders(policy, policy, build.library("libopenblas64.so", OPENBLAS % "USE64BITINT")) == []
    assert offenders(policy, policy, build.library("libopenblas.so", OPENBLAS % "")) == ["libopenblas.so"]


def test_mkl_on_libgomp_and_nothing_else():
    policy, rule = "mkl-on-libgomp", "mkl-gnu-layer-only"
    assert offenders(policy, rule, HEALTHY) == offenders(policy, rule, TWO_OPENMP) == []
    assert offenders(policy, rule, SAMPLES / "mkl-sequential/libapp.so") == ["libmkl_sequential.so.2"]
    assert offenders(policy, rule, load=[HEALTHY, TWO_OPENMP]) == ["libiomp5.so"]


def test_no_direct_link_to_a_back_end(build):
    policy, rule = "flexiblas-front-end", "no-direct-back-end"
    back_end = build.library("libopenblas.so", OPENBLAS % "")
    defines = ["flexiblas_get_version", "flexiblas_switch", "flexiblas_current_backend", "dgemm_"]
    front = build.library("libflexiblas.so.3", defines=defines, needs=[back_end], runpath="$ORIGIN")
    assert offenders(policy, rule, build.library("libgood.so", needs=[front], runpath="$ORIGIN")) == []
    assert offenders(policy, rule, build.library("libbad.so", needs=[front, back_end], runpath="$ORIGIN")) == [
        back_end.name
    ]


def test_an_in_house_blas_is_recognised_and_a_level_is_changed(build):
    acme = build.library(
        "libx.so", 'const char *acme_blas_version(void) { return "Acme BLAS 4.2"; }', defines=["cblas_dgemm"]
    )
    options = {"rules": POLICIES / "in-house-blas.yaml"}
    report = audit(acme, expect={"blas": "acme"}, **options)
    assert [(each.vendor, each.version, each.threading) for each in report.processes[0].runtimes] == [
        ("acme", "4.2", "sequential")
    ]
    assert report.passed
    masked = audit(load=[f"global:{acme}", MASKED], select="blas-masked", **options)
    assert [finding.severity for finding in masked.findings] == ["error"]
