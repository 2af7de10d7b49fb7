"""Every test here runs against this machine's loader and, in the second tier, against other builds of glibc."""

import pytest

from tests.support import roots
from tests.support.build import Builder
from tests.support.comparison import Comparison
from tests.support.system import System


@pytest.fixture(scope="session", params=roots.systems("native", "glibc-2.17", "glibc-2.28", "glibc-2.41", "aarch64"))
def system(request, tmp_path_factory):
    if request.param == "native":
        return System.native()
    return roots.install(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture
def build(system, tmp_path):
    return Builder(tmp_path, system.compiler)


@pytest.fixture
def agreed(system, build):
    """Runs the loader and the auditor, requires the same answer from both, and returns the loader's."""
    return Comparison(system, build.root, shared=True)
