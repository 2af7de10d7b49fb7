"""Each rule about MKL's layers: the fault in a real run, the finding, and a healthy twin."""

import subprocess

import pytest

from auditor import audit
from tests.real.callers import GEMM, MKL_GEMM, TEAM, calling, named
from tests.real.runtimes import FOUR_THREADS, MKL_RELEASES, copies, gomp, iomp, layers, link, mkl, mklml, openblas
from tests.support.trial import Trial, verdicts

pytestmark = pytest.mark.real

PARALLEL = {"threading": "parallel"}


class TestSequential:
    def test_linked_ahead_of_a_threaded_layer(self, build):
        app = link(build, "libapp.so", MKL_GEMM, *layers("sequential", "gnu_thread"), gomp())
        trial = Trial(build, app, **FOUR_THREADS)
        assert trial.run().values("mkl") == [1]
        assert trial.verdicts() == ["mkl-sequential"]

    def test_linked_behind_it(self, build):
        app = link(build, "libapp.so", MKL_GEMM, *layers("gnu_thread", "sequential"), gomp())
        trial = Trial(build, app, **FOUR_THREADS)
        assert trial.run().values("mkl") == [4]
        assert trial.verdicts(expect=PARALLEL) == []

    @pytest.mark.parametrize("threaded", [lambda: [*layers("gnu_thread"), gomp()], lambda: [mkl("rt")]])
    def test_an_earlier_local_user_has_bound_the_shared_layers(self, build, threaded):
        first = link(build, "libfirst.so", MKL_GEMM, *layers("sequential"))
        trial = Trial(build, first, link(build, "libapp.so", MKL_GEMM, *threaded()), **FOUR_THREADS)
        assert trial.run().values("mkl") == [1, 1]
        assert trial.verdicts() == ["mkl-sequential"]

    @pytest.mark.parametrize("release", MKL_RELEASES)
    @pytest.mark.parametrize(("layer", "threads", "findings"), [("SEQUENTIAL", 1, ["mkl-sequential"]), ("GNU", 4, [])])
    def test_against_a_declared_intent(self, build, release, layer, threads, findings):
        app = link(build, "libapp.so", MKL_GEMM, mkl("rt", release))
        trial = Trial(build, app, MKL_THREADING_LAYER=layer, **FOUR_THREADS)
        assert trial.run().values("mkl") == [threads]
        assert trial.verdicts(expect=PARALLEL) == findings


class TestSequentialSuspect:
    def test_the_caller_uses_openmp(self, build):
        source = named("team", TEAM) + calling("team", MKL_GEMM)
        trial = Trial(build, link(build, "libapp.so", source, *layers("sequential"), gomp()))
        run = trial.run()
        assert (run.values("ids"), run.values("mkl")) == ([4], [1])
        assert trial.verdicts() == ["mkl-sequential-suspect"]
        assert trial.verdicts(expect={"threading": "sequential"}) == []

    @pytest.mark.parametrize(
        ("env", "findings"),
        [
            ({"MKL_NUM_THREADS": 4}, ["mkl-sequential-suspect"]),
            ({"OMP_NUM_THREADS": 4}, ["mkl-sequential-suspect"]),
            ({"OMP_NUM_THREADS": 4, "MKL_NUM_THREADS": 1}, []),
            ({"OMP_NUM_THREADS": 1}, []),
            ({}, []),
        ],
    )
    def test_a_variable_asks_for_threads(self, build, env, findings):
        trial = Trial(build, link(build, "libapp.so", MKL_GEMM, *layers("sequential")), **env)
        assert trial.run().values("mkl") == [1]
        assert trial.verdicts() == findings


class TestIncomplete:
    @pytest.mark.parametrize(
        "parts",
        [
            pytest.param(lambda: layers(), id="no threading layer"),
            pytest.param(lambda: [mkl("intel_lp64"), mkl("sequential")], id="no core"),
            pytest.param(lambda: [*layers("intel_thread"), gomp()], id="Intel layer on libgomp"),
            pytest.param(lambda: layers("gnu_thread"), id="no OpenMP"),
        ],
    )
    def test_the_link_line_lacks_a_part(self, build, parts):
        trial = Trial(build, link(build, "libapp.so", GEMM, *parts()))
        assert "undefined symbol" in trial.run().output
        assert trial.verdicts() == ["mkl-incomplete"]

    def test_the_gnu_layer_runs_on_intel_openmp(self, build):
        trial = Trial(build, link(build, "libapp.so", GEMM, *layers("gnu_thread"), iomp()), **FOUR_THREADS)
        assert trial.run().values("wrong") == [0]
        assert trial.verdicts() == []

    @pytest.mark.parametrize("absent", ["libiomp5", "libmkl_intel_thread", "libmkl_core", "nothing"])
    def test_a_file_that_the_dispatcher_opens_was_not_shipped(self, build, absent):
        for path in [iomp(), *iomp().parent.glob("libmkl_*")]:
            if not path.name.startswith((absent, "libmkl_rt")):
                build.symlink(f"shipped/{path.name}", path)
        (dispatcher,) = copies(build.root / "shipped", mkl("rt"))
        trial = Trial(build, link(build, "libapp.so", GEMM, dispatcher))
        assert (trial.run().status == 0) == (absent == "nothing")
        assert trial.verdicts() == ([] if absent == "nothing" else ["mkl-incomplete"])


class TestLocalScope:
    def test_old_kernels_cannot_see_local_layers(self, build):
        trial = Trial(build, link(build, "libapp.so", GEMM, *layers("sequential", release="mkl2021")))
        run = trial.run()
        assert run.status != 0
        assert "undefined symbol: mkl_" in run.output
        assert trial.verdicts() == ["mkl-local-scope"]

    @pytest.mark.parametrize(("mode", "release"), [("global:", "mkl2021"), ("", "mkl")])
    def test_global_layers_or_new_kernels_work(self, build, mode, release):
        trial = Trial(build, f"{mode}{link(build, 'libapp.so', GEMM, *layers('sequential', release=release))}")
        assert trial.run().values("wrong") == [0]
        assert trial.verdicts() == []

    def test_a_program_has_them_in_the_global_scope(self, build):
        needs = layers("sequential", release="mkl2021")
        program = build.program("app", GEMM + "int main(void) { run(); }", needs=needs, rpath=needs[0].parent)
        assert subprocess.run([program], capture_output=True).stdout == b"wrong=0\n"
        assert verdicts(audit(program)) == []


class TestSubset:
    def test_what_mklml_lacks_goes_elsewhere(self, build):
        app = link(build, "libapp.so", "", mklml(), openblas(), calls=["dgemm_", "dgeev_"])
        trial = Trial(build, app)
        assert (trial.provider(app, "dgemm_"), trial.provider(app, "dgeev_")) == (mklml(), openblas())
        assert trial.verdicts() == ["mkl-subset"]

    def test_calls_within_the_subset(self, build):
        app = link(build, "libapp.so", GEMM, mklml(), calls=["dgesv_"])
        trial = Trial(build, app)
        assert trial.provider(app, "dgesv_") == mklml()
        assert trial.verdicts() == []


def test_a_layer_that_rt_opens_without_its_openmp_runtime(build):
    app = link(build, "libapp.so", GEMM, mkl("rt", "mkl2021"))
    broken = Trial(build, app, MKL_THREADING_LAYER="PGI")
    assert "undefined symbol" in broken.run().output
    assert broken.verdicts() == ["mkl-incomplete"]
    assert Trial(build, app, MKL_THREADING_LAYER="GNU").verdicts() == []
