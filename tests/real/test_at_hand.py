"""Running jobs, their cores and packages, on real software."""

import signal

import pytest

from auditor import audit
from tests.support.processes import Job, disagreements
from tests.support.real import fetched

pytestmark = pytest.mark.real


def test_a_job_and_its_core_have_the_files_and_bindings_of_the_real_loader(tmp_path):
    job = Job([fetched("stack") / "bin/python", "-c", "import torch, sklearn.svm; input('ready\\n')"], tmp_path)
    mapped, running = job.libraries(), audit(pid=job.pid, bindings=True)
    dumped = audit(core := job.dumped_by_kernel(signal.SIGQUIT), bindings=True)
    core.unlink()
    for report in (running, dumped):
        wrong, confirmed = disagreements(job, report.processes[0])
        assert (report.passed, {each.path for each in report.processes[0].objects}) == (True, mapped)
        assert (wrong, confirmed > 100_000) == ({}, True)


def test_the_layers_that_a_running_mkl_has_opened_are_one_healthy_runtime(tmp_path):
    code = "import numpy; a = numpy.ones((300, 300)); numpy.sin(a @ a); input('ready\\n')"
    job = Job([fetched("conda-mkl") / "bin/python", "-c", code], tmp_path)
    report = audit(pid=job.pid)
    runtimes = [(each.vendor, each.threading) for each in report.processes[0].runtimes if each.kind == "blas"]
    assert (report.findings, report.errors, runtimes) == ((), (), [("mkl", "openmp")])


def test_torchaudio_alone_passes_and_fails_in_an_environment_whose_torch_has_no_cuda():
    (package,) = fetched("torch-wheels").glob("torchaudio-*")
    alone, installed = audit(package), audit(package, into=fetched("stack"))
    assert (alone.passed, alone.summary.warning) == (True, 0)
    assert "to what it requires: torch" in alone.findings[0].message
    assert any("libtorch_cuda.so is not found" in each.message for each in installed.failing)


def test_conda_forge_packages_pass_alone_and_in_an_environment_that_has_what_they_require():
    packages = sorted(fetched("conda-packages").iterdir())
    assert [package.suffix for package in packages] == [".bz2", ".conda"]
    for package in packages:
        assert [each.rule for each in audit(package).findings] == ["left-to-requirement"]
        installed = audit(package, into=fetched("conda-mkl"))
        assert (installed.passed, "mkl" in {each.vendor for each in installed.processes[0].runtimes}) == (True, True)
