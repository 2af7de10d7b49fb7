"""What libmkl_rt is predicted to open is what a real process maps."""

import re
from pathlib import Path

import pytest

from tests.real.callers import GEMM
from tests.real.runtimes import MKL_RELEASES, gomp, link, mkl, wheel_gomp
from tests.support.trial import Trial

pytestmark = [pytest.mark.real, pytest.mark.parametrize("release", MKL_RELEASES)]

LAYER_OR_THREAD_RUNTIME = re.compile(r"libmkl_(rt|core|sequential|\w+_thread|\w+lp64)\.|lib[gi]?omp|libtbb\.")


def assert_predicted(trial):
    """CPU kernels are left out: which one is opened depends on the machine that runs the process."""
    (process,) = trial.audit().processes
    predicted = {Path(loaded.path) for loaded in process.objects}
    run = trial.run()
    assert run.status == 0
    assert {path for path in predicted if LAYER_OR_THREAD_RUNTIME.match(path.name)} == {
        path for path in run.mapped if LAYER_OR_THREAD_RUNTIME.match(path.name)
    }
    (runtime,) = (runtime for runtime in process.runtimes if runtime.kind == "blas")
    return runtime


def app(build, release):
    return link(build, "libapp.so", GEMM, mkl("rt", release))


@pytest.mark.parametrize(
    ("value", "threading"),
    [
        ("", "openmp"),
        ("INTEL", "openmp"),
        ("GNU", "openmp"),
        ("gnu", "openmp"),
        ("SEQUENTIAL", "sequential"),
        ("sequential", "sequential"),
        ("TBB", "tbb"),
        ("nonsense", "openmp"),
    ],
)
def test_threading_variable(build, release, value, threading):
    trial = Trial(build, app(build, release), MKL_THREADING_LAYER=value, LD_LIBRARY_PATH=mkl("rt", release).parent)
    assert assert_predicted(trial).threading == threading


@pytest.mark.parametrize("value", ["", "LP64", "ILP64", "ilp64", "GNU", "GNU,LP64", "GNU,ILP64", "nonsense"])
def test_interface_variable(build, release, value):
    runtime = assert_predicted(Trial(build, app(build, release), MKL_INTERFACE_LAYER=value))
    assert runtime.integers == ("ilp64" if "ILP64" in value.upper() else "lp64")


@pytest.mark.parametrize("earlier", [gomp, wheel_gomp])
@pytest.mark.parametrize("env", [{}, {"MKL_THREADING_LAYER": "INTEL"}, {"MKL_THREADING_LAYER": "SEQUENTIAL"}])
def test_a_libgomp_that_is_already_loaded(build, release, earlier, env):
    assert_predicted(Trial(build, earlier(), app(build, release), **env))


def test_a_layer_does_not_inherit_the_rpath_of_the_library_that_uses_mkl(build, release):
    trial = Trial(build, app(build, release), MKL_THREADING_LAYER="TBB")
    loads = trial.run().status == 0  # It does on a machine that has a libtbb of its own.
    assert trial.audit().passed == loads
    assert mkl("rt", release).parent not in [
        Path(each.path).parent for each in trial.audit().processes[0].objects if "libtbb" in each.name
    ]
