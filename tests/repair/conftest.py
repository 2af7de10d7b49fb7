import shutil

import pytest

from tests.support.command import SAMPLES


@pytest.fixture
def link(build):
    """Links a library in a folder that holds all the stand-in runtimes of the samples, which it names briefly."""
    for path in SAMPLES.glob("*/lib*"):
        if path.name not in ("libapp.so", "libplugin.so"):
            shutil.copy(path, build.root)

    def library(needs, calls="cblas_dgemm", name="libapp.so", **options):
        paths = [next(build.root.glob(f"lib*{need}.so*")) for need in needs.split()]
        return build.library(name, needs=paths, calls=calls.split(), **{"runpath": "$ORIGIN", **options})

    return library


@pytest.fixture
def masked(link):
    """A target that one edit repairs."""
    return link("openblas intel_lp64 sequential core")


@pytest.fixture
def copy(build):
    return build.root / "libfixed.so"
