"""The samples give the findings that their README states, and the real loader bears them out."""

import shutil
import subprocess
from pathlib import Path

import pytest

from auditor import audit
from tests.support.trial import Trial, verdicts

SAMPLES = Path(__file__).resolve().parents[1] / "sample_binaries"

FINDINGS = {
    "healthy": [],
    "two-openmp": ["openmp-multiple"],
    "openblas-masks-mkl": ["openblas-masks-mkl"],
    "mkl-sequential": ["mkl-sequential"],
    "global-clash": ["global-export-risk"],
}
ADD_FILE = "_ZN6google8protobuf14DescriptorPool24InternalAddGeneratedFileEPKvi"


@pytest.fixture(scope="module", params=["prebuilt", "rebuilt"])
def samples(request, tmp_path_factory):
    if request.param == "prebuilt":
        return SAMPLES
    copy = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("rebuilt") / "samples")
    subprocess.run(["make", "--silent", "-j1", "-C", copy, "clean", "all"], check=True)
    return copy


@pytest.mark.parametrize("name", FINDINGS)
def test_each_sample_gives_its_finding(samples, name):
    assert verdicts(audit(samples / name / "libapp.so")) == FINDINGS[name]


@pytest.mark.parametrize("name", FINDINGS)
def test_a_sample_needs_nothing_outside_its_folder(samples, name):
    (process,) = audit(samples / name / "libapp.so").processes
    assert not process.missing
    assert {Path(loaded.path).parent for loaded in process.objects if not loaded.system} == {samples / name}
    assert all(Path(need).parent == samples / name for need in process.objects[0].needs)


@pytest.mark.parametrize(
    ("name", "consumer", "symbol", "provider"),
    [
        ("healthy", "libapp.so", "cblas_dgemm", "libmkl_intel_lp64.so.2"),
        ("healthy", "libmkl_intel_lp64.so.2", "mkl_blas_dgemm", "libmkl_gnu_thread.so.2"),
        ("two-openmp", "libapp.so", "omp_get_thread_num", "libgomp.so.1"),
        ("two-openmp", "libsolver.so", "omp_get_thread_num", "libiomp5.so"),
        ("openblas-masks-mkl", "libapp.so", "cblas_dgemm", "libopenblas.so.0"),
        ("mkl-sequential", "libmkl_intel_lp64.so.2", "mkl_blas_dgemm", "libmkl_sequential.so.2"),
    ],
)
def test_the_real_loader_binds_as_stated(build, samples, name, consumer, symbol, provider):
    assert Trial(build, samples / name / "libapp.so").provider(consumer, symbol) == samples / name / provider


@pytest.mark.parametrize(
    ("mode", "provider", "findings"),
    [("global:", "libapp.so", ["symbol-clash"]), ("", "libprotobuf.so.32", [])],
)
def test_the_exported_family_clashes_only_when_global(build, samples, mode, provider, findings):
    folder = samples / "global-clash"
    trial = Trial(build, f"{mode}{folder}/libapp.so", folder / "libplugin.so")
    assert trial.provider("libplugin.so", ADD_FILE) == folder / provider
    assert trial.verdicts() == findings
