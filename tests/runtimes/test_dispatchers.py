"""FlexiBLAS is followed to its back end, on stand-ins that are laid out as its manual says."""

import pytest

from auditor import audit
from tests.rules.layouts import app, library, openblas


@pytest.fixture
def caller(build):
    """FlexiBLAS's default is the reference BLAS, and it knows OpenBLAS too."""
    library(build, "lib/flexiblas/libflexiblas_netlib.so", defines=["RowMajorStrg", "dgemm_"])
    blas = openblas(build, "lib/libopenblas.so.0")
    build.library("lib/flexiblas/libflexiblas_openblas.so", needs=[blas], runpath="$ORIGIN/..")
    build.write("etc/flexiblasrc", "default = NETLIB\n[NETLIB]\nlibrary = libflexiblas_netlib.so\n")
    build.write("etc/flexiblasrc.d/OpenBLAS.conf", "[OpenBLAS]\n  library = libflexiblas_openblas.so\n  comment = 9%\n")
    dispatcher = library(build, "lib/libflexiblas.so.3", defines=["flexiblas_get_version", "dgemm_"])
    return app(build, dispatcher, calls=["dgemm_"], name="lib/libapp.so")


def answering(target, **env):
    report = audit(target, env=env)
    assert not report.findings
    return [calls.vendor for calls in report.processes[0].calls]


@pytest.mark.parametrize(
    ("value", "vendor"),
    [("", "netlib"), ("openblas", "openblas"), ("libflexiblas_openblas.so", "openblas"), ("misspelt", "netlib")],
)
def test_the_variable_chooses_among_the_back_ends(caller, value, vendor):
    assert answering(caller, FLEXIBLAS=value) == ["flexiblas", vendor]


def test_later_settings_override_and_damaged_ones_do_not(build, caller, monkeypatch):
    monkeypatch.setenv("HOME", str(build.write("home/.flexiblasrc", "default = OPENBLAS").parent))
    assert answering(caller) == ["flexiblas", "openblas"]
    assert answering(caller, FLEXIBLAS_CONFIG=build.write("own", "default = netlib")) == ["flexiblas", "netlib"]
    assert answering(caller, FLEXIBLAS_CONFIG=build.write("bad", b"[\n=\n\xff")) == ["flexiblas", "openblas"]


@pytest.mark.parametrize(("wanted", "is_met"), [("flexiblas", True), ("netlib", True), ("openblas", False)])
def test_either_may_be_declared(caller, wanted, is_met):
    assert audit(caller, expect={"blas": wanted}).passed == is_met


def test_a_back_end_that_cannot_load_fails(build, caller):
    (build.root / "lib/libopenblas.so.0").unlink()
    build.library("lib/flexiblas/libflexiblas_openblas.so", needs=["libopenblas-gone.so.0"])
    assert audit(caller).passed
    assert [each.rule for each in audit(caller, env={"FLEXIBLAS": "openblas"}).findings] == ["library-missing"]


def test_libblastrampoline_opens_each_of_a_list(build):
    dispatcher = library(build, "libblastrampoline.so.5", defines=["lbt_forward", "dgemm_", "dgemm_64_"])
    back_ends = f"{openblas(build)}!64_;{library(build, 'libblas.so.3', defines=['RowMajorStrg', 'dgemm_'])}"
    caller = app(build, dispatcher, calls=["dgemm_"])
    assert answering(caller) == ["blastrampoline"]
    assert answering(caller, LBT_DEFAULT_LIBS=back_ends) == ["blastrampoline", "openblas", "netlib"]
