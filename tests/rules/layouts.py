"""For each built-in rule, small binaries that break it and a healthy twin. The runtimes are stand-ins.

A layout takes the builder and whether to be broken, and returns the keywords of an audit. The second tier shows each
fault of a runtime on the real one.
"""

import zipfile

from tests.inputs.environments.prefixes import Prefix
from tests.inputs.python.environments import Venv
from tests.support.command import HEALTHY, MASKED, SAMPLES, TWO_OPENMP
from tests.support.snippets import reads, unique

LAYOUTS = {}


def layout(function):
    LAYOUTS[function.__name__.replace("_", "-")] = function
    return function


def library(build, name, texts=(), source="", **options):
    """One that finds its needs beside itself, and has ``texts`` among its constants."""
    constants = "".join(
        f'__attribute__((used)) static const char text{index}[] = "{text}";' for index, text in enumerate(texts)
    )
    return build.library(name, constants + source, runpath="$ORIGIN", **options)


def app(build, *needs, calls=(), name="libapp.so"):
    return library(build, name, needs=needs, calls=calls)


REGION = ["GOMP_parallel", "omp_get_thread_num"]
INTEL_REGION = ["__kmpc_fork_call", "omp_get_thread_num"]


def gomp(build, name="libgomp.so.1", defines=REGION):
    return library(build, name, defines=defines)


def iomp(build, name="libiomp5.so", defines=("GOMP_parallel", *INTEL_REGION)):
    return library(build, name, ["@(#) Intel(R) OMP version: 5.0.20210804"], defines=defines)


def openblas(build, name="libopenblas.so.0", texts=(), calls=("pthread_create",), defines=("dgemm_",)):
    return library(build, name, texts, defines=["openblas_get_config", *defines], calls=calls)


def whole_mkl(build, *defines):
    """MKL in one file, as MKLML is."""
    exports = ["mkl_serv_get_max_threads", "dgemm_", *defines]
    return library(build, "libmklml_intel.so", ["gnu_thread"], defines=exports)


def mkl_layers(build):
    interface = library(
        build, "libmkl_intel_lp64.so.2", defines=["MKL_Get_Version", "dgemm_"], calls=["mkl_blas_dgemm"]
    )
    threading = library(build, "libmkl_sequential.so.2", defines=["mkl_serv_get_max_threads", "mkl_blas_dgemm"])
    core = library(build, "libmkl_core.so.2", defines=["mkl_serv_get_version"], calls=["mkl_serv_get_max_threads"])
    return interface, threading, core


def after_global(first, second, is_global):
    return {"load": [f"{'global' if is_global else 'local'}:{first}", second]}


def two_callers(build, first, second, calls=REGION):
    return app(build, first, calls=calls, name="libone.so"), app(build, second, calls=calls, name="libtwo.so")


@layout
def openblas_masks_mkl(build, broken):
    return {"target": MASKED if broken else HEALTHY}


@layout
def blas_masked(build, broken):
    ours = app(build, openblas(build), calls=["dgemm_"])
    return after_global(library(build, "libblas.so.3", defines=["dgemm_"]), ours, broken)


@layout
def blas_width_mismatch(build, broken):
    wide = openblas(build, "libopenblas64.so.0", ["USE64BITINT"])
    return after_global(wide, app(build, openblas(build), calls=["dgemm_"]), broken)


@layout
def blas_ilp64_unsuffixed(build, broken):
    return {"target": openblas(build, texts=["USE64BITINT"], defines=["dgemm_" if broken else "dgemm_64_"])}


@layout
def blas_complex_abi(build, broken):
    mkl = whole_mkl(build, "zdotc_", *([] if broken else ["ZDOTC_"]))
    return {"target": app(build, mkl, library(build, "libgfortran.so.5"), calls=["zdotc_"])}


@layout
def blas_thread_mix(build, broken):
    blas = openblas(build, calls=["pthread_create" if broken else "GOMP_parallel"])
    return {"target": app(build, blas, gomp(build), calls=["dgemm_", *REGION])}


