"""A finding speaks of the process at hand, and what it says to do works."""

import shlex

import pytest

from tests.real.callers import COMPLEX_DOT, DYNAMIC_LOOP, GEMM, KMPC_TEAM, MKL_GEMM, TEAM
from tests.real.runtimes import (
    FOUR_THREADS,
    copies,
    debian,
    find,
    gomp,
    iomp,
    iomp2019,
    layers,
    link,
    mkl,
    omp,
    openblas,
    wheel_gomp,
)
from tests.support.trial import Trial

pytestmark = pytest.mark.real


def only_finding(trial, **options):
    (finding,) = trial.audit(**options).findings
    return finding


def exports(finding):
    """The variables that the commands of a fix set."""
    commands = (shlex.split(line)[2:] for line in finding.fix.splitlines() if line.startswith("$ export "))
    return dict(word.split("=", 1) for words in commands for word in words)


def test_the_preload_for_a_split_is_a_runtime_that_has_every_entry_point(build):
    loads = f"global:{iomp2019()}", link(build, "libapp.so", DYNAMIC_LOOP, gomp())
    assert Trial(build, *loads).run().values("iterations") == [400]
    advice = exports(only_finding(Trial(build, *loads)))
    assert advice == {"LD_PRELOAD": str(gomp())}
    assert Trial(build, *loads, **advice).run().values("iterations") == [100]
    assert Trial(build, *loads, **advice).verdicts() == []


@pytest.mark.parametrize("variable", ["MKL_THREADING_LAYER", "LD_PRELOAD"])
def test_each_command_for_a_split_mkl(build, variable):
    loads = f"global:{wheel_gomp()}", link(build, "libapp.so", GEMM, mkl("rt"))
    advice = exports(only_finding(Trial(build, *loads)))
    twin = Trial(build, *loads, **FOUR_THREADS, **{variable: advice[variable]})
    assert twin.run().values("wrong") == [0]
    assert twin.verdicts() == []


def test_no_preload_is_offered_against_hidden_copies(build):
    flags = [find("mkl", "lib/libiomp5.a"), "-Wl,--exclude-libs,ALL"]
    loads = [link(build, name, KMPC_TEAM, flags=flags) for name in ("liba.so", "libb.so")]
    assert "Error #15" in Trial(build, *loads, LD_PRELOAD=loads[0]).run().output
    finding = only_finding(Trial(build, *loads))
    assert (finding.rule, exports(finding)) == ("openmp-abort", {})


def test_a_preload_takes_over_from_two_other_runtimes(build):
    loads = link(build, "liba.so", TEAM, gomp()), link(build, "libb.so", KMPC_TEAM, iomp())
    trial = Trial(build, *loads, LD_PRELOAD=omp())
    assert trial.run().threads == 4
    assert only_finding(trial).rule == "openmp-taken-over"


def test_runtimes_with_one_name_are_told_apart(build):
    paths = [*copies(build.root / "a", gomp()), *copies(build.root / "b", gomp())]
    message = only_finding(Trial(build, *paths)).message
    assert all(str(path) in message for path in paths)


def test_a_fortran_truth_value_allows_duplicates(build):
    loads = link(build, "liba.so", KMPC_TEAM, iomp()), link(build, "libb.so", KMPC_TEAM, omp())
    trial = Trial(build, *loads, KMP_DUPLICATE_LIB_OK=".TRUE.")
    assert trial.run().status == 0
    assert trial.verdicts() == ["openmp-coexist"]


def test_masking_is_blamed_on_what_puts_the_provider_ahead(build):
    app = link(build, "libapp.so", GEMM, mkl("rt"))
    assert "LD_PRELOAD" in only_finding(Trial(build, app, LD_PRELOAD=openblas())).fix
    assert "RTLD_LOCAL" in only_finding(Trial(build, f"global:{openblas()}", app)).fix
    other = link(build, "libother.so", GEMM, openblas())
    assert "RTLD_DEEPBIND" in only_finding(Trial(build, app, other)).fix
    twin = Trial(build, app, f"deepbind:{other}")
    assert twin.provider(other, "cblas_dgemm") == openblas()
    assert twin.verdicts() == []


def test_reference_lapack_ahead_of_mkl(build):
    lapack = debian("liblapack3", "liblapack.so.3")
    needs = lapack, *layers("sequential", interface="gf_lp64"), debian("libblas3", "libblas.so.3")
    app = link(build, "libapp.so", "void solve(void) { dgesv_(); }", *needs)
    trial = Trial(build, app)
    assert trial.provider(app, "dgesv_") == lapack
    assert any(finding.rule == "blas-masked" and "dgesv_" in finding.symbols for finding in trial.audit().findings)


def test_several_callers_take_the_plural(build):
    callers = [link(build, name, COMPLEX_DOT, openblas()) for name in ("liba.so", "libb.so")]
    first = link(build, "libfirst.so", GEMM, mkl("rt"))
    assert only_finding(Trial(build, first, callers[0])).message.startswith("liba.so expects ")
    assert only_finding(Trial(build, first, *callers)).message.startswith("liba.so and libb.so expect ")


@pytest.mark.parametrize(("index", "layer"), list(enumerate(["interface", "threading", "core"])))
def test_an_absent_layer_is_named_once(build, index, layer):
    needs = layers("sequential")
    del needs[index]
    trial = Trial(build, link(build, "libapp.so", GEMM, *needs))
    assert "undefined symbol" in trial.run().output
    assert only_finding(trial).message == f"MKL is incomplete: it lacks its {layer} layer."


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "MKL_NUM_THREADS"])
def test_a_variable_holds_mkl_to_one_thread(build, variable):
    trial = Trial(build, link(build, "libapp.so", MKL_GEMM, mkl("rt")), **{variable: 1})
    assert trial.run().values("mkl") == [1]
    assert trial.verdicts() == []
    finding = only_finding(trial, expect={"threading": "parallel"})
    assert finding.rule == "mkl-sequential"
    assert f"{variable}=1" in finding.message


@pytest.mark.parametrize(("interface", "findings"), [("intel_lp64", ["blas-complex-abi"]), ("gf_lp64", [])])
def test_fortran_that_needs_no_libgfortran(build, interface, findings):
    source = build.write(
        "dot.f90", "subroutine dot()\ncomplex*16 x(2), y, zdotc\nx = 1\ny = zdotc(2, x, 1, x, 1)\nend\n"
    )
    solver = link(build, "libsolver.so", "", *layers("sequential", interface=interface), flags=[source])
    trial = Trial(build, link(build, "libapp.so", "void run(void) { dot_(); }", solver))
    assert (trial.run().status != 0) == bool(findings)
    assert trial.verdicts() == findings
