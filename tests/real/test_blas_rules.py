"""Each BLAS rule on real runtimes: the fault in a real run, the finding, and a healthy twin."""

import pytest

from tests.real.callers import COMPLEX_DOT, GEMM, MKL_GEMM, MULTIPLY, SOLVE, TEAM_AND_GEMM
from tests.real.runtimes import (
    MKL_RELEASES,
    debian,
    gomp,
    layers,
    link,
    mkl,
    openblas,
    openblas64,
    packaged,
    system,
    torch,
)
from tests.support.trial import Trial

pytestmark = pytest.mark.real


def blis():
    return debian("libblis4-serial", "libblis.so.4")


def gsl():
    return debian("libgslcblas0", "libgslcblas.so.0")


class TestOpenblasMasksMkl:
    @pytest.mark.parametrize("release", MKL_RELEASES)
    def test_linked_ahead(self, build, release):
        app = link(build, "libapp.so", MKL_GEMM, openblas(), mkl("rt", release))
        trial = Trial(build, app)
        assert trial.provider(app, "cblas_dgemm") == openblas()
        assert trial.verdicts() == ["openblas-masks-mkl"]

    def test_linked_nearer(self, build):
        wrapper = link(build, "libwrapper.so", GEMM, *layers("sequential"))
        trial = Trial(build, link(build, "libapp.so", "", wrapper, openblas()))
        assert trial.provider(wrapper, "cblas_dgemm") == openblas()
        assert trial.verdicts() == ["openblas-masks-mkl"]

    def test_opened_globally_before(self, build):
        app = link(build, "libapp.so", GEMM, mkl("rt"))
        trial = Trial(build, f"global:{openblas()}", app)
        assert trial.provider(app, "cblas_dgemm") == openblas()
        assert trial.verdicts() == ["openblas-masks-mkl"]

    def test_opened_locally_before(self, build):
        app = link(build, "libapp.so", GEMM, mkl("rt"))
        trial = Trial(build, openblas(), app)
        assert trial.provider(app, "cblas_dgemm") == mkl("rt")
        assert trial.verdicts() == []

    def test_a_prefixed_openblas_masks_nothing(self, build):
        app = link(build, "libapp.so", GEMM, mkl("rt"))
        trial = Trial(build, f"global:{packaged('stack', 'scipy.libs/libscipy_openblas-*')}", app)
        assert trial.provider(app, "cblas_dgemm") == mkl("rt")
        assert trial.verdicts() == []

    @pytest.mark.parametrize("mode", ["global:", ""])
    def test_the_mkl_inside_torch(self, build, mode):
        library = torch("libtorch_cpu.so")
        trial = Trial(build, f"{mode}{openblas()}", library)
        assert trial.provider(library, "dgemm_") == (openblas() if mode else library)
        assert trial.verdicts() == (["openblas-masks-mkl"] if mode else [])


class TestMasked:
    @pytest.mark.parametrize(("other", "own"), [(gsl, openblas), (blis, openblas), (openblas, blis)])
    @pytest.mark.parametrize("mode", ["global:", ""])
    def test_any_other_pair(self, build, other, own, mode):
        app = link(build, "libapp.so", GEMM, own())
        trial = Trial(build, f"{mode}{other()}", app)
        assert trial.provider(app, "cblas_dgemm") == (other() if mode else own())
        assert trial.verdicts() == (["blas-masked"] if mode else [])

    def test_gsl_linked_ahead_of_mkl(self, build):
        app = link(build, "libapp.so", GEMM, gsl(), *layers("sequential"))
        trial = Trial(build, app)
        assert trial.provider(app, "cblas_dgemm") == gsl()
        assert trial.verdicts() == ["blas-masked"]

    def test_mkl_makes_its_layers_global_at_first_use(self, build):
        later = link(build, "liblater.so", GEMM, openblas())
        trial = Trial(build, link(build, "libfirst.so", GEMM, mkl("rt")), later)
        assert trial.provider(later, "cblas_dgemm") == mkl("intel_lp64")
        assert trial.verdicts() == ["blas-masked"]

    def test_a_caller_bound_before_that_keeps_its_own(self, build):
        first = link(build, "libfirst.so", GEMM, openblas())
        trial = Trial(build, first, link(build, "liblater.so", GEMM, mkl("rt")))
        assert trial.provider(first, "cblas_dgemm") == openblas()
        assert trial.verdicts() == []


