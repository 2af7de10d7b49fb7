"""The versions of CUDA's libraries are those that the libraries give when they are asked. That needs no GPU."""

import subprocess
import sys

import pytest

from auditor import audit
from tests.field.installs import Install
from tests.real.stock import STOCK, chosen

pytestmark = pytest.mark.real

ASK = """
import ctypes, sys
library, number = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
result = getattr(library, sys.argv[2])(ctypes.byref(number))
print(number.value or result)
"""
LIBRARIES = {
    "cudart": ("cudaRuntimeGetVersion", (1000, 10)),
    "cublasLt": ("cublasLtGetVersion", (10000, 100, 1)),
    "cudnn": ("cudnnGetVersion", (10000, 100, 1)),
    "cufft": ("cufftGetVersion", (1000, 100, 1)),
    "curand": ("curandGetVersion", (1000, 100, 1)),
    "cusolver": ("cusolverGetVersion", (1000, 100, 1)),
    "nccl": ("ncclGetVersion", (10000, 100, 1)),
}


def library_in(folder, name):
    (path,) = folder.glob(f"lib/*/site-packages/nvidia/*/lib/lib{name}.so.*")
    return path


@pytest.mark.parametrize(
    "wheel", ["nvidia-cuda-runtime-cu11==11.8.89", "nvidia-cuda-runtime-cu12==12.4.127", "nvidia-cuda-runtime==13.0.96"]
)
def test_the_runtime_of_each_release(wheel):
    """Before release 12 it does not answer without a driver, so the wheel's version stands in."""
    (runtime,) = audit(library_in(Install(pip=wheel).folder(), "cudart")).processes[0].runtimes
    assert (runtime.vendor, runtime.version) == ("cudart", wheel.partition("==")[2].rpartition(".")[0])


if chosen("torch-cuda"):

    @pytest.mark.parametrize("name", LIBRARIES)
    def test_the_libraries_of_pytorch(name):
        path, (function, places) = library_in(STOCK["torch-cuda"].install.folder(), name), LIBRARIES[name]
        said = int(subprocess.check_output([sys.executable, "-c", ASK, path, function]))
        runtime = audit(path).processes[0].runtimes[0]
        listed = sum(int(part) * place for part, place in zip(runtime.version.split("."), places, strict=True))
        assert (runtime.kind, listed) == ("cuda", said)
