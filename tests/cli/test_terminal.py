"""The terminal report."""

import re

import pytest

from tests.support.command import HEALTHY, REPOSITORY, SAMPLES, TWO_OPENMP, linkaudit

ESCAPE = "\x1b"


def test_the_readme_shows_the_real_output():
    command, shown = re.search(
        r"```console\n\$ linkaudit (.*?)\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S
    ).groups()
    assert linkaudit(*command.split(), cwd=REPOSITORY).stdout == shown


@pytest.mark.parametrize("target", ["two-openmp", "openblas-masks-mkl", "mkl-sequential", "global-clash", "."])
def test_it_fits_80_columns_and_is_plain_in_a_pipe(target):
    shown = linkaudit(target, "--workers", "4", cwd=SAMPLES).stdout
    prose = [line for line in shown.splitlines() if not line.lstrip().startswith(("linkaudit fix ", "mv ", "export "))]
    assert max(map(len, prose)) <= 80  # A command is never broken.
    assert ESCAPE not in shown
    assert re.match("Passed|Failed", shown.splitlines()[-1])


def test_colour_follows_the_terminal_and_no_color():
    colour = re.compile(rf"{ESCAPE}\[(\d+;)*3\dm")
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""}
    assert colour.search(linkaudit(TWO_OPENMP, env=terminal).stdout)
    assert not colour.search(linkaudit(TWO_OPENMP, env=terminal | {"NO_COLOR": "1"}).stdout)


def test_an_ascii_terminal_gets_ascii():
    shown = linkaudit(TWO_OPENMP, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "libapp.so -> libsolver.so" in shown
    assert "\\u" not in shown


def test_system_libraries_are_folded(build):
    shown = linkaudit(build.library("libapp.so", needs=["libm.so.6"])).stdout
    assert "libm.so.6" not in shown
    assert "+ 3 system libraries" in shown


def test_it_says_who_does_the_maths():
    assert re.search(r"libapp.so\n +BLAS +Intel MKL .*\n +OpenMP +GNU OpenMP", linkaudit(HEALTHY).stdout)


def test_text_from_a_binary_stays_text(build):
    name = f"lib[bold red]{ESCAPE}[2J\nPassed: no findings.\u202e.so"
    app = build.library("libapp.so", needs=[name])
    for arguments in ([app], ["why", "lib*", app], ["diff", HEALTHY, app]):
        shown = linkaudit(*arguments).stdout
        assert "red]\\x1b[2J\\nPassed:" in shown
        assert not {ESCAPE, "\u202e"} & set(shown)
        assert "\nPassed" not in shown