class TestWidth:
    def test_an_lp64_caller_on_ilp64_openblas(self, build):
        trial = Trial(build, f"global:{openblas64()}", link(build, "libapp.so", SOLVE, openblas()))
        assert trial.run().values("overrun") == [1]
        assert trial.verdicts() == ["blas-width-mismatch"]

    def test_the_mkl_inside_torch_on_ilp64_openblas(self, build):
        library = torch("libtorch_cpu.so")
        trial = Trial(build, f"global:{openblas64()}", library)
        assert trial.provider(library, "dgetrf_") == openblas64()
        assert trial.verdicts() == ["blas-width-mismatch"]

    def test_an_lp64_caller_on_ilp64_mkl(self, build):
        wide = link(build, "libwide.so", "", *layers("sequential", interface="intel_ilp64"))
        trial = Trial(build, f"global:{wide}", link(build, "libapp.so", SOLVE, *layers("sequential")))
        assert trial.run().values("overrun") == [1]
        assert trial.verdicts() == ["blas-width-mismatch"]

    def test_plain_ilp64_names_are_a_risk_even_when_local(self, build):
        wide = link(build, "libwide.so", SOLVE, openblas64())
        trial = Trial(build, wide, link(build, "libapp.so", SOLVE, openblas()))
        assert trial.run().values("overrun") == [1, 0]
        assert trial.verdicts() == ["blas-ilp64-unsuffixed"]

    @pytest.mark.parametrize(("layer", "findings"), [("ILP64", ["blas-ilp64-unsuffixed"]), ("LP64", [])])
    def test_a_variable_widens_mkl(self, build, layer, findings):
        trial = Trial(build, link(build, "libapp.so", SOLVE, mkl("rt")), MKL_INTERFACE_LAYER=layer)
        assert trial.run().values("overrun") == [len(findings)]
        assert trial.verdicts() == findings

    @pytest.mark.parametrize("mode", ["global:", ""])
    def test_suffixed_names_do_not_cover_the_internals(self, build, mode):
        suffixed = packaged("mxnet-env", "numpy.libs/libopenblas64_*")
        module = link(build, "libmodule.so", "", suffixed)
        trial = Trial(build, f"{mode}{module}", link(build, "libapp.so", SOLVE, openblas()))
        assert trial.run().values("overrun") == [1 if mode else 0]
        assert [finding.rule for finding in trial.audit().failing] == (["symbol-clash"] if mode else [])


class TestComplexAbi:
    FORTRAN = """
subroutine run() bind(c)
    complex(8) :: x(2) = [1, 2]
    complex(8), external :: zdotc
    print '(a, i0)', 'dot=', nint(real(zdotc(2, x, 1, x, 1)))
    flush(6)
end
"""

    def after_mkl(self, build, **env):
        first = link(build, "libfirst.so", GEMM, mkl("rt"))
        return Trial(build, first, link(build, "libapp.so", COMPLEX_DOT, openblas()), **env)

    def test_a_caller_of_openblas_lands_on_the_intel_interface(self, build):
        trial = self.after_mkl(build)
        assert trial.run().values("dot") != [5]
        assert trial.verdicts() == ["blas-complex-abi"]

    def test_the_gnu_interface_suits_it(self, build):
        trial = self.after_mkl(build, MKL_INTERFACE_LAYER="GNU,LP64")
        assert trial.run().values("dot") == [5]
        assert trial.verdicts() == ["blas-masked"]

    @pytest.mark.parametrize(("interface", "findings"), [("intel_lp64", ["blas-complex-abi"]), ("gf_lp64", [])])
    def test_gfortran_code_linked_to_mkl(self, build, interface, findings):
        needs = [*layers("sequential", interface=interface), system("libgfortran.so.5")]
        flags = ["-s", "-J", build.root, build.write("dot.f90", self.FORTRAN)]
        trial = Trial(build, link(build, "libapp.so", "", *needs, flags=flags))
        assert (trial.run().values("dot") == [5]) == (not findings)
        assert trial.verdicts() == findings

    def test_c_code_written_for_the_intel_interface(self, build):
        hidden_argument = "({ double complex dot; zdotc_(&dot, &n, x, &one, x, &one); dot; })"
        source = COMPLEX_DOT.replace("zdotc_(&n, x, &one, x, &one)", hidden_argument)
        trial = Trial(build, link(build, "libapp.so", source, *layers("sequential")))
        assert trial.run().values("dot") == [5]
        assert trial.verdicts() == []


class TestThreads:
    CONCURRENT = (
        MULTIPLY
        + r"""
void run(void) {
    int wrong = 0;
    #pragma omp parallel num_threads(4)
    for (int i = 0; i < ROUNDS && !wrong; i++)
        __sync_fetch_and_add(&wrong, wrong_cells(8 + i % 120, 1 + omp_get_thread_num()));
    printf("wrong=%d\n", wrong);
}
"""
    )

    @pytest.mark.parametrize(("threading", "findings"), [("pthread", ["blas-thread-mix"]), ("openmp", [])])
    def test_a_pthreads_openblas_adds_its_own_pool(self, build, threading, findings):
        app = link(build, "libapp.so", TEAM_AND_GEMM, openblas(threading), gomp())
        trial = Trial(build, app, OMP_NUM_THREADS=4)
        assert (trial.run().threads > 4) == bool(findings)
        assert trial.verdicts() == findings

    def test_a_serial_openblas_without_locks_shares_its_buffers(self, build):
        app = link(build, "libapp.so", self.CONCURRENT, openblas("serial"), gomp(), flags=["-DROUNDS=200000"])
        trial = Trial(build, app)
        assert trial.run().values("wrong") != [0]
        assert trial.verdicts() == ["blas-not-thread-safe"]

    def test_an_openmp_openblas_does_not(self, build):
        app = link(build, "libapp.so", self.CONCURRENT, openblas("openmp"), gomp(), flags=["-DROUNDS=1000"])
        trial = Trial(build, app)
        assert trial.run().values("wrong") == [0]
        assert trial.verdicts() == []

    def test_a_serial_caller_needs_no_locks(self, build):
        trial = Trial(build, link(build, "libapp.so", GEMM, openblas("serial")))
        assert trial.run().values("wrong") == [0]
        assert trial.verdicts() == []
