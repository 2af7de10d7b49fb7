"""Seeded random layouts. The first few seeds run in the first tier, and many more in the second."""

import os
import random

import pytest

from tests.support.patching import add_dynamic_entry, set_visibility
from tests.support.roots import SINCE_2_28
from tests.support.snippets import points_to, reads, unique, versioned

QUICK, ALL = 8, 16
pytestmark = pytest.mark.parametrize(
    "seed", [*range(QUICK), *(pytest.param(seed, marks=pytest.mark.real) for seed in range(QUICK, ALL))]
)

FOLDERS = ["a", "b", "c", "a/in"]
NAMES = [f"lib{number}.so" for number in range(6)]
FUNCTIONS = [f"f{number}" for number in range(10)]
VARIABLES = [f"v{number}" for number in range(10)]
VERSIONS = "V1 {}; V2 {}; V3 {};"


@pytest.fixture(autouse=True)
def _both_ways_of_binding(seed, monkeypatch):
    """Large scopes are indexed rather than paired off. Every other seed treats its small scopes that way."""
    if seed % 2:
        monkeypatch.setattr("auditor.loader.binding._MOST_PAIRED", 0)


def some(rng, items, most, least=0):
    return rng.sample(items, rng.randint(least, min(most, len(items))))


def search_path(rng, build):
    choices = ["$ORIGIN", "$ORIGIN/in", "$ORIGIN/../b", "${ORIGIN}/../c", f"{build.root}/link/..", "", "c", "/absent"]
    return ":".join(some(rng, choices + [f"{build.root}/{folder}" for folder in FOLDERS] * 2, 5, least=2))


def links_and_paths(rng, build, least=0):
    needs = some(rng, NAMES, 3, least)
    if rng.random() < 0.15:
        needs.append(f"{build.root}/{rng.choice(FOLDERS)}/{rng.choice(NAMES)}")
    tag = rng.choice(["rpath", "rpath", "runpath", None])
    return {"needs": needs, **({tag: search_path(rng, build)} if tag else {})}


def scatter_libraries(rng, build):
    """Several files of each name, some of them links and some under another's SONAME."""
    build.write("a/in/keep", "")
    build.symlink("link", "a/in")
    files = []
    for name in NAMES:
        for folder in some(rng, FOLDERS, 3, least=2):
            if files and rng.random() < 0.25:
                build.symlink(f"{folder}/{name}", rng.choice(files))
            else:
                soname = rng.choice([name, name, None, rng.choice(NAMES)])
                files.append(build.library(f"{folder}/{name}", soname=soname, **links_and_paths(rng, build)))
    return files


def test_load_order(build, agreed, seed):
    rng = random.Random(seed)
    files = scatter_libraries(rng, build)
    program = build.program("app", **links_and_paths(rng, build, least=2))
    for target in [program, *some(rng, files, 4, least=4)]:
        preloads = " ".join(some(rng, [*NAMES, *map(str, files)], 2))
        variables = {"LD_LIBRARY_PATH": search_path(rng, build), "LD_PRELOAD": preloads}
        agreed.ldd(target, routes=False, **dict(some(rng, list(variables.items()), 2)))


def test_load_order_of_dlopen_sequences(build, agreed, seed):
    rng = random.Random(seed)
    files = scatter_libraries(rng, build)
    host = agreed.host(**{rng.choice(["rpath", "runpath"]): search_path(rng, build)})
    everywhere = os.pathsep.join(str(build.root / folder) for folder in rng.sample(FOLDERS, len(FOLDERS)))
    for _ in range(3):
        loads = [f"local:{name}" for name in some(rng, files, 4, least=2)]
        agreed.dlopen(*loads, host=host, LD_LIBRARY_PATH=everywhere)