@layout
def blas_not_thread_safe(build, broken):
    blas = openblas(build, calls=[] if broken else ["pthread_mutex_lock"])
    return {"target": app(build, blas, calls=["dgemm_", "pthread_create"])}


@layout
def mkl_sequential(build, broken):
    return {"target": SAMPLES / "mkl-sequential/libapp.so" if broken else HEALTHY}


@layout
def mkl_sequential_suspect(build, broken):
    target = app(build, *mkl_layers(build), calls=["dgemm_"])
    return {"target": target, "env": {"MKL_NUM_THREADS": 4 if broken else 1}}


@layout
def mkl_incomplete(build, broken):
    interface, threading, core = mkl_layers(build)
    return {"target": app(build, interface, *([] if broken else [threading]), core, calls=["dgemm_"])}


@layout
def mkl_local_scope(build, broken):
    *_, core = layers = mkl_layers(build)
    library(build, "libmkl_def.so.2", calls=["mkl_serv_get_version"], needs=[] if broken else [core])
    return {"target": app(build, *layers, calls=["dgemm_"])}


@layout
def mkl_subset(build, broken):
    mkl = whole_mkl(build, *([] if broken else ["dgeev_"]))
    return {"target": app(build, mkl, openblas(build, defines=["dgeev_"]), calls=["dgemm_", "dgeev_"])}


@layout
def openmp_split(build, broken):
    needs = (gomp(build), iomp(build)) if broken else (iomp(build),)
    return {"target": app(build, *needs, calls=INTEL_REGION)}


@layout
def openmp_abort(build, broken):
    first = iomp(build)
    return {"load": two_callers(build, first, iomp(build, "libomp.so") if broken else first, INTEL_REGION)}


@layout
def openmp_crossed(build, broken):
    outer = gomp(build, defines=["GOMP_parallel"])
    inner = app(build, iomp(build), calls=["omp_get_thread_num"], name="libinner.so")
    worker = library(build, "libworker.so", defines=["work"], calls=["omp_get_thread_num"], needs=[inner])
    return {"target": app(build, *([outer] if broken else []), worker, calls=["GOMP_parallel", "work"])}


@layout
def openmp_affinity(build, broken):
    loads = two_callers(build, gomp(build), iomp(build))
    return {"load": loads, "env": {"OMP_PROC_BIND": "true" if broken else "false"}}


@layout
def openmp_multiple(build, broken):
    return {"target": TWO_OPENMP if broken else HEALTHY}


@layout
def openmp_coexist(build, broken):
    first = gomp(build)
    return {"load": two_callers(build, first, gomp(build, "libgomp-1a2b3c4d.so.1") if broken else first)}


@layout
def openmp_taken_over(build, broken):
    return after_global(*two_callers(build, gomp(build), gomp(build, "libgomp-1a2b3c4d.so.1")), broken)


def two_mpis(build):
    calls = ["MPI_Init"]
    open_mpi = library(build, "libmpi.so.40", defines=[*calls, "PMPI_Init", "ompi_mpi_init"])
    mpich = library(build, "libmpi.so.12", ["MPICH Version:"], defines=[*calls, "PMPI_Init"])
    return two_callers(build, open_mpi, mpich, calls)


@layout
def mpi_mismatch(build, broken):
    return after_global(*two_mpis(build), broken)


@layout
def mpi_stubbed(build, broken):
    calls = ["MPI_Init", "MPI_Comm_size"]
    real = library(build, "libmpi.so.12", ["MPICH Version:"], defines=[*calls, "PMPI_Init"])
    ahead = library(build, "libahead.so", defines=calls[:1], calls=[] if broken else ["PMPI_Init"])
    return {"target": app(build, ahead, real, calls=calls)}


@layout
def builds_mixed(build, broken):
    names = [f"acme_{index}" for index in range(20)]
    theirs = library(
        build, "libacme.so.1", source="".join(f"int {name}(int it) {{ return it * it; }}" for name in names)
    )
    user = app(build, library(build, "libacme.so.2", defines=names), calls=names, name="libuser.so")
    return {"target": app(build, *([theirs] if broken else []), user)}


