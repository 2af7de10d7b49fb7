"""How symbol versions narrow a lookup, and when they stop a load."""

import pytest

from tests.support.roots import SINCE_2_28
from tests.support.snippets import versioned

THREE_VERSIONS = "V1 {}; V2 {}; V3 {};"


@pytest.fixture
def named(build):
    """The library in which the linker saw f@V2."""
    return build.library("libnamed.so", defines=["f"], versions="V1 {}; V2 { f; };")


@pytest.fixture
def app(build, named):
    """Asks for f@V2, and has libfirst.so ahead of the library that it expects to answer."""
    return build.library("libapp.so", calls=["f"], needs=[build.library("libfirst.so"), named], runpath="$ORIGIN")


@pytest.mark.parametrize(
    "options",
    [
        {"source": versioned("f@@V2"), "versions": THREE_VERSIONS},
        {"source": versioned("f@V2", "f@@V3"), "versions": THREE_VERSIONS},
        {"defines": ["f"], "versions": THREE_VERSIONS},
        {"defines": ["f"], "flags": ["-nostdlib"]},
    ],
    ids=["that_version", "that_version_hidden", "no_version", "no_version_table"],
)
def test_a_versioned_reference_accepts_in_any_object(build, agreed, app, options):
    first = build.library("libfirst.so", **options)
    assert agreed.bindings(app).providers(app, "f") == {first}


def test_a_versioned_reference_passes_over_other_versions(build, agreed, app, named):
    build.library("libfirst.so", versioned("f@V1", "f@@V3"), versions=THREE_VERSIONS)
    assert agreed.bindings(app).providers(app, "f") == {named}


def test_the_named_file_must_define_the_version(build, agreed, app):
    build.library("libfirst.so", versioned("f@@V2"), versions=THREE_VERSIONS)
    build.library("libnamed.so", defines=["f"], versions="V1 { f; };")
    assert "V2' not found" in agreed.bindings(app).failure


def test_a_named_file_that_defines_no_versions_passes(build, agreed, app, named):
    build.library("libnamed.so", defines=["f"], calls=["getpid"])
    assert agreed.bindings(app).providers(app, "f") == {named}


@SINCE_2_28
def test_a_named_file_without_a_version_table_aborts_the_loader_before_2_41(system, build, agreed, app):
    build.library("libnamed.so", defines=["f"], flags=["-nostdlib"])
    assert bool(agreed.bindings(app).failure) == (system.glibc < (2, 41))


@SINCE_2_28
def test_the_symbol_may_have_moved_out_of_the_named_file(build, agreed, app):
    moved = build.library("libmoved.so", versioned("f@@V2"), versions=THREE_VERSIONS)
    build.library("libnamed.so", needs=[moved], runpath="$ORIGIN", versions=THREE_VERSIONS)
    assert agreed.bindings(app).providers(app, "f") == {moved}


def test_one_object_can_ask_for_two_versions_of_a_name(build, agreed):
    both = build.library("libboth.so", versioned("f@V1", "f@@V2"), versions=THREE_VERSIONS)
    first = build.library("libfirst.so")
    source = '__asm__(".symver old_f, f@V1");'
    app = build.library("libapp.so", source, calls=["f", "old_f"], needs=[first, both], runpath="$ORIGIN")
    build.library("libfirst.so", versioned("f@V1"), versions=THREE_VERSIONS)
    assert agreed.bindings(app).providers(app, "f") == {first, both}


@pytest.mark.parametrize(
    ("definitions", "accepted"),
    [(["f@V1"], True), (["f@@V3"], True), (["f@V2", "f@@V3"], True), (["f@V2"], False), (["f@V2", "f@V3"], False)],
)
def test_an_unversioned_reference_takes_the_first_or_the_default_version(build, agreed, definitions, accepted):
    first = build.library("libfirst.so", versioned(*definitions), versions=THREE_VERSIONS)
    second = build.library("libsecond.so", defines=["f"])
    app = build.library("libapp.so", calls=["f"], needs=["libfirst.so", "libsecond.so"], runpath="$ORIGIN")
    assert agreed.bindings(app).providers(app, "f") == {first if accepted else second}


def test_a_use_of_an_own_versioned_symbol_asks_for_that_version(build, agreed):
    other = build.library("libother.so", defines=["f"], versions="OTHER { f; };")
    own = build.library("libown.so", defines=["f"], calls=["f"], versions="OWN { f; };")
    app = build.library("libapp.so", needs=[other, own], runpath="$ORIGIN")
    assert agreed.bindings(app).providers(own, "f") == {own}
