"""Environments as their distributions install them. Each has a command that uses it, and a library that it needs."""

import os
import subprocess
from typing import NamedTuple

from tests.field.installs import Install
from tests.support import real


def _debootstrap(to):
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirror = subprocess.check_output(query, text=True).split()[0]
    options = ["--variant=minbase", "--include=python3-numpy,curl,openssh-client"]
    subprocess.run(["debootstrap", *options, "bookworm", to, mirror], check=True, stdout=subprocess.DEVNULL)


real.RECIPES["debian-root"] = _debootstrap


class Stock(NamedTuple):
    install: Install
    command: str
    """For a shell, in the environment's folder. It must not change any file."""
    needed: str
    """A glob for a library that the command needs, and that the machine itself does not have."""
    warnings: tuple[str, ...] = ()
    """The rules that may warn. The reasons why a user would want each are model-labelled."""
    is_large: bool = False


def _python(code):
    return f"bin/python -B -c '{code}'"


def _scipy(blas):
    return Install(conda=f"python=3.11.17 scipy=1.17.1 libblas=*=*{blas}")


SOLVE = _python("import scipy.linalg; scipy.linalg.solve([[2.]], [1.])")
SITE = "lib/python3.11/site-packages"

STOCK = {
    "scipy-openblas": Stock(_scipy("openblas"), SOLVE, "lib/libcblas.so.3"),
    "scipy-mkl": Stock(Install(recipe="conda-mkl"), SOLVE, "lib/libmkl_core.so.2"),
    "scipy-blis": Stock(_scipy("blis"), SOLVE, "lib/libcblas.so.3"),
    "scipy-netlib": Stock(_scipy("netlib"), SOLVE, "lib/libcblas.so.3"),
    # Its OpenMP code calls an OpenBLAS that has its own threads, and conda-forge has a build that shares them.
    "r": Stock(
        Install(conda="r-base=4.6.1"),
        "R_HOME=$PWD/lib/R lib/R/bin/exec/R --vanilla -e 'solve(2)'",
        "lib/libicuuc.so.78",
        ("blas-thread-mix",),
    ),
    "octave": Stock(
        Install(conda="octave=10.3.0 libblas=*=*mkl"),
        "OCTAVE_HOME=$PWD MKL_INTERFACE_LAYER=LP64,GNU bin/octave-cli -H --eval 'dot([1i 2], [3 4i])'",
        "lib/libarpack.so.2",
        is_large=True,
    ),
    # It does not start on glibc 2.41, or on a node without zlib. SuiteSparse mixes threads as R does.
    "julia": Stock(
        Install(conda="julia=1.12.5"),
        "bin/julia --startup-file=no --compiled-modules=existing -e 'using LinearAlgebra; ones(9, 9)^2'",
        "lib/libutf8proc.so.3",
        ("blas-thread-mix", "executable-stack", "library-borrowed"),
    ),
    "petsc-mpich": Stock(
        Install(conda="python=3.11.17 petsc4py=3.25.6 mpi4py=4.1.1 mpich=5.0.1"),
        _python("from petsc4py import PETSc; PETSc.Vec().createSeq(3).norm()"),
        "lib/libscalapack.so",
    ),
    "gromacs-openmpi": Stock(
        Install(conda="openmpi=5.0.11 gromacs=2026.3"),
        "bin/ompi_info && bin.SSE2/gmx --version",
        "lib/libopen-pal.so.80",
    ),
    "torch-cuda": Stock(
        Install(pip="torch==2.5.1 torchvision==0.20.1 torchaudio==2.5.1"),
        _python("import torch, torchvision, torchaudio"),
        f"{SITE}/nvidia/cudnn/lib/libcudnn.so.9",
        is_large=True,
    ),
    # The libclang wheel that it requires loads libraries from the working folder.
    "tensorflow": Stock(
        Install(pip="tensorflow-cpu==2.20.0"),
        _python("import tensorflow"),
        f"{SITE}/tensorflow/libtensorflow_framework.so.2",
        ("search-path-unsafe",),
        is_large=True,
    ),
    "pyqt": Stock(
        Install(pip="PyQt5==5.15.11 PyQt5-Qt5==5.15.16"),
        _python("import PyQt5.QtWidgets"),
        f"{SITE}/PyQt5/Qt5/lib/libQt5Widgets.so.5",
    ),
    "debian": Stock(
        Install(recipe="debian-root"),
        "chroot . /usr/bin/python3 -B -c 'import numpy'",
        "usr/lib/*/libgfortran.so.5.*",
    ),
    # These four were chosen after the rest passed.
    "gdal": Stock(
        Install(conda="python=3.11.17 gdal=3.12.3 rasterio=1.4.4"),
        _python("import osgeo.gdal, rasterio"),
        "lib/libkmlbase.so.1",
        is_large=True,
    ),
    # Its UUID extension fails on a node without libuuid.
    "postgresql": Stock(
        Install(conda="postgresql=18.6 pgvector=0.8.1"), "bin/postgres -V", "lib/libicuuc.so.78", ("library-borrowed",)
    ),
    "ffmpeg": Stock(Install(conda="ffmpeg=9.0.2=gpl*"), "bin/ffmpeg -version", "lib/libopenh264.so.*", is_large=True),
    "jax-onnx-pyside-arrow": Stock(
        Install(pip="jax==0.10.2 onnxruntime==1.22.0 PySide6-Essentials==6.7.3 pyarrow==27.0.0"),
        _python("import jax, onnxruntime, pyarrow, PySide6.QtCore"),
        f"{SITE}/pyarrow/libarrow.so.*",
        is_large=True,
    ),
}


def chosen(*names):
    """Of some names, or of all, those to test. The large ones are only when LINKAUDIT_FIELD is `all`."""
    return [name for name in names or STOCK if not STOCK[name].is_large or os.environ.get("LINKAUDIT_FIELD") == "all"]
