"""The folders in which one name is looked for."""

import os
import stat

import pytest

from auditor import audit
from tests.support import oracle
from tests.support.patching import add_dynamic_entry
from tests.support.roots import only_on


@pytest.fixture
def copies(build):
    """Two candidates for libx.so."""
    return build.library("one/libx.so"), build.library("two/libx.so")


def test_rpath_beats_ld_library_path(build, agreed, copies):
    one, two = copies
    app = build.library("libapp.so", needs=[one], rpath="$ORIGIN/one")
    assert agreed.ldd(app, LD_LIBRARY_PATH=two.parent).among(*copies) == [one]


def test_ld_library_path_beats_runpath(build, agreed, copies):
    one, two = copies
    app = build.library("libapp.so", needs=[one], runpath="$ORIGIN/one")
    assert agreed.ldd(app, LD_LIBRARY_PATH=two.parent).among(*copies) == [two]


def test_runpath_beats_the_system(build, agreed):
    own = build.library("libm.so.6")
    assert own in agreed.ldd(build.library("liba.so", needs=["libm.so.6"], runpath="$ORIGIN")).objects
    assert not agreed.ldd(build.library("libb.so", needs=["libm.so.6"])).missing


def test_rpath_is_inherited_and_runpath_is_not(build, agreed):
    middle = build.library("lib/libmiddle.so", needs=[build.library("lib/libx.so")])
    assert agreed.ldd(build.library("liba.so", needs=[middle], rpath="$ORIGIN/lib")).missing == []
    assert agreed.ldd(build.library("libb.so", needs=[middle], runpath="$ORIGIN/lib")).missing == ["libx.so"]


def test_the_nearest_rpath_comes_first(build, agreed, copies):
    middle = build.library("libmiddle.so", needs=["libx.so"], rpath="$ORIGIN/two")
    app = build.library("libapp.so", needs=[middle], rpath="$ORIGIN:$ORIGIN/one")
    assert agreed.ldd(app).among(*copies) == [copies[1]]


@pytest.mark.parametrize("runpath", ["/absent", ""])
def test_any_runpath_turns_off_inherited_rpaths(build, agreed, copies, runpath):
    middle = build.library("libmiddle.so", needs=["libx.so"], runpath=runpath)
    assert agreed.ldd(build.library("libapp.so", needs=[middle], rpath="$ORIGIN:$ORIGIN/one")).missing == ["libx.so"]


def test_runpath_voids_the_rpath_of_the_same_object(build, agreed, copies):
    inner = build.library("two/libinner.so", needs=["libleaf.so"])
    build.library("one/libleaf.so")
    app = build.library("libapp.so", needs=["libx.so", inner], rpath="$ORIGIN/one:$ORIGIN/two")
    seen = agreed.ldd(add_dynamic_entry(app, "DT_RUNPATH", "$ORIGIN/two"))
    assert seen.among(*copies) == [copies[1]]
    assert seen.missing == ["libleaf.so"]


def test_an_ancestor_with_runpath_does_not_end_the_chain(build, agreed, copies):
    inner = build.library("two/libinner.so", needs=["libx.so"])
    middle = build.library("libmiddle.so", needs=[inner], runpath="$ORIGIN/two")
    app = build.library("libapp.so", needs=[middle], rpath="$ORIGIN:$ORIGIN/one")
    assert agreed.ldd(app).among(*copies) == [copies[0]]


def test_only_ld_library_path_splits_on_semicolons(build, agreed, copies):
    folders = f"/absent;{copies[0].parent}"
    app = build.library("libapp.so", needs=["libx.so"], runpath=folders)
    assert agreed.ldd(app).missing == ["libx.so"]
    assert agreed.ldd(app, LD_LIBRARY_PATH=folders).missing == []


@pytest.mark.parametrize("folders", [":/absent", "/absent:", "/absent::/gone", ".", "one/.."])
class TestTheWorkingFolder:
    def test_in_ld_library_path(self, build, agreed, folders, copies):
        x = build.library("libx.so")
        assert x in agreed.ldd(build.library("app/libapp.so", needs=[x]), LD_LIBRARY_PATH=folders).objects

    def test_in_a_tag(self, build, agreed, folders, copies):
        x = build.library("libx.so")
        assert x in agreed.ldd(build.library("app/libapp.so", needs=[x], runpath=folders)).objects


def test_an_empty_list_is_not_the_working_folder(build, agreed):
    app = build.library("app/libapp.so", needs=[build.library("libx.so")], runpath="")
    assert agreed.ldd(app, LD_LIBRARY_PATH="").missing == ["libx.so"]


def test_a_name_with_a_slash_is_opened_from_the_working_folder(build, agreed, copies):
    build.library("app/one/libx.so")
    app = build.library("app/libapp.so", needs=["one/libx.so"], runpath="$ORIGIN")
    assert copies[0] in agreed.ldd(app).objects


def test_dot_dot_follows_the_link_before_it(build, agreed):
    physical, textual = build.library("far/libx.so"), build.library("libx.so")
    build.write("far/inside/keep", "")
    build.symlink("link", "far/inside")
    app = build.library("libapp.so", needs=["libx.so"], runpath="$ORIGIN/link/..")
    assert agreed.ldd(app).among(physical, textual) == [physical]


@pytest.mark.parametrize("step", ["absent", "libx.so"])
def test_dot_dot_cannot_undo_a_step_that_is_no_folder(build, agreed, step):
    app = build.library("libapp.so", needs=[build.library("libx.so")], runpath=f"$ORIGIN/{step}/..")
    assert agreed.ldd(app).missing == ["libx.so"]


def test_nodeflib_drops_the_system_folders_for_that_object_only(build, agreed):
    child = build.library("libchild.so", needs=["libm.so.6"])
    flags = ["-Wl,-z,nodefaultlib", "-nostdlib"]
    seen = agreed.ldd(build.library("libapp.so", needs=["libm.so.6", child], runpath="$ORIGIN", flags=flags))
    assert seen.missing == ["libm.so.6"]
    assert child in seen.parents.values()


@pytest.mark.real  # Only root can give a file to a group that it is not in.
@only_on("native")
def test_a_set_gid_program_ignores_the_environment_and_its_own_origin(system, build, agreed, copies):
    trusted, preload = build.library("three/libx.so"), build.library("libpre.so")
    host = agreed.host(needs=["libx.so"], runpath=f"$ORIGIN/one:{trusted.parent}")
    os.chown(host, -1, os.getegid() + 1)
    host.chmod(0o755 | stat.S_ISGID)
    env = {"LD_LIBRARY_PATH": str(copies[1].parent), "LD_PRELOAD": str(preload)}
    seen = oracle.run_host(system, str(host), [], env, build.root)
    assert seen.among(trusted, preload, *copies) == [trusted]
    assert [found.path for found in audit(host, env=env).processes[0].objects] == list(map(str, seen.objects))
