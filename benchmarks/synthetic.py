"""Inputs of any size, to show how time and memory grow. Each function builds one, and returns its target."""

import shutil
import subprocess
from pathlib import Path

from tests.support.build import Builder


def entry_points(folder: Path, count: int) -> Path:
    """Modules that share one vendored library."""
    build = Builder(folder)
    names = [f"shared_{index}" for index in range(100)]
    shared = build.library("libshared.so", defines=names, needs=["libm.so.6"])
    module = build.library("module0.so", calls=[*names, "puts"], needs=[shared], runpath="$ORIGIN", soname=None)
    for index in range(1, count):
        shutil.copy(module, folder / f"module{index}.so")
    return folder


def closure(folder: Path, count: int) -> Path:
    """A tree of libraries, each of which uses the 50 symbols of each of its two children."""
    for index in reversed(range(count)):
        children = [child for child in (2 * index + 1, 2 * index + 2) if child < count]
        used = [name for child in children for name in _names(child, 50)]
        _assemble(folder, index, _names(index, 50), used, children)
    return folder / "lib0.so"


def symbols(folder: Path, count: int) -> Path:
    """A library that uses all of its own symbols, and a user of a hundredth of them."""
    names = _names(1, count)
    _assemble(folder, 1, names, names, [])
    _assemble(folder, 0, [], names[::100], [1])
    return folder / "lib0.so"


def _names(library: int, count: int) -> list[str]:
    return [f"library{library}_symbol{index}" for index in range(count)]


def _assemble(folder: Path, index: int, defined: list[str], used: list[str], needs: list[int]) -> None:
    """The compiler would take minutes over this many files or symbols."""
    lines = [
        ".data",
        *(f".globl {name}\n.size {name}, 1\n{name}: .byte 0" for name in defined),
        *(f".quad {name}" for name in used),
    ]
    subprocess.run(["as", "-o", "part.o"], input="\n".join(lines) + "\n", text=True, check=True, cwd=folder)
    options = ["-shared", "--hash-style=gnu", "-z", "noexecstack", "-rpath", "$ORIGIN", "-soname", f"lib{index}.so"]
    libraries = [f"lib{need}.so" for need in needs]
    subprocess.run(["ld", *options, "-o", f"lib{index}.so", "part.o", *libraries], check=True, cwd=folder)
