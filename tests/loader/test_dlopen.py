"""Sequences of dlopen, and how they differ from what ldd shows."""

import pytest


@pytest.fixture
def provider(build):
    return build.library("libprovider.so", defines=["f"])


@pytest.fixture
def own(build):
    """Defines f and calls it."""
    return build.library("libown.so", defines=["f"], calls=["f"])


def group(build, name, *needs):
    return build.library(name, needs=needs, runpath="$ORIGIN")


class TestScopes:
    def test_a_local_library_offers_nothing_to_the_next(self, build, agreed, provider):
        user = build.library("libuser.so", calls=["f"])
        assert agreed.dlopen(f"local:{provider}", f"local:{user}").undefined == {"f"}

    def test_global_appends_the_whole_closure(self, build, agreed, provider, own):
        top = group(build, "libtop.so", provider)
        assert agreed.dlopen(f"global:{top}", f"local:{own}").providers(own, "f") == {provider}

    def test_the_host_comes_before_everything(self, agreed, provider, own):
        host = agreed.host(defines=["f"], flags=["-rdynamic"])
        assert agreed.dlopen(f"global:{provider}", f"local:{own}", host=host).providers(own, "f") == {host}

    def test_the_c_library_of_any_host_comes_before_an_opened_library(self, build, agreed):
        x = build.library("libx.so", defines=["getpid"], calls=["getpid"])
        (provider,) = agreed.dlopen(f"local:{x}").providers(x, "getpid")
        assert provider.name.startswith("libc")

    def test_promotion_appends_at_that_moment(self, build, agreed, provider, own):
        later = build.library("liblater.so", defines=["f"])
        seen = agreed.dlopen(f"local:{provider}", f"global:{later}", f"global:{provider}", f"local:{own}")
        assert seen.providers(own, "f") == {later}

    def test_a_dependency_can_be_promoted(self, build, agreed, provider, own):
        top = group(build, "libtop.so", provider)
        assert agreed.dlopen(f"local:{top}", f"global:{provider}", f"local:{own}").providers(own, "f") == {provider}

    def test_nothing_demotes(self, agreed, provider, own):
        seen = agreed.dlopen(f"global:{provider}", f"local:{provider}", f"local:{own}")
        assert seen.providers(own, "f") == {provider}

    def test_deepbind_comes_before_the_global_scope_and_preloads(self, agreed, provider, own):
        assert agreed.dlopen(f"deepbind:{own}", LD_PRELOAD=provider).providers(own, "f") == {own}

    def test_deepbind_falls_back_on_the_global_scope(self, build, agreed, provider):
        user = build.library("libuser.so", calls=["f"])
        assert agreed.dlopen(f"global:{provider}", f"deepbind:{user}").providers(user, "f") == {provider}

    def test_deepbind_leaves_loaded_objects_alone(self, build, agreed, provider, own):
        top = group(build, "libtop.so", own)
        assert agreed.dlopen(f"global:{provider}", f"local:{own}", f"deepbind:{top}").providers(own, "f") == {provider}

    def test_a_shared_dependency_keeps_the_bindings_of_its_first_group(self, build, agreed, provider, own):
        first = group(build, "libfirst.so", provider, own)
        second = group(build, "libsecond.so", build.library("libother.so", defines=["f"]), own)
        assert agreed.dlopen(f"local:{first}", f"local:{second}").providers(own, "f") == {provider}

    def test_a_closure_reaches_through_objects_that_were_already_loaded(self, build, agreed, provider):
        middle = group(build, "libmiddle.so", provider)
        user = build.library("libuser.so", calls=["f"], needs=[middle])
        assert agreed.dlopen(f"local:{middle}", f"local:{user}").providers(user, "f") == {provider}


class TestSearch:
    @pytest.fixture
    def x(self, build):
        return build.library("private/libx.so")

    @pytest.fixture
    def plugin(self, build, x):
        return build.library("plugins/libplugin.so", needs=[x])

    def test_dependencies_inherit_the_rpath_of_the_host(self, agreed, plugin, x):
        assert x in agreed.dlopen(f"local:{plugin}", host=agreed.host(rpath="$ORIGIN/private")).objects

    def test_dependencies_do_not_inherit_the_runpath_of_the_host(self, agreed, plugin):
        assert "libx.so" in agreed.dlopen(f"local:{plugin}", host=agreed.host(runpath="$ORIGIN/private")).failure

    def test_a_library_loaded_earlier_even_locally_satisfies_a_name(self, agreed, plugin, x):
        assert plugin in agreed.dlopen(f"local:{x}", f"local:{plugin}").objects

    def test_origin_in_ld_library_path_is_that_of_the_host(self, build, agreed, plugin, x):
        beside = build.library("plugins/private/libx.so")
        seen = agreed.dlopen(f"local:{plugin}", host=agreed.host(), LD_LIBRARY_PATH="$ORIGIN/private")
        assert seen.among(x, beside) == [x]

    def test_a_cycle_back_to_a_library_without_soname_does_not_load_it_again(self, build, agreed):
        app = build.library("libapp.so", soname=None, needs=["libb.so"], runpath="$ORIGIN")
        b = build.library("libb.so", needs=["libapp.so"], runpath="$ORIGIN")
        assert agreed.dlopen(f"local:{app}").among(app, b) == [app, b]

    def test_origin_of_an_opened_link_is_the_folder_of_the_link(self, build, agreed, x):
        link = build.symlink("private/liblink.so", build.library("libfile.so", needs=[x], runpath="$ORIGIN"))
        assert x in agreed.dlopen(f"local:{link}").objects
