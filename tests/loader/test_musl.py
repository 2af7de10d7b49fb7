"""Where musl's loader differs from glibc's."""

import pytest

from tests.support import roots
from tests.support.patching import add_dynamic_entry, set_visibility
from tests.support.snippets import reads, unique, versioned

pytestmark = pytest.mark.real


@pytest.fixture(params=["musl", "musl-1.2.5"])
def system(request, tmp_path_factory):
    return roots.install(request.param, tmp_path_factory.mktemp("musl"))


@pytest.fixture
def copies(build):
    return build.library("one/libx.so"), build.library("two/libx.so")


class TestSearch:
    def test_ld_library_path_beats_rpath(self, build, agreed, copies):
        app = build.program("app", needs=["libx.so"], rpath="$ORIGIN/one")
        assert agreed.ldd(app, LD_LIBRARY_PATH=copies[1].parent).among(*copies) == [copies[1]]

    def test_runpath_is_inherited(self, build, agreed, copies):
        middle = build.library("libmiddle.so", needs=["libx.so"], runpath="/absent")
        assert (
            copies[0] in agreed.ldd(build.library("libapp.so", needs=[middle], runpath="$ORIGIN:$ORIGIN/one")).objects
        )

    def test_an_opened_library_inherits_the_runpath_of_the_host(self, build, agreed, copies):
        plugin = build.library("libplugin.so", needs=["libx.so"])
        assert copies[0] in agreed.dlopen(f"local:{plugin}", host=agreed.host(runpath="$ORIGIN/one")).objects

    @pytest.mark.parametrize("listed", [True, False])
    def test_the_path_file_replaces_the_default_folders(self, system, build, agreed, copies, listed):
        build.library(system.outside("/usr/local/lib/libx.so"))
        if listed:
            build.write(system.outside("/etc/ld-musl-x86_64.path"), f"/absent\n{copies[0].parent}:/gone\n")
        seen = agreed.ldd(build.program("app", needs=["libx.so"]))
        assert (seen.missing, seen.among(*copies)) == ([], [copies[0]] * listed)

    def test_sonames_are_not_matched(self, build, agreed):
        renamed, x = build.library("libvendored.so", soname="libx.so"), build.library("libx.so")
        app = build.program("app", needs=["libvendored.so", "libx.so"], runpath="$ORIGIN")
        assert agreed.ldd(app).among(renamed, x) == [renamed, x]

    def test_a_second_name_for_a_file_is_not_remembered(self, build, agreed):
        build.symlink("one/liby.so", build.library("one/libx.so"))
        other = build.library("two/liby.so")
        user = build.library("one/libuser.so", needs=["liby.so"], runpath="$ORIGIN/../two")
        app = build.program("app", needs=["libx.so", "liby.so", user], runpath="$ORIGIN/one")
        assert other in agreed.ldd(app).objects

    def test_a_cycle_back_to_the_target_loads_it_again(self, build, agreed):
        app = build.library("libapp.so", needs=["libb.so"], runpath="$ORIGIN")
        b = build.library("libb.so", needs=[app])
        assert agreed.ldd(app).among(app, b) == [app, b, app]

    @pytest.mark.parametrize("folders", ["/absent;{}", ":", "$ORIGIN/one"])
    def test_ld_library_path_has_no_semicolons_empty_elements_or_tokens(self, build, agreed, copies, folders):
        app = build.program("app", needs=[build.library("libx.so")])
        assert agreed.ldd(app, LD_LIBRARY_PATH=folders.format(copies[0].parent)).missing == ["libx.so"]

    def test_any_token_but_origin_voids_the_whole_tag(self, build, agreed, copies):
        assert agreed.ldd(build.program("app", needs=["libx.so"], runpath="$ORIGIN/one:/$LIB")).missing == ["libx.so"]

    def test_a_needed_name_has_no_tokens(self, build, agreed, copies):
        assert agreed.ldd(build.program("app", needs=["$ORIGIN/one/libx.so"])).missing

    def test_there_are_no_subfolders_and_no_filters(self, build, agreed):
        special = [build.library(name) for name in ("glibc-hwcaps/x86-64-v2/libx.so", "tls/libx.so", "libreal.so")]
        x = build.library("libx.so", flags=["-Wl,--filter=libreal.so"])
        assert agreed.ldd(build.program("app", needs=["libx.so"], runpath="$ORIGIN")).among(x, *special) == [x]

    def test_the_first_file_that_opens_is_final(self, build, agreed, copies):
        build.write("one/libx.so", "not a library\n" * 10)
        assert agreed.ldd(build.program("app", needs=["libx.so"], runpath="$ORIGIN/one:$ORIGIN/two")).missing

    def test_a_file_of_another_class_is_not_passed_over(self, build, agreed, copies):
        build.library("one/libx.so", compiler="gcc -m32", flags=["-nostdlib"])
        assert agreed.ldd(build.program("app", needs=["libx.so"], runpath="$ORIGIN/one:$ORIGIN/two")).missing

    @pytest.mark.parametrize("name", ["libm.so.6", "libpthread.so.0", "libdl.so", "libc.musl-x86_64.so.1"])
    def test_the_parts_of_the_c_library_all_mean_the_loader(self, build, agreed, name):
        decoy = build.library(name)
        seen = agreed.ldd(build.library("libapp.so", needs=[decoy], runpath="$ORIGIN"))
        assert (len(seen.objects), seen.missing) == (2, [])

    def test_a_copy_of_the_c_library_means_the_loader(self, system, build, agreed):
        copy = build.write("libcopy.so", system.outside(system.interpreter).read_bytes())
        assert copy not in agreed.ldd(build.program("app", needs=["libcopy.so"], runpath="$ORIGIN")).objects

    def test_preloads_come_before_needs(self, build, agreed, copies):
        preload = build.library("libpre.so")
        app = build.program("app", needs=["libx.so"], runpath="$ORIGIN/one")
        assert agreed.ldd(app, LD_PRELOAD=preload).among(preload, *copies) == [preload, copies[0]]

    def test_preloads_get_no_help_from_the_paths_of_the_program(self, build, agreed, copies):
        app = build.program("app", runpath="$ORIGIN/one")
        assert agreed.ldd(app, LD_PRELOAD="libx.so").among(*copies) == []
        assert agreed.ldd(app, LD_PRELOAD=build.library("libpre.so", needs=["libx.so"])).missing == ["libx.so"]


