"""A root is a world of its own: the auditor, outside it, must see what a process inside it sees."""

from pathlib import Path

import pytest

from auditor import audit
from auditor.errors import AuditError
from tests.support import roots
from tests.support.build import Builder
from tests.support.comparison import Comparison

pytestmark = pytest.mark.real


@pytest.fixture(params=["glibc-2.28", "glibc-2.41", "aarch64", "musl"])
def system(request, tmp_path):
    return roots.install(request.param, tmp_path / "root")


@pytest.fixture
def build(system):
    return Builder(system.root, system.compiler)


@pytest.fixture
def agreed(system):
    return Comparison(system, "/")


@pytest.mark.parametrize("destination", ["/store/libx.so", "../../../../../../../../store/libx.so"])
def test_links_stay_inside(build, agreed, destination):
    build.symlink("opt/libx.so", destination)
    build.library("opt/libapp.so", needs=[build.library("store/libx.so")], runpath="$ORIGIN")
    assert Path("/store/libx.so") in agreed.ldd("/opt/libapp.so").objects


def test_dot_dot_in_a_search_path_stays_inside(system, build, agreed, tmp_path):
    Builder(tmp_path, system.compiler).library("store/libx.so")
    build.library("opt/libapp.so", needs=[build.library("store/libx.so")], runpath="$ORIGIN/../../store")
    assert Path("/store/libx.so") in agreed.ldd("/opt/libapp.so").objects


def test_the_target_may_be_an_absolute_link(build, agreed):
    build.library("store/libapp.so")
    build.symlink("opt/libapp.so", "/store/libapp.so")
    assert agreed.ldd("/opt/libapp.so").objects[0] == Path("/store/libapp.so")


def test_nothing_of_this_machine_leaks_in(system, build, agreed, tmp_path):
    outside = Builder(tmp_path, system.compiler).library("outside/libx.so")
    build.symlink("opt/libx.so", outside)
    needs = ["libx.so", str(outside), "libgcc_s.so.1"]
    build.library("opt/libapp.so", needs=needs, runpath=f"$ORIGIN:{outside.parent}")
    assert agreed.ldd("/opt/libapp.so", LD_LIBRARY_PATH=outside.parent).missing == needs


def test_the_default_folders_are_those_of_its_loader(build, agreed):
    folders = ["usr/lib", "usr/lib64", "usr/local/lib", "usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu"]
    needs = [build.library(f"{folder}/lib{number}.so") for number, folder in enumerate(folders)]
    build.library("libapp.so", needs=needs)
    assert 0 < len(agreed.ldd("/libapp.so").missing) < len(needs)


@pytest.mark.parametrize("name", ["aarch64", "i386", "s390x"])
class TestOtherArchitectures:
    @pytest.fixture
    def system(self, name, tmp_path):
        return roots.install(name, tmp_path)

    @pytest.mark.parametrize("library", ["libm.so.6", "libresolv.so.2"])
    def test_load_order_and_bindings(self, system, agreed, library):
        (path,) = system.root.glob(f"usr/lib/*/{library}")
        target = "/" / path.relative_to(system.root)
        assert len(agreed.ldd(target).objects) == 3
        assert len(agreed.bindings(target).bindings) > 50

    def test_without_a_root_there_is_one_clear_error(self, system):
        (path,) = system.root.glob("usr/lib/*/libm.so.6")
        with pytest.raises(AuditError, match=r"libm\.so\.6: built for .*--sysroot"):
            audit(str(path))
