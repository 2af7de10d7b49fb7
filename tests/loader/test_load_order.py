"""Which objects are loaded, and in what order."""

import os

import pytest

from auditor import audit
from tests.support import oracle
from tests.support.patching import drop_section_headers
from tests.support.roots import SINCE_2_28, only_on


def test_the_walk_is_breadth_first(build, agreed):
    deep = build.library("libdeep.so")
    first = build.library("libfirst.so", needs=[deep], runpath="$ORIGIN")
    second = build.library("libsecond.so")
    app = build.library("libapp.so", needs=[first, second], runpath="$ORIGIN")
    assert agreed.ldd(app).among(deep, first, second) == [first, second, deep]


def test_a_cycle_loads_each_object_once(build, agreed):
    a = build.library("liba.so", needs=["libb.so"], runpath="$ORIGIN")
    b = build.library("libb.so", needs=["liba.so", "libb.so"], runpath="$ORIGIN")
    assert agreed.ldd(a).among(a, b) == [a, b]


def test_a_cycle_back_to_a_target_without_soname_loads_it_again_since_2_31(system, build, agreed):
    app = build.library("libapp.so", soname=None, needs=["libb.so"], runpath="$ORIGIN")
    b = build.library("libb.so", needs=["libapp.so"], runpath="$ORIGIN")
    assert agreed.ldd(app).among(app, b) == ([app, b, app] if system.glibc >= (2, 31) else [app, b])


@only_on("glibc-2.28")
def test_a_name_that_led_to_the_target_is_remembered(build, agreed):
    other = build.library("two/libapp.so")
    user = build.library("libuser.so", needs=[other], runpath="$ORIGIN/two")
    app = build.library("libapp.so", soname=None, needs=["libapp.so", user], runpath="$ORIGIN")
    assert agreed.ldd(app).among(app, other) == [app]


def test_a_soname_satisfies_a_later_need(build, agreed):
    renamed = build.library("libvendored.so", soname="libx.so")
    other = build.library("libx.so")
    app = build.library("libapp.so", needs=["libvendored.so", "libx.so"], runpath="$ORIGIN")
    assert agreed.ldd(app).among(renamed, other) == [renamed]


def test_a_requested_name_satisfies_a_later_need(build, agreed):
    first = build.library("one/libx.so", soname=None)
    other = build.library("two/libx.so", soname=None)
    user = build.library("one/libuser.so", needs=["libx.so"], runpath="$ORIGIN/../two")
    app = build.library("libapp.so", needs=["libx.so", user], runpath="$ORIGIN/one")
    assert agreed.ldd(app).among(first, other) == [first]


def test_a_file_loaded_by_path_does_not_answer_to_its_base_name(build, agreed):
    by_path = build.library("one/libx.so", soname=None)
    by_name = build.library("two/libx.so", soname=None)
    app = build.library("libapp.so", needs=[str(by_path), "libx.so"], runpath="$ORIGIN/two")
    assert agreed.ldd(app).among(by_path, by_name) == [by_path, by_name]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_with_a_loaded_inode_is_that_object(build, agreed, link):
    x = build.library("libx.so", soname=None)
    link(x, build.root / "liby.so")
    seen = agreed.ldd(build.library("libapp.so", needs=["libx.so", "liby.so"], runpath="$ORIGIN"))
    assert seen.among(x, build.root / "liby.so") == [x]
    assert not seen.missing


def test_a_name_that_led_to_a_loaded_inode_is_remembered(build, agreed):
    x = build.library("libx.so", soname=None)
    build.symlink("liby.so", x)
    pathless = build.library("libpathless.so", needs=["liby.so"])
    assert not agreed.ldd(build.library("libapp.so", needs=["libx.so", "liby.so", pathless], runpath="$ORIGIN")).missing


def test_two_files_that_share_a_soname_are_both_loaded(build, agreed):
    a, b = (build.library(name, soname="libsame.so") for name in ("liba.so", "libb.so"))
    app = build.library("libapp.so", needs=["liba.so", "libb.so"], runpath="$ORIGIN")
    assert agreed.ldd(app).among(a, b) == [a, b]


def test_only_the_first_requester_lends_its_rpath(build, agreed):
    build.library("private/libleaf.so")
    shared = build.library("libshared.so", needs=["libleaf.so"])
    first = build.library("libfirst.so", needs=[shared], rpath="$ORIGIN")
    second = build.library("libsecond.so", needs=[shared], rpath="$ORIGIN:$ORIGIN/private")
    for needs, missing in [([first, second], ["libleaf.so"]), ([second, first], [])]:
        assert agreed.ldd(build.library("libapp.so", needs=needs, runpath="$ORIGIN"), routes=False).missing == missing


def test_failures_are_not_remembered(build, agreed):
    x = build.library("private/libx.so")
    blind = build.library("libblind.so", needs=[x])
    sighted = build.library("libsighted.so", needs=[x], runpath="$ORIGIN/private")
    seen = agreed.ldd(build.library("libapp.so", needs=[x, blind, sighted], runpath="$ORIGIN"))
    assert seen.missing == ["libx.so", "libx.so"]
    assert x in seen.objects


def test_section_headers_are_not_needed(build, agreed):
    x = build.library("libx.so", defines=["f"], versions="V1 { f; };")
    app = build.library("libapp.so", calls=["f"], needs=[x], runpath="$ORIGIN")
    drop_section_headers(x)
    assert agreed.bindings(drop_section_headers(app)).providers(app, "f") == {x}


def test_the_loader_is_listed_where_it_is_first_needed(system, build, agreed):
    x = build.library("libx.so")
    seen = agreed.ldd(build.program("app", needs=[os.path.basename(system.interpreter), x], runpath="$ORIGIN"))
    assert seen.objects[2] == x