class TestBinding:
    @pytest.fixture
    def first(self, build):
        return build.library("libfirst.so", defines=["f"])

    @pytest.fixture
    def own(self, build):
        return build.library("libown.so", defines=["f"], calls=["f"])

    @pytest.mark.parametrize("mode", ["local", "global"])
    def test_only_a_global_library_serves_later_ones(self, agreed, first, own, mode):
        seen = agreed.dlopen(f"{mode}:{first}", f"local:{own}")
        assert seen.providers(own, "f") == {first if mode == "global" else own}

    def test_deepbind_dt_symbolic_and_protected_change_nothing(self, agreed, first, own):
        set_visibility(add_dynamic_entry(own, "DT_SYMBOLIC"), "f", "protected")
        assert agreed.dlopen(f"global:{first}", f"deepbind:{own}").providers(own, "f") == {first}

    def test_unique_acts_as_global(self, build, agreed):
        a, b = (build.library(name, unique("u") + reads("u")) for name in ("liba.so", "libb.so"))
        assert agreed.dlopen(f"local:{a}", f"local:{b}").providers(b, "u") == {b}

    @pytest.mark.parametrize(("definition", "accepted"), [("f@@V2", True), ("f@V1", False)])
    def test_versions_only_hide_definitions_that_are_not_the_default(self, build, agreed, definition, accepted):
        first = build.library("libfirst.so", versioned(definition), versions="V1 {}; V2 {};")
        named = build.library("libnamed.so", defines=["f"], versions="V1 { f; };")
        user = build.library("libuser.so", calls=["f"], needs=[named], runpath="$ORIGIN")
        seen = agreed.dlopen(f"global:{first}", f"local:{user}")
        assert seen.providers(user, "f") == {first if accepted else named}

    def test_an_indirect_function_is_no_definition(self, build, agreed):
        source = '__asm__(".text; .globl f; .type f, @gnu_indirect_function; f: ret");'
        user = build.library("libuser.so", calls=["f"], needs=[build.library("libx.so", source)], runpath="$ORIGIN")
        assert agreed.dlopen(f"local:{user}").undefined == {"f"}

    def test_the_names_of_large_file_functions_bind_to_the_c_library(self, build, agreed):
        user = build.library("libuser.so", calls=["fopen64", "stat64"])
        assert len(agreed.dlopen(f"local:{user}").providers(user, "fopen64")) == 1