@layout
def mpi_multiple(build, broken):
    return {"load": two_mpis(build)[: 2 if broken else 1]}


@layout
def library_missing(build, broken):
    return {"target": app(build, "libabsent.so" if broken else library(build, "libpresent.so"))}


@layout
def library_unloadable(build, broken):
    target = app(build, needed := library(build, "libneeded.so"))
    needed.write_bytes(needed.read_bytes()[: 40 if broken else None])
    return {"target": target}


@layout
def preload_ignored(build, broken):
    return {"target": HEALTHY, "env": {"LD_PRELOAD": "libabsent.so" if broken else library(build, "libpresent.so")}}


@layout
def version_missing(build, broken):
    def needed(version):
        return library(build, "libneeded.so", defines=["work"], versions=f"{version} {{ work; }};")

    target = app(build, needed("V2"), calls=["work"])
    needed("V1" if broken else "V2")
    return {"target": target}


@layout
def symbol_missing(build, broken):
    return {"target": app(build, library(build, "libneeded.so", defines=[] if broken else ["work"]), calls=["work"])}


def recorded(build, target, observed):
    """A scenario such as `record` saves."""
    text = f"version: 1\nrecorded: true\nloads: [{{path: {target}, lazy: true}}]\n{observed}"
    return {"scenario": build.write("run.yaml", text)}


@layout
def call_unresolved(build, broken):
    return recorded(build, app(build, calls=["work"] * broken), "status: 0")


@layout
def openmp_fork(build, broken):
    target = app(build, runtime := gomp(build), calls=REGION)
    return recorded(build, target, f"forked-with-threads-of: [{runtime if broken else ''}]")


@layout
def import_fails(build, broken):
    env = Venv(build.root)
    env.module("app.py", "raise SystemExit(3)" * broken)
    return {"modules": ["app"], "python": env.folder, "run": True}


@layout
def sanitizer_late(build, broken):
    runtime = library(build, "libasan.so.8", ["ASan runtime does not come first"], defines=["__asan_init"])
    return {"load": [app(build, runtime)], "env": {} if broken else {"LD_PRELOAD": runtime}}


@layout
def mkl_without_libm(build, broken):
    library(build, "libmkl_core.so.2", defines=["mkl_serv_get_version"], calls=["mkl_serv_get_max_threads", "sqrt"])
    dispatcher = library(build, "libmkl_rt.so.2", defines=["MKL_Set_Threading_Layer", "zheev_"])
    program = build.program(
        "app", calls=["zheev_"], needs=[dispatcher], runpath="$ORIGIN", flags=["-lm"] * (not broken)
    )
    return {"target": program}


@layout
def fftw_masked(build, broken):
    names = ["fftw_plan_r2r"]
    needs = [library(build, "libfftw3.so.3", defines=[*names, "fftw_mkplan_d"]), whole_mkl(build, *names)]
    return {"target": app(build, *(needs[::-1] if broken else needs), calls=names)}


@layout
def symbol_clash(build, broken):
    return after_global(SAMPLES / "global-clash/libapp.so", SAMPLES / "global-clash/libplugin.so", broken)


@layout
def state_torn(build, broken):
    names = ["_ZNSt13random_device7_M_initERKSs", "_ZNSt13random_device9_M_getvalEv"]
    ours = app(build, library(build, "libstdc++.so.6", defines=names), calls=names)
    return after_global(library(build, "libtheirs.so", defines=names[:1]), ours, broken)


@layout
def library_shadowed(build, broken):
    def package(name, body):
        bundled = library(build, f"{name}/libacme.so.1", source=f"int work(int it) {{ return {body}; }}")
        return app(build, bundled, calls=["work"], name=f"{name}/lib{name}.so")

    return {"load": [package("first", "it"), package("second", "it * it + 1" if broken else "it")]}


@layout
def symbol_captured(build, broken):
    ours = app(build, library(build, "libours.so", defines=["work"]), calls=["work"])
    return after_global(library(build, "libtheirs.so", defines=["work"]), ours, broken)


@layout
def global_export_risk(build, broken):
    return {"target": SAMPLES / "global-clash/libapp.so" if broken else HEALTHY}