def random_library(rng, build, name, needs):
    """Defines and uses a few of the shared names, in every way that changes a lookup."""
    functions, variables = some(rng, FUNCTIONS, 6), some(rng, VARIABLES, 6)
    has_versions = rng.random() < 0.5
    source, protectable = "", []
    for function in functions:
        if has_versions and rng.random() < 0.4:
            forms = rng.choice([["@V1"], ["@V2"], ["@@V2"], ["@V1", "@@V3"], ["@V2", "@@V3"]])
            source += versioned(*(function + form for form in forms))
        else:
            source += f"{rng.choice(['', '__attribute__((weak))'])} int {function}() {{ return 0; }}\n"
            protectable.append(function)
    for variable in variables:
        plain = f"int {variable} = 1;\n"
        source += rng.choice([plain, f"__attribute__((weak)) {plain}", unique(variable), unique(variable)])
    # Weak references cannot fail, so every sequence runs to its end.
    source += "".join(
        f"#pragma weak {symbol}\n" for symbol in FUNCTIONS + VARIABLES if symbol not in functions + variables
    )
    usable = [function for function in FUNCTIONS if function in protectable or function not in functions]
    source += "".join([*map(reads, some(rng, VARIABLES, 8)), *map(points_to, some(rng, usable, 3))])
    tagged = "".join(f"{symbol}; " for symbol in some(rng, variables + protectable, 6))
    path = build.library(
        name,
        source,
        calls=[*some(rng, usable, 8), "getpid"],
        needs=needs,
        runpath="$ORIGIN",
        versions=VERSIONS + f"OWN_{name[3]} {{ {tagged} }};" if has_versions else None,
        flags=rng.choice([[], [], [], ["-Wl,-Bsymbolic-functions"], ["-Wl,--hash-style=sysv"]]),
    )
    return path, protectable + variables


def random_libraries(rng, build):
    """A graph with a few cycles. Files are patched last, since the linker would refuse some of the results."""
    built = {}
    for name in NAMES:
        later = [other for other in NAMES if build.root / other not in built and other != name]
        needs = some(rng, list(built), 3) + (some(rng, later, 1) if rng.random() < 0.3 else [])
        path, symbols = random_library(rng, build, name, needs)
        built[path] = symbols

    def patch():
        for path, symbols in built.items():
            if rng.random() < 0.25:
                add_dynamic_entry(path, "DT_SYMBOLIC")
            for symbol in some(rng, symbols, 2):
                set_visibility(path, symbol, "protected")

    return list(built), patch


@SINCE_2_28
def test_bindings(build, agreed, seed):
    rng = random.Random(seed)
    libraries, patch = random_libraries(rng, build)
    source = "".join([*map(reads, some(rng, VARIABLES, 5)), *map(points_to, some(rng, FUNCTIONS, 3))])
    source += "int f0(), f1(); void *volatile p; int main() { p = f0; p = f1; return 0; }"
    base = build.library("libbase.so", "".join(f"int {name} = 1;" for name in VARIABLES), defines=FUNCTIONS)
    flags = rng.choice([["-fno-pic", "-no-pie"], ["-fPIE", "-pie"]])
    program = build.program("app", source, needs=[*some(rng, libraries, 4, 2), base], runpath="$ORIGIN", flags=flags)
    patch()
    for target in (program, *libraries[-2:]):
        assert agreed.bindings(target).bindings
    agreed.bindings(program, LD_DYNAMIC_WEAK="1", LD_PRELOAD=rng.choice(libraries))
    agreed.bindings(libraries[-1], LD_PRELOAD=libraries[0])


@SINCE_2_28
def test_bindings_of_dlopen_sequences(build, agreed, seed):
    rng = random.Random(seed)
    libraries, patch = random_libraries(rng, build)
    patch()
    host = agreed.host(defines=some(rng, FUNCTIONS, 2), flags=["-rdynamic"])
    for _ in range(6):
        modes = rng.choices(["local", "local", "global", "deepbind"], k=5)
        assert not agreed.dlopen(*(f"{mode}:{rng.choice(libraries)}" for mode in modes), host=host).failure
