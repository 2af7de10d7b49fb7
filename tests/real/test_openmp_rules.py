"""Each OpenMP rule on real runtimes: the fault in a real run, the finding, and a healthy twin."""

import os
import signal
import subprocess

import pytest

from tests.real.callers import DYNAMIC_LOOP, GEMM, KMPC_TEAM, TEAM, calling, named
from tests.real.runtimes import (
    FOUR_THREADS,
    MKL_RELEASES,
    copies,
    find,
    gomp,
    iomp,
    iomp2019,
    layers,
    link,
    mkl,
    omp,
    torch,
    wheel_gomp,
)
from tests.support.trial import Trial

pytestmark = pytest.mark.real


def one_closure(build, first, second):
    solver = link(build, "libsolver.so", named("solve", TEAM), second)
    return link(build, "libapp.so", calling("solve", TEAM), first, solver)


def two_modules(build, first, second, source=TEAM):
    return link(build, "liba.so", source, first), link(build, "libb.so", source, second)


class TestMultiple:
    @pytest.mark.parametrize("other", [iomp, omp])
    def test_two_vendors_in_one_closure_start_two_pools(self, build, other):
        trial = Trial(build, one_closure(build, gomp(), other()))
        assert trial.run().threads == 7
        assert trial.verdicts() == ["openmp-multiple"]

    @pytest.mark.parametrize("runtime", [gomp, iomp, omp])
    def test_one_vendor_starts_one(self, build, runtime):
        trial = Trial(build, one_closure(build, runtime(), runtime()))
        assert trial.run().threads == 4
        assert trial.verdicts() == []

    def test_the_runtime_that_mkl_opens_counts(self, build):
        trial = Trial(build, link(build, "libapp.so", GEMM, mkl("rt", "mkl2021"), gomp()))
        assert {gomp(), iomp("mkl2021")} <= trial.run().mapped
        assert trial.verdicts() == ["openmp-multiple"]

    @pytest.mark.parametrize(("release", "env"), [("mkl2021", {"MKL_THREADING_LAYER": "GNU"}), ("mkl", {})])
    def test_mkl_on_its_gnu_layer_opens_no_other(self, build, release, env):
        trial = Trial(build, link(build, "libapp.so", GEMM, mkl("rt", release), gomp()), **env)
        run = trial.run()
        assert run.values("wrong") == [0]
        assert iomp(release) not in run.mapped
        assert trial.verdicts() == []


class TestSplit:
    def test_unversioned_thread_ids_come_from_the_wrong_runtime(self, build):
        solver = link(build, "libsolver.so", KMPC_TEAM)
        trial = Trial(build, link(build, "libapp.so", "", solver, gomp(), iomp()))
        assert trial.run().values("ids") == [1]
        assert trial.verdicts() == ["openmp-split"]

    @pytest.mark.parametrize("release", MKL_RELEASES)
    def test_mkl_intel_layer_behind_libgomp_multiplies_wrongly(self, build, release):
        app = link(build, "libapp.so", GEMM, *layers("intel_thread", release=release), gomp(), iomp(release))
        trial = Trial(build, f"global:{app}", **FOUR_THREADS)
        assert trial.run().values("wrong")[0] > 0
        assert trial.verdicts() == ["openmp-split"]

    @pytest.mark.parametrize("release", MKL_RELEASES)
    def test_mkl_intel_layer_on_its_own_runtime_is_right(self, build, release):
        app = link(build, "libapp.so", GEMM, *layers("intel_thread", release=release), iomp(release))
        trial = Trial(build, f"global:{app}", **FOUR_THREADS)
        assert trial.run().values("wrong") == [0]
        assert trial.verdicts() == []

    @pytest.mark.parametrize("release", MKL_RELEASES)
    @pytest.mark.parametrize("layer", ["INTEL", "GNU"])
    def test_a_renamed_global_libgomp_escapes_mkl_probe(self, build, release, layer):
        app = link(build, "libapp.so", GEMM, mkl("rt", release))
        trial = Trial(build, f"global:{wheel_gomp()}", app, MKL_THREADING_LAYER=layer, **FOUR_THREADS)
        assert (trial.run().values("wrong")[0] > 0) == (layer == "INTEL")
        assert trial.verdicts() == (["openmp-split"] if layer == "INTEL" else [])

    @pytest.mark.parametrize(("release", "findings"), [("mkl2021", ["openmp-split"]), ("mkl", [])])
    def test_after_torch_only_the_old_mkl_is_wrong(self, build, release, findings):
        app = link(build, "libapp.so", GEMM, mkl("rt", release))
        trial = Trial(build, f"global:{torch('libtorch_global_deps.so')}", app, **FOUR_THREADS)
        assert (trial.run().values("wrong")[0] > 0) == bool(findings)
        assert trial.verdicts() == findings

    @pytest.mark.parametrize(
        ("runtime", "iterations", "findings"), [(iomp2019, 400, ["openmp-split"]), (iomp, 100, []), (omp, 100, [])]
    )
    def test_an_old_runtime_lacks_some_of_the_entries_of_gcc(self, build, runtime, iterations, findings):
        trial = Trial(build, f"global:{runtime()}", link(build, "libapp.so", DYNAMIC_LOOP, gomp()))
        assert trial.run().values("iterations") == [iterations]
        assert trial.verdicts() == findings

    def test_the_stubs_answer_for_thread_ids(self, build):
        stubs = find("mkl", "lib/libiompstubs5.so")
        trial = Trial(build, f"global:{stubs}", link(build, "libapp.so", TEAM, gomp()))
        assert trial.run().values("ids") == [1]
        assert trial.verdicts() == ["openmp-split"]


