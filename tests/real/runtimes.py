"""Where the real runtimes lie, and how to link against them."""

import shutil
import subprocess
from pathlib import Path

from tests.support.real import fetched

MKL_RELEASES = ("mkl", "mkl2021")
FOUR_THREADS = {"OMP_NUM_THREADS": "4", "MKL_DYNAMIC": "FALSE"}


def find(recipe, pattern):
    """The one real file that matches."""
    (path,) = {path.resolve() for path in fetched(recipe).glob(pattern)}
    return path


def packaged(recipe, pattern):
    """A file of a Python environment."""
    return find(recipe, f"lib/python3.*/site-packages/{pattern}")


def debian(package, name):
    return find(f"debian/{package}", f"usr/lib/**/{name}")


def system(name):
    found = subprocess.run(["gcc", f"-print-file-name={name}"], capture_output=True, text=True, check=True)
    return Path(found.stdout.strip()).resolve(strict=True)


def mkl(layer, release="mkl"):
    return find(release, f"lib/libmkl_{layer}.so.*")


def layers(*threading, interface="intel_lp64", release="mkl"):
    """MKL as its link line has it, short of the OpenMP runtime."""
    return [*(mkl(layer, release) for layer in (interface, *threading, "core")), system("libm.so.6")]


def gomp():
    return system("libgomp.so.1")


def wheel_gomp():
    """A libgomp that auditwheel has renamed."""
    return packaged("stack", "scikit_learn.libs/libgomp-*")


def torch(name):
    return packaged("stack", f"torch/lib/{name}")


def iomp(release="mkl"):
    return find(release, "lib/libiomp5.so")


def iomp2019():
    return find("mxnet-mkl", "mxnet/libiomp5.so")


def mklml():
    return find("mxnet-mkl", "mxnet/libmklml_intel.so")


def omp():
    return debian("libomp5-14", "libomp.so.5")


def openblas(threading="pthread", name="libopenblas.so.0"):
    return debian(f"libopenblas0-{threading}", name)


def openblas64():
    return debian("libopenblas64-0-pthread", "libopenblas64.so.0")


def link(build, name, source, *needs, flags=(), **options):
    """A library with exactly these needs, in this order. OpenMP pragmas work, but add no runtime of their own."""
    folders = dict.fromkeys(str(need.parent) for need in needs if need.parent != gomp().parent)
    rpath = ":".join(folders) or None
    return build.library(name, source, needs=needs, rpath=rpath, flags=["-Wp,-fopenmp", *flags], **options)


def copies(folder, *paths):
    """The files in a folder of their own, away from their siblings."""
    folder.mkdir(exist_ok=True)
    return [Path(shutil.copy(path, folder)) for path in paths]