def test_a_library_that_needs_nothing_loads_nothing(build, agreed):
    alone = build.library("libalone.so", flags=["-nostdlib"])
    assert agreed.ldd(alone).objects == [alone]


class TestPreloads:
    def test_they_come_between_the_target_and_its_needs(self, build, agreed):
        deep, need = build.library("libdeep.so"), build.library("libneed.so")
        preload = build.library("libpre.so", needs=[deep], runpath="$ORIGIN")
        app = build.library("libapp.so", needs=[need], runpath="$ORIGIN")
        assert agreed.ldd(app, LD_PRELOAD=preload).among(app, deep, need, preload) == [app, preload, need, deep]

    @pytest.mark.parametrize("separator", [":", " ", " :: "])
    def test_the_list_splits_on_colons_and_spaces(self, build, agreed, separator):
        a, b = build.library("liba.so"), build.library("libb.so")
        assert agreed.ldd(build.program("app"), LD_PRELOAD=f"{b}{separator}{a}:{b}").among(a, b) == [b, a]

    def test_the_main_program_requests_them(self, build, agreed):
        a, b = build.library("lib/liba.so"), build.library("other/libb.so")
        app = build.program("app", runpath="$ORIGIN/lib")
        assert agreed.ldd(app, LD_PRELOAD="liba.so $ORIGIN/other/libb.so").among(a, b) == [a, b]

    def test_their_needs_inherit_the_rpath_of_the_main_program(self, build, agreed):
        x = build.library("lib/libx.so")
        app = build.program("app", rpath="$ORIGIN/lib")
        assert x in agreed.ldd(app, LD_PRELOAD=build.library("libpre.so", needs=[x])).objects

    def test_unusable_entries_are_skipped(self, build, agreed):
        text, good = build.write("libtext.so", "x" * 100), build.library("libgood.so")
        assert good in agreed.ldd(build.program("app"), LD_PRELOAD=f"libabsent.so {text} {good}").objects

    def test_one_satisfies_a_need_by_its_soname(self, build, agreed):
        usual, stand_in = build.library("libx.so"), build.library("libother.so", soname="libx.so")
        app = build.program("app", needs=[usual], runpath="$ORIGIN")
        assert agreed.ldd(app, LD_PRELOAD=stand_in).among(usual, stand_in) == [stand_in]


@pytest.mark.parametrize("kind", ["filter", "auxiliary"])
class TestFilters:
    @staticmethod
    def facade(build, kind, *names, **options):
        flags = [f"-Wl,--{kind}={name}" for name in names]
        return build.library("libfacade.so", runpath="$ORIGIN", flags=flags, **options)

    def test_a_filtee_goes_before_the_object_that_names_it(self, build, agreed, kind):
        filtee = build.library("libreal.so", defines=["f"])
        facade = self.facade(build, kind, "libreal.so", defines=["f"])
        app = build.library("libapp.so", calls=["f"], needs=[facade], runpath="$ORIGIN")
        assert agreed.ldd(app).among(facade, filtee) == [filtee, facade]
        assert agreed.bindings(app).providers(app, "f") == {filtee}

    def test_a_filtee_that_is_already_queued_moves_forward(self, build, agreed, kind):
        filtee, between = build.library("libreal.so"), build.library("libbetween.so")
        facade = self.facade(build, kind, "libreal.so")
        app = build.library("libapp.so", needs=[facade, between, filtee], runpath="$ORIGIN")
        assert agreed.ldd(app).among(facade, filtee, between) == [filtee, facade, between]

    def test_a_filtee_that_is_already_ahead_stays(self, build, agreed, kind):
        filtee, between = build.library("libreal.so"), build.library("libbetween.so")
        facade = self.facade(build, kind, "libreal.so")
        app = build.library("libapp.so", needs=[filtee, between, facade], runpath="$ORIGIN")
        assert agreed.ldd(app).among(facade, filtee, between) == [filtee, between, facade]

    def test_the_needs_of_a_filtee_come_before_those_of_later_objects(self, build, agreed, kind):
        one, two, three = (build.library(f"lib{number}.so") for number in (1, 2, 3))
        build.library("libreal.so", needs=[two], runpath="$ORIGIN")
        facade = self.facade(build, kind, "libreal.so", needs=[one])
        later = build.library("liblater.so", needs=[three], runpath="$ORIGIN")
        app = build.library("libapp.so", needs=[facade, later], runpath="$ORIGIN")
        assert agreed.ldd(app).among(one, two, three) == [one, two, three]

    @only_on("native")
    def test_the_filtee_of_the_target_is_listed_although_ldd_hides_it(self, system, build, agreed, kind):
        filtee = build.library("libreal.so")
        facade = self.facade(build, kind, "libreal.so")
        assert filtee not in oracle.ldd(system, str(facade), {}, build.root).objects
        assert filtee in agreed.dlopen(f"local:{facade}").objects
        assert str(filtee) in [found.path for found in audit(facade).processes[0].objects]

    def test_only_a_missing_auxiliary_is_harmless(self, build, agreed, kind):
        seen = agreed.dlopen(f"local:{self.facade(build, kind, 'libabsent.so')}")
        assert bool(seen.failure) == (kind == "filter")

    @SINCE_2_28
    def test_the_filtee_of_an_opened_library_goes_before_it(self, build, agreed, kind):
        filtee = build.library("libreal.so", defines=["f"])
        facade = self.facade(build, kind, "libreal.so", defines=["f"], calls=["f"])
        assert agreed.dlopen(f"local:{facade}").providers(facade, "f") == {filtee}