class TestAbort:
    @pytest.mark.parametrize(("first", "second"), [(omp, iomp), (iomp, omp)])
    def test_intel_and_llvm_both_in_use(self, build, first, second):
        trial = Trial(build, *two_modules(build, first(), second()))
        run = trial.run()
        assert run.status == -signal.SIGABRT
        assert "OMP: Error #15" in run.output
        assert trial.verdicts() == ["openmp-abort"]

    def test_a_global_first_runtime_takes_every_call(self, build):
        first, second = two_modules(build, omp(), iomp())
        trial = Trial(build, f"global:{first}", second)
        run = trial.run()
        assert (run.values("ids"), run.threads) == ([4, 4], 4)
        assert trial.verdicts() == []

    def test_a_runtime_without_callers_never_starts(self, build):
        trial = Trial(build, link(build, "liba.so", TEAM, omp()), link(build, "libb.so", "", iomp()))
        assert trial.run().status == 0
        assert trial.audit().passed

    def test_with_the_check_turned_off_both_run(self, build):
        trial = Trial(build, *two_modules(build, omp(), iomp()), KMP_DUPLICATE_LIB_OK="TRUE")
        run = trial.run()
        assert (run.status, run.threads) == (0, 7)
        assert trial.verdicts() == ["openmp-coexist"]

    def test_an_old_and_a_new_runtime_miss_each_other(self, build):
        trial = Trial(build, *two_modules(build, iomp2019(), omp()))
        assert trial.run().status == 0
        assert trial.verdicts() == ["openmp-coexist"]

    def test_two_old_runtimes_find_each_other(self, build):
        (copy,) = copies(build.root / "other", iomp2019())
        subprocess.run(["patchelf", "--set-soname", "libiomp5-other.so", copy], check=True)
        renamed = copy.rename(copy.with_name("libiomp5-other.so"))
        trial = Trial(build, *two_modules(build, iomp2019(), renamed))
        assert "OMP: Error #15" in trial.run().output
        assert trial.verdicts() == ["openmp-abort"]

    def test_a_static_runtime_and_a_shared_one_miss_each_other(self, build):
        static = link(build, "liba.so", TEAM, flags=[find("mkl", "lib/libiomp5.a"), "-Wl,--exclude-libs,ALL"])
        trial = Trial(build, static, link(build, "libb.so", TEAM, omp()))
        assert trial.run().values("ids") == [4, 4]
        assert trial.verdicts() == ["openmp-coexist"]


