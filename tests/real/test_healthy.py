"""Set-ups that work get no error and no warning."""

import pytest

from auditor import audit
from tests.real.callers import GEMM, MKL_GEMM, TEAM, TEAM_AND_GEMM, calling, named
from tests.real.runtimes import (
    FOUR_THREADS,
    MKL_RELEASES,
    debian,
    find,
    gomp,
    iomp,
    layers,
    link,
    mkl,
    omp,
    openblas,
    packaged,
    torch,
)
from tests.support.real import fetched
from tests.support.trial import Trial, verdicts

pytestmark = pytest.mark.real


def test_gcc_with_the_gnu_layer_and_onednn(build):
    onednn = find("mxnet-mkl", "mxnet/libmkldnn.so.1")
    app = link(build, "libapp.so", TEAM_AND_GEMM, *layers("gnu_thread"), onednn, gomp())
    trial = Trial(build, app, **FOUR_THREADS)
    run = trial.run()
    assert (run.values("wrong"), run.threads) == ([0], 4)
    assert trial.verdicts(expect={"threading": "parallel", "blas": "mkl", "openmp": "gnu"}) == []


def test_conda_gives_one_openmp_runtime_three_names(build):
    lib = fetched("conda-mkl") / "lib"
    source = named("team", TEAM) + calling("team", MKL_GEMM)
    app = build.library(
        "libapp.so", source, needs=["libgomp.so.1", "libiomp5.so", "libcblas.so.3"], rpath=lib, flags=["-Wp,-fopenmp"]
    )
    trial = Trial(build, app, **FOUR_THREADS)
    run = trial.run()
    assert (run.values("wrong"), run.values("mkl"), run.threads) == ([0], [4], 4)
    assert trial.verdicts() == []


@pytest.mark.parametrize("runtime", [iomp, omp])
def test_a_runtime_preloaded_on_purpose_gets_a_note(build, runtime):
    trial = Trial(build, link(build, "libapp.so", TEAM, gomp()), LD_PRELOAD=runtime())
    run = trial.run()
    assert (run.values("ids"), run.threads) == ([4], 4)
    assert [finding.severity for finding in trial.audit().findings] == ["note"]


def test_the_modules_of_numpy_scipy_and_scikit_learn(build):
    modules = ["numpy/_core/_multiarray_umath.*.so", "scipy/linalg/_fblas.*.so", "sklearn/utils/_openmp_helpers.*.so"]
    report = audit(load=[str(packaged("stack", module)) for module in modules], host=fetched("stack") / "bin/python")
    assert sorted(runtime.vendor for runtime in report.processes[0].runtimes) == ["gnu", "openblas", "openblas"]
    assert verdicts(report) == []


@pytest.mark.parametrize("threading", ["pthread", "openmp", "serial"])
def test_debian_front_ends_are_part_of_their_openblas(build, threading):
    front_ends = [openblas(threading, name) for name in ("libblas.so.3", "liblapack.so.3")]
    trial = Trial(build, link(build, "libapp.so", GEMM, *front_ends, calls=["dgesv_"]))
    assert trial.run().values("wrong") == [0]
    report = trial.audit()
    assert [runtime.vendor for runtime in report.processes[0].runtimes if runtime.kind == "blas"] == ["openblas"]
    assert verdicts(report) == []


@pytest.mark.parametrize("package", ["libblas3", "libblis4-openmp", "libopenblas0-pthread"])
def test_reference_lapack_over_any_blas(build, package):
    needs = [debian("liblapack3", "liblapack.so.3"), debian(package, "libblas.so.3")]
    trial = Trial(build, link(build, "libapp.so", GEMM, *needs, calls=["dgesv_"]))
    assert trial.run().values("wrong") == [0]
    assert trial.verdicts() == []


def test_a_hidden_static_blas_is_listed_and_immune(build):
    archive = debian("libopenblas-pthread-dev", "libopenblas.a")
    app = build.library("libapp.so", GEMM, flags=[archive, "-lm", "-s", "-Wl,--exclude-libs,ALL"])
    trial = Trial(build, f"global:{debian('libgslcblas0', 'libgslcblas.so.0')}", app)
    assert trial.run().values("wrong") == [0]
    assert trial.verdicts() == []
    report = audit(app)
    assert [(runtime.vendor, runtime.linkage) for runtime in report.processes[0].runtimes] == [("openblas", "static")]
    assert verdicts(report) == []


def test_the_same_blas_exported_is_a_risk(build):
    app = build.library("libapp.so", GEMM, flags=[debian("libopenblas-pthread-dev", "libopenblas.a"), "-lm", "-s"])
    neighbour = link(build, "libneighbour.so", GEMM, *layers("sequential"))
    trial = Trial(build, f"global:{app}", neighbour)
    assert trial.provider(neighbour, "cblas_dgemm") == app
    assert trial.verdicts() == ["openblas-masks-mkl"]
    assert verdicts(audit(app)) == ["global-export-risk"]


@pytest.mark.parametrize("release", MKL_RELEASES)
@pytest.mark.parametrize("part", ["rt", "intel_lp64", "intel_thread", "core", "def", "blacs_openmpi_lp64"])
def test_a_part_of_mkl_is_not_blamed_for_being_alone(release, part):
    path = mkl(part, release)
    assert verdicts(audit(path, env={"LD_LIBRARY_PATH": str(path.parent)})) == []


def test_torch_opens_its_dependencies_globally():
    loads = [f"global:{torch('libtorch_global_deps.so')}", str(torch("libtorch_python.so"))]
    assert verdicts(audit(load=loads, host=fetched("stack") / "bin/python")) == []


@pytest.mark.parametrize("recipe", ["mxnet", "mxnet-mkl"])
def test_mxnet_passes(build, recipe):
    trial = Trial(build, find(recipe, "mxnet/libmxnet.so"))
    assert trial.run().status == 0
    assert trial.audit().passed
