"""$ORIGIN, $LIB and $PLATFORM, and the subfolders that the loader adds for the processor."""

import pytest


@pytest.mark.parametrize("origin", ["$ORIGIN", "${ORIGIN}", "/$ORIGIN/"])
def test_origin_is_the_folder_of_the_owner_of_the_tag(build, agreed, origin):
    right, wrong = build.library("top/sub/libx.so"), build.library("top/deps/sub/libx.so")
    middle = build.library("top/deps/libmiddle.so", needs=["libx.so"])
    app = build.library("top/libapp.so", needs=[middle], rpath=f"{origin}/deps:{origin}/sub")
    assert agreed.ldd(app).among(right, wrong) == [right]


def test_origin_does_not_follow_a_link_to_a_library(build, agreed):
    beside_link, beside_file = build.library("links/libx.so"), build.library("files/libx.so")
    build.symlink("links/libmiddle.so", build.library("files/libmiddle.so", needs=["libx.so"], runpath="$ORIGIN"))
    app = build.library("libapp.so", needs=["libmiddle.so"], runpath="$ORIGIN/links")
    assert agreed.ldd(app).among(beside_link, beside_file) == [beside_link]


def test_origin_of_a_library_target_follows_links_only_since_2_42(system, build, agreed):
    beside_link, beside_file = build.library("links/libx.so"), build.library("files/libx.so")
    link = build.symlink("links/libapp.so", build.library("files/libapp.so", needs=["libx.so"], runpath="$ORIGIN"))
    assert agreed.ldd(link).among(beside_link, beside_file) == [beside_file if system.glibc >= (2, 42) else beside_link]


def test_origin_of_a_running_program_follows_links(build, agreed):
    beside_link, beside_file = build.library("links/libx.so"), build.library("files/libx.so")
    link = build.symlink("links/app", build.program("files/app", needs=["libx.so"], runpath="$ORIGIN"))
    assert agreed.ldd(link).among(beside_link, beside_file) == [beside_file]


def test_origin_of_a_library_found_through_a_relative_folder(build, agreed):
    x = build.library("lib/sub/libx.so")
    middle = build.library("lib/libmiddle.so", needs=[x], runpath="$ORIGIN/sub")
    assert x in agreed.ldd(build.library("libapp.so", needs=[middle]), LD_LIBRARY_PATH="lib").objects


def test_origin_in_ld_library_path_is_that_of_the_main_program(build, agreed):
    right, wrong = build.library("app/sub/libx.so"), build.library("deps/sub/libx.so")
    middle = build.library("deps/libmiddle.so", needs=["libx.so"])
    app = build.library("app/libapp.so", needs=[middle], runpath="$ORIGIN/../deps")
    assert agreed.ldd(app, LD_LIBRARY_PATH="$ORIGIN/sub").among(right, wrong) == [right]


def test_origin_in_a_needed_name_differs_for_each_requester(build, agreed):
    leaves = [build.library(f"{folder}/libx.so", soname=None) for folder in "ab"]
    users = [build.library(f"{folder}/lib{folder}.so", needs=["$ORIGIN/libx.so"]) for folder in "ab"]
    assert agreed.ldd(build.library("libapp.so", needs=users, runpath="$ORIGIN/a:$ORIGIN/b")).among(*leaves) == leaves


def test_origin_may_hold_a_separator(build, agreed):
    x = build.library("a:b/libx.so")
    assert x in agreed.ldd(build.library("a:b/libapp.so", needs=[x], runpath="$ORIGIN")).objects


@pytest.mark.parametrize("folder", ["$ORIGINAL", "$ORIGIN_2", "${ORIGIN", "$HOME", "$"])
def test_other_dollar_words_are_plain_text(build, agreed, folder):
    x = build.library(f"{folder}/libx.so")
    assert x in agreed.ldd(build.library("libapp.so", needs=[x], runpath=f"{build.root}/{folder}")).objects


def test_a_token_may_be_followed_by_other_text(build, agreed):
    x = build.library("pkg.libs/libx.so")
    assert x in agreed.ldd(build.library("pkg/liba.so", needs=[x], runpath="${ORIGIN}.libs")).objects
    agreed.ldd(build.library("pkg/libb.so", needs=[x], runpath="$ORIGIN.libs"))


@pytest.mark.parametrize(
    ("token", "values"),
    [
        ("LIB", ["lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"]),
        ("PLATFORM", ["x86_64", "haswell", "xeon_phi", "aarch64"]),
    ],
)
def test_lib_and_platform_have_the_values_of_this_loader(build, agreed, token, values):
    candidates = [build.library(f"under/{value}/libx.so") for value in values]
    app = build.library("libapp.so", needs=["libx.so"], runpath=f"$ORIGIN/under/${token}")
    assert len(agreed.ldd(app).among(*candidates)) == 1


SUBFOLDERS = [
    *(f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4, 9)),
    *("tls", "x86_64", "haswell", "avx512_1", "aarch64", "atomics", "sse2"),
    *("tls/x86_64", "x86_64/tls", "x86_64/x86_64", "tls/haswell", "haswell/x86_64", "tls/aarch64", "avx512_1/x86_64"),
]


def test_subfolders_for_the_processor_are_tried_in_the_order_of_the_loader(build, agreed):
    """Take away each winner in turn, until the plain folder wins."""
    plain = build.library("lib/libx.so")
    special = [build.write(f"lib/{folder}/libx.so", plain.read_bytes()) for folder in SUBFOLDERS]
    app = build.library("libapp.so", needs=[plain], runpath="$ORIGIN/lib")
    while winners := agreed.ldd(app).among(*special):
        winners[0].unlink()
    assert 0 < sum(path.exists() for path in special) < len(special)


def test_an_earlier_folder_beats_the_subfolder_of_a_later_one(build, agreed):
    plain = build.library("one/libx.so")
    special = [build.write(f"two/{folder}/libx.so", plain.read_bytes()) for folder in SUBFOLDERS]
    app = build.library("libapp.so", needs=[plain], runpath="$ORIGIN/one:$ORIGIN/two")
    assert agreed.ldd(app).among(plain, *special) == [plain]
