"""What the loader does with a file of the right name: take it, pass over it, or give up."""

import os

import pytest

from tests.support import patching
from tests.support.patching import overwrite
from tests.support.roots import only_on

NAME = "first/libx.so"
EM_PPC64 = b"\x15\0"


def patched(*edits):
    def make(build):
        path = build.library(NAME)
        for offset, content in edits:
            overwrite(path, offset, content)

    return make


PASSED_OVER = {
    "absent": lambda build: build.write("first/other", ""),
    "folder_is_a_file": lambda build: build.write("first", ""),
    "folder_is_a_loop": lambda build: build.symlink("first", "first"),
    "dangling_link": lambda build: build.symlink(NAME, "gone"),
    "other_class": patched((patching.EI_CLASS, b"\1")),
    "unknown_class": patched((patching.EI_CLASS, b"\7")),
    "other_machine": patched((patching.E_MACHINE, EM_PPC64)),
}

FATAL = {
    "linker_script": lambda build: build.write(NAME, "/* GNU ld script */\n" * 5 + "GROUP ( libx.so.1 )\n"),
    "folder": lambda build: build.write(f"{NAME}/file", ""),
    "empty_file": lambda build: build.write(NAME, ""),
    "cut_header": lambda build: build.write(NAME, build.library("whole.so").read_bytes()[:40]),
    "cut_program_headers": lambda build: build.write(NAME, build.library("whole.so").read_bytes()[:100]),
    "fixed_address_program": lambda build: build.program(NAME, flags=["-no-pie"]),
    "object_file": lambda build: build.program(NAME, flags=["-c"]),
    "foreign_os_abi": patched((patching.EI_OSABI, b"\x09")),
    "unknown_abi_version": patched((patching.EI_ABIVERSION, b"\x40")),
    "other_byte_order": patched((patching.EI_DATA, b"\2")),
    "unknown_ident_version": patched((patching.EI_VERSION, b"\2")),
    "unknown_version": patched((patching.E_VERSION, b"\2")),
    "padding_in_use": patched((patching.EI_PAD, b"\1")),
    "odd_program_header_size": patched((patching.E_PHENTSIZE, b"\x40")),
}


@pytest.fixture
def spare(build):
    return build.library("second/libx.so")


@pytest.fixture
def app(build, spare):
    return build.library("libapp.so", needs=[spare], runpath="$ORIGIN/first:$ORIGIN/second")


@pytest.mark.parametrize("kind", PASSED_OVER)
def test_the_search_goes_on_past(build, agreed, app, spare, kind):
    PASSED_OVER[kind](build)
    assert spare in agreed.ldd(app).objects


@pytest.mark.parametrize("kind", FATAL)
def test_the_loader_gives_up_at(build, agreed, app, kind):
    FATAL[kind](build)
    assert "libx.so" in agreed.ldd(app).failure


@only_on("native")
def test_a_file_that_the_user_may_not_read_is_passed_over(build, agreed, app, spare):
    first = build.library(NAME)
    first.chmod(0)
    assert agreed.ldd(app).among(first, spare) == [first if os.geteuid() == 0 else spare]


def test_the_gnu_os_abi_is_accepted(build, agreed, app):
    patched((patching.EI_OSABI, b"\3\1"))(build)
    assert build.root / NAME in agreed.ldd(app).objects


def test_a_position_independent_program_is_refused_since_2_30(system, build, agreed, app):
    build.program(NAME, flags=["-fPIE", "-pie"])
    seen = agreed.ldd(app)
    assert bool(seen.failure) == (build.root / NAME not in seen.objects)
    assert seen.failure or system.glibc < (2, 30)


def test_another_byte_order_and_machine_is_passed_over_by_some_builds(build, agreed, app, spare):
    patched((patching.EI_DATA, b"\2"), (patching.E_MACHINE, EM_PPC64[::-1]))(build)
    seen = agreed.ldd(app)
    assert seen.failure or spare in seen.objects


def test_a_link_loop_abandons_the_list_but_not_the_search(build, agreed, spare):
    build.symlink(NAME, "libx.so")
    last = build.library("third/libx.so")
    app = build.library("libapp.so", needs=[spare], runpath="$ORIGIN/third")
    assert agreed.ldd(app, LD_LIBRARY_PATH=f"{build.root}/first:{spare.parent}").among(spare, last) == [last]


def test_a_library_marked_nodlopen_can_be_linked_but_not_opened(build, agreed):
    x = build.library("libx.so", flags=["-Wl,-z,nodlopen"])
    app = build.library("libapp.so", needs=[x], runpath="$ORIGIN")
    assert x in agreed.ldd(build.program("app", needs=[x], runpath="$ORIGIN")).objects
    assert "libx.so" in agreed.dlopen(f"local:{x}").failure
    assert "libx.so" in agreed.dlopen(f"local:{app}").failure