@pytest.mark.parametrize(("first", "findings"), [(lambda: torch("libgomp.so.1"), ["version-missing"]), (gomp, [])])
def test_the_libgomp_of_torch_is_too_old_for_some_code(build, first, findings):
    trial = Trial(build, first(), link(build, "libapp.so", "", gomp(), calls=["GOMP_scope_start"]))
    assert ("version `GOMP_5.1' not found" in trial.run().output) == bool(findings)
    assert trial.verdicts() == findings


class TestCoexist:
    @pytest.mark.parametrize("other", [wheel_gomp, iomp, omp])
    def test_separate_modules_keep_separate_pools(self, build, other):
        trial = Trial(build, *two_modules(build, gomp(), other()))
        run = trial.run()
        assert (run.values("ids"), run.threads) == ([4, 4], 7)
        assert trial.verdicts() == ["openmp-coexist"]

    def test_two_files_with_one_soname_are_one_pool(self, build):
        (copy,) = copies(build.root / "other", wheel_gomp())
        trial = Trial(build, *two_modules(build, wheel_gomp(), copy))
        assert trial.run().threads == 4
        assert trial.verdicts() == []


class TestCrossed:
    INNER = "int worker_id(void) { return omp_get_thread_num(); }"
    OUTER = TEAM.replace("omp_get_thread_num", "worker_id")

    def trial(self, build, runtime):
        inner = link(build, "libinner.so", self.INNER, runtime)
        return Trial(build, inner, link(build, "libouter.so", self.OUTER, gomp(), inner))

    @pytest.mark.parametrize("other", [wheel_gomp, iomp])
    def test_a_callee_on_another_runtime_sees_only_thread_zero(self, build, other):
        trial = self.trial(build, other())
        assert trial.run().values("ids") == [1]
        assert trial.verdicts() == ["openmp-crossed"]

    def test_a_callee_on_the_same_runtime_sees_the_team(self, build):
        trial = self.trial(build, gomp())
        assert trial.run().values("ids") == [4]
        assert trial.verdicts() == []


class TestAffinity:
    CORES = named("team", TEAM) + r'void run(void) { team(); printf("cores=%d\n", omp_get_num_procs()); }'

    @pytest.mark.parametrize(
        ("first", "second", "name", "value"),
        [
            (gomp, wheel_gomp, "OMP_PROC_BIND", "true"),
            (gomp, iomp, "OMP_PLACES", "threads"),
            (gomp, omp, "GOMP_CPU_AFFINITY", str(min(os.sched_getaffinity(0)))),
            (iomp, gomp, "KMP_AFFINITY", "granularity=fine,compact"),
        ],
    )
    def test_the_second_runtime_sees_one_core(self, build, first, second, name, value):
        trial = Trial(build, *two_modules(build, first(), second(), self.CORES), **{name: value})
        assert trial.run().values("cores")[1] == 1
        assert trial.verdicts() == ["openmp-affinity"]

    @pytest.mark.parametrize(
        ("second", "env", "findings"),
        [
            (gomp, {"OMP_PROC_BIND": "true"}, []),
            (wheel_gomp, {"OMP_PROC_BIND": "FALSE"}, ["openmp-coexist"]),
            (wheel_gomp, {"KMP_AFFINITY": "compact"}, ["openmp-coexist"]),
            (iomp, {"KMP_AFFINITY": "verbose,none"}, ["openmp-coexist"]),
            (iomp, {"KMP_AFFINITY": "disabled"}, ["openmp-coexist"]),
        ],
    )
    def test_one_runtime_or_no_pinning_leaves_every_core(self, build, second, env, findings):
        trial = Trial(build, *two_modules(build, gomp(), second(), self.CORES), **env)
        assert trial.run().values("cores")[1] == len(os.sched_getaffinity(0))
        assert trial.verdicts() == findings

    @pytest.mark.parametrize(
        ("env", "findings"), [({"OMP_PROC_BIND": "true"}, ["openmp-affinity"]), ({"KMP_AFFINITY": "compact"}, [])]
    )
    def test_an_idle_libgomp_pins_too(self, build, env, findings):
        trial = Trial(build, link(build, "libapp.so", self.CORES, gomp()), LD_PRELOAD=iomp(), **env)
        assert (trial.run().values("cores") == [1]) == bool(findings)
        assert trial.verdicts() == findings
