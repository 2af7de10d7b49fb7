"""Every runtime is known by its content, whatever its file is called and however it is stripped."""

import shutil
import subprocess

import pytest

from auditor import audit
from tests.real.callers import GEMM, TEAM
from tests.real.runtimes import (
    copies,
    debian,
    find,
    gomp,
    iomp,
    layers,
    link,
    openblas,
)
from tests.support.patching import drop_section_headers
from tests.support.real import fetched

pytestmark = pytest.mark.real

SITE = "lib/python3.*/site-packages"
LIB = "usr/lib/*"

# recipe, file: vendor, version
THREAD_RUNTIMES = {
    ("stack", f"{SITE}/scikit_learn.libs/libgomp-*"): ("gnu", None),
    ("stack", f"{SITE}/torch/lib/libgomp.so.1"): ("gnu", None),
    ("debian/libomp5-14", f"{LIB}/libomp.so.5"): ("llvm", None),
    ("conda-mkl", "lib/libiomp5.so"): ("llvm", None),
    ("mkl2021", "lib/libiomp5.so"): ("intel", "5.0.20210804"),
    ("mxnet-mkl", "mxnet/libiomp5.so"): ("intel", "5.0.20190109"),
}

# recipe, file: vendor, threading, integers, version
BLAS = {
    ("debian/libopenblas0-pthread", f"{LIB}/*/libopenblas.so.0"): ("openblas", "pthreads", "lp64", "0.3.21"),
    ("debian/libopenblas0-openmp", f"{LIB}/*/libopenblas.so.0"): ("openblas", "openmp", "lp64", "0.3.21"),
    ("debian/libopenblas0-serial", f"{LIB}/*/libopenblas.so.0"): ("openblas", "sequential", "lp64", "0.3.21"),
    ("debian/libopenblas64-0-pthread", f"{LIB}/*/libopenblas64.so.0"): ("openblas", "pthreads", "ilp64", "0.3.21"),
    ("stack", f"{SITE}/numpy.libs/libscipy_openblas64_*"): ("openblas", "pthreads", "ilp64", "0.3.31.188.0"),
    ("stack", f"{SITE}/scipy.libs/libscipy_openblas-*"): ("openblas", "pthreads", "lp64", "0.3.30"),
    ("mxnet-env", f"{SITE}/numpy.libs/libopenblas64_*"): ("openblas", "pthreads", "ilp64", "0.3.20"),
    ("zoo", f"{SITE}/faiss_cpu.libs/libopenblas*"): ("openblas", "openmp", "lp64", "0.3.15"),
    ("zoo", f"{SITE}/opencv*.libs/libopenblas*"): ("openblas", "pthreads", "lp64", "0.3.15"),
    ("mxnet", "mxnet/libopenblas.so.0"): ("openblas", "openmp", "lp64", None),
    ("debian/libblis4-openmp", f"{LIB}/*/libblis.so.4"): ("blis", "openmp", "lp64", None),
    ("debian/libblis4-pthread", f"{LIB}/*/libblis.so.4"): ("blis", "pthreads", "lp64", None),
    ("debian/libblis4-serial", f"{LIB}/*/libblis.so.4"): ("blis", "sequential", "lp64", None),
    ("debian/libblis4-openmp", f"{LIB}/*/libblas.so.3"): ("blis", "openmp", "lp64", None),
    ("debian/libatlas3-base", f"{LIB}/libatlas.so.3"): ("atlas", "sequential", "lp64", None),
    ("debian/libblas3", f"{LIB}/*/libblas.so.3"): ("netlib", "sequential", "lp64", None),
    ("debian/libblas64-3", f"{LIB}/*/libblas64.so.3"): ("netlib", "sequential", "ilp64", None),
    ("debian/libgslcblas0", f"{LIB}/libgslcblas.so.0"): ("gsl", "sequential", "lp64", None),
    ("mxnet-mkl", "mxnet/libmklml_intel.so"): ("mkl", "openmp", "lp64", "2019.0.5"),
}


def runtime_in(path, kind, target=None, **options):
    (process,) = audit(target or path, **options).processes
    (runtime,) = (each for each in process.runtimes if each.kind == kind and str(path) in each.paths)
    assert runtime.evidence
    return runtime


def described(runtime):
    return runtime.vendor, runtime.threading, runtime.integers, runtime.version


def disguised(build, path):
    """A copy under another name, without its symbol table or section headers."""
    return drop_section_headers(shutil.copy(path, build.root / "libdisguised.so"))


@pytest.fixture(params=["as shipped", "disguised"])
def shipped(request, build):
    return lambda *where: find(*where) if request.param == "as shipped" else disguised(build, find(*where))


@pytest.mark.parametrize("where", THREAD_RUNTIMES, ids=":".join)
def test_openmp(shipped, where):
    runtime = runtime_in(shipped(*where), "openmp")
    assert (runtime.vendor, runtime.version, runtime.linkage) == (*THREAD_RUNTIMES[where], "shared")


@pytest.mark.parametrize("where", BLAS, ids=":".join)
def test_blas(shipped, where):
    runtime = runtime_in(shipped(*where), "blas")
    assert (*described(runtime), runtime.linkage) == (*BLAS[where], "shared")