@layout
def unique_symbol_shared(build, broken):
    def holder(name, variable):
        return library(build, name, source=unique(variable, starts_empty=True) + reads(variable))

    return {"load": [holder("libone.so", "registry"), holder("libtwo.so", "registry" if broken else "other")]}


@layout
def coverage_build(build, broken):
    return {"target": build.library("libapp.so", defines=["work"], flags=["--coverage"] * broken)}


@layout
def executable_stack(build, broken):
    return {"target": build.library("libapp.so", flags=["-z", "execstack" if broken else "noexecstack"])}


@layout
def static_tls(build, broken):
    source = f'__attribute__((tls_model("initial-exec"))) __thread char room[{1 << 16 if broken else 8}];'
    return {"load": [build.library("libapp.so", source + "char *get(void) { return room; }")]}


@layout
def search_path_unsafe(build, broken):
    stub = build.library(f"{'stubs' if broken else 'lib'}/libcuda.so.1")
    return {"target": build.library("libapp.so", needs=[stub], runpath=stub.parent)}


@layout
def fast_math(build, broken):
    """Only older compilers add this object to a library by themselves."""
    return {"target": build.library("libapp.so", flags=["-l:crtfastmath.o"] * broken)}


@layout
def expectation(build, broken):
    return {"target": HEALTHY, "expect": {"blas": "openblas" if broken else "mkl"}}


@layout
def oversubscription(build, broken):
    return {"target": HEALTHY, "workers": 4, "cores": 4, "env": {"OMP_NUM_THREADS": 4 if broken else 1}}


@layout
def runtime_unused(build, broken):
    runtime = gomp(build)
    with zipfile.ZipFile(wheel := build.root / "app-1.0-py3-none-linux_x86_64.whl", "w") as archive:
        for file in (runtime, app(build, *([] if broken else [runtime]))):
            archive.write(file, file.name)
    return {"target": wheel}


@layout
def ignore_unused(build, broken):
    return {"target": HEALTHY if broken else TWO_OPENMP, "ignore": [{"rule": "openmp-multiple", "reason": "known"}]}


def _python_package(build, source):
    env = Venv(build.root / "env")
    env.module("app/__init__.py", source)
    return env, {"modules": ["app"], "python": env.folder}


@layout
def load_unread(build, broken):
    mode = "os.getpid() & 256" if broken else "os.RTLD_GLOBAL"
    env, keywords = _python_package(build, f"import ctypes, os\nctypes.CDLL(__path__[0] + '/libcore.so', {mode})")
    env.library("app/libcore.so")
    return keywords


@layout
def submodule_unloadable(build, broken):
    env, keywords = _python_package(build, "def use():\n    from . import part")
    env.extension("app/part", needs=["libabsent.so.1"] * broken)
    return keywords


@layout
def library_borrowed(build, broken):
    prefix = Prefix(build.root / "env")
    needed = build.library("node/libdep.so.1" if broken else "env/lib/libdep.so.1")
    prefix.program("bin/tool", needs=[needed], rpath=needed.parent)
    return {"target": prefix.root}


@layout
def library_gone(build, broken):
    prefix = Prefix(build.root)
    prefix.package("tool", prefix.opener("tool"), kernels := prefix.library("lib/libkernels.so.1"))
    if broken:
        kernels.unlink()
    return {"target": prefix.root}


@layout
def optional_part_unloadable(build, broken):
    prefix = Prefix(build.root)
    prefix.package("tool", prefix.opener("tool"), prefix.library("lib/tool/gpu.so", needs=["libgpu.so.1"] * broken))
    return {"target": prefix.root}


def _activated(build, script):
    prefix = Prefix(build.root)
    prefix.on_activation(script)
    return {"target": prefix.program("bin/tool")}


@layout
def activation_applied(build, broken):
    return _activated(build, "export LD_BIND_NOW=1" if broken else "export EDITOR=ed")


@layout
def activation_unread(build, broken):
    return _activated(build, "export LD_BIND_NOW=$(tool)" if broken else "export EDITOR=$(tool)")