@pytest.mark.parametrize(
    ("original", "kind", "vendor"), [(gomp, "openmp", "gnu"), (iomp, "openmp", "intel"), (openblas, "blas", "openblas")]
)
def test_a_new_soname_changes_nothing(build, original, kind, vendor):
    (copy,) = copies(build.root, original())
    subprocess.run(["strip", copy], check=True)
    subprocess.run(["patchelf", "--set-soname", "libother-1a2b3c4d.so", copy], check=True)
    runtime = runtime_in(copy, kind)
    assert (runtime.vendor, runtime.linkage) == (vendor, "shared")


@pytest.mark.parametrize(
    ("recipe", "pattern", "kind", "version"),
    [
        ("debian/libtbb12", f"{LIB}/libtbb.so.12", "tbb", "2021.8"),
        ("mxnet-mkl", "mxnet/libmkldnn.so.1", "dnn", None),
        ("zoo", f"{SITE}/paddle/libs/libdnnl.so.3", "dnn", None),
    ],
)
def test_tbb_and_onednn(shipped, recipe, pattern, kind, version):
    assert runtime_in(shipped(recipe, pattern), kind).version == version


@pytest.mark.parametrize("name", ["libomptarget.so", "libarcher.so", "libiomp5_db.so"])
def test_the_tools_of_openmp_are_not_runtimes(name):
    path = find("mkl", f"lib/{name}")
    assert not [runtime for runtime in audit(path).processes[0].runtimes if str(path) in runtime.paths]


@pytest.mark.parametrize(("release", "version"), [("mkl", "2026.2"), ("mkl2021", "2021.4")])
@pytest.mark.parametrize(
    ("interface", "layer", "threading", "integers"),
    [
        ("intel_lp64", "sequential", "sequential", "lp64"),
        ("intel_ilp64", "intel_thread", "openmp", "ilp64"),
        ("gf_lp64", "gnu_thread", "openmp", "lp64"),
        ("gf_ilp64", "tbb_thread", "tbb", "ilp64"),
    ],
)
def test_the_layers_of_mkl_are_one_runtime(build, release, version, interface, layer, threading, integers):
    *parts, libm = layers(layer, interface=interface, release=release)
    runtime = runtime_in(parts[0], "blas", link(build, "libapp.so", GEMM, *parts, libm, iomp(release)))
    assert described(runtime) == ("mkl", threading, integers, version)
    assert {str(part) for part in parts} <= set(runtime.paths)


@pytest.mark.parametrize(
    ("recipe", "pattern", "vendor", "threading", "version"),
    [
        ("stack", f"{SITE}/torch/lib/libtorch_cpu.so", "mkl", "openmp", "2024.2"),
        ("zoo", f"{SITE}/ctranslate2.libs/libctranslate2-*", "mkl", "openmp", "2025.3"),
        ("mxnet-mkl", "mxnet/libmxnet.so", "openblas", "unknown", None),
    ],
)
def test_static_copies(recipe, pattern, vendor, threading, version):
    runtime = runtime_in(find(recipe, pattern), "blas")
    assert (runtime.vendor, runtime.threading, runtime.version, runtime.linkage) == (
        vendor,
        threading,
        version,
        "static",
    )


def test_mxnet_mkl_loads_no_mkl(build):
    (process,) = audit(find("mxnet-mkl", "mxnet/libmxnet.so")).processes
    assert [runtime.vendor for runtime in process.runtimes if runtime.kind == "blas"] == ["openblas"]


def test_a_hidden_static_openmp(build):
    flags = [find("mkl", "lib/libiomp5.a"), "-s", "-Wl,--exclude-libs,ALL"]
    runtime = runtime_in(link(build, "libapp.so", TEAM, flags=flags), "openmp")
    assert (runtime.vendor, runtime.linkage) == ("intel", "static")


def test_a_front_end_belongs_to_its_atlas():
    core, front_end = debian("libatlas3-base", "libatlas.so.3"), debian("libatlas3-base", "libf77blas.so.3")
    runtime = runtime_in(front_end, "blas", env={"LD_LIBRARY_PATH": str(core.parent)})
    assert (runtime.vendor, set(runtime.paths)) == ("atlas", {str(core), str(front_end)})


def test_a_blas_without_a_signature_is_unknown():
    assert runtime_in(find("zoo", f"{SITE}/paddle/libs/libblas.so.3"), "blas").vendor == "unknown"


@pytest.mark.parametrize(
    ("member", "vendor", "threading", "integers"),
    [
        ("nvpl/lib/libnvpl_blas_lp64_seq.so.0", "nvpl", "sequential", "lp64"),
        ("nvpl/lib/libnvpl_blas_lp64_gomp.so.0", "nvpl", "openmp", "lp64"),
        ("nvpl/lib/libnvpl_blas_ilp64_gomp.so.0", "nvpl", "openmp", "ilp64"),
        ("gamspy_arm_perf/libarmpl_gams.so", "armpl", "sequential", "unknown"),
    ],
)
def test_arm_libraries(tmp_path, member, vendor, threading, integers):
    shutil.copytree(fetched("debian/libc6-arm64-cross") / "usr/aarch64-linux-gnu/lib", tmp_path / "lib")
    path = fetched("arm-blas") / member
    shutil.copytree(path.parent, tmp_path / "opt")
    runtime = runtime_in(f"/opt/{path.name}", "blas", tmp_path / "opt" / path.name, sysroot=tmp_path)
    assert described(runtime)[:3] == (vendor, threading, integers)
