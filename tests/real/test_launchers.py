"""R, Octave and Julia are audited as the processes that they start, and libblastrampoline as it forwards."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from auditor import audit
from tests.real.stock import STOCK, chosen
from tests.support.real import fetched
from tests.support.trial import Trial, verdicts

pytestmark = pytest.mark.real

ON_DEMAND = r"libmkl_(def|avx|mc|vml)|/gconv/|/__init_gnuplot__"
"""The processor chooses MKL's kernels, the locale the C library's converters, and Octave a toolkit for plots."""
R_MAPS = ["-e", 'writeLines(readLines("/proc/self/maps"))']
COMMANDS = {
    "r": [["R", "--vanilla", *R_MAPS], ["Rscript", *R_MAPS]],
    "julia": [["julia", "--startup-file=no", "-e", 'foreach(println, eachline("/proc/self/maps"))']],
    "octave": [["octave", "-H", "--eval", 'ones(99) ^ 2; disp(fileread("/proc/self/maps"))']],
}


def check_against_its_map(launcher, *arguments, **env):
    env = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | env
    output = subprocess.run([launcher, *arguments], env=env, capture_output=True, text=True, check=True).stdout
    mapped, code = (set(re.findall(rf"^\S+ {mode} .* (/\S+)$", output, re.MULTILINE)) for mode in ("r..p", "r-xp"))
    predicted = {each.path for each in audit(launcher).processes[0].objects}
    assert {path for path in code - predicted if not re.search(ON_DEMAND, path)} == set()
    assert predicted - mapped == set()


@pytest.mark.parametrize("name", chosen(*COMMANDS))
def test_the_files_are_those_of_the_real_process(name):
    prefix = STOCK[name].install.folder()
    activated = {"OCTAVE_HOME": str(prefix), "MKL_INTERFACE_LAYER": "LP64,GNU"}
    for launcher, *arguments in COMMANDS[name]:
        check_against_its_map(prefix / "bin" / launcher, *arguments, **activated)


def test_debians_r_which_sets_its_own_search_path():
    check_against_its_map(shutil.which("Rscript"), *R_MAPS)


def test_julia_reaches_openblas_through_its_dispatcher():
    julia = STOCK["julia"].install.folder() / "bin/julia"
    ask = "using LinearAlgebra; print(BLAS.get_config().loaded_libs[1].libname)"
    said = subprocess.check_output([julia, "--startup-file=no", "-e", ask], text=True)
    (calls,) = audit(julia, expect={"blas": "openblas"}).processes[0].calls
    assert (Path(calls.consumer).name, Path(calls.provider)) == ("libblastrampoline.so.5", Path(said).resolve())


def test_libblastrampoline_forwards_to_what_its_variable_names(build):
    dispatcher = STOCK["julia"].install.folder() / "lib/julia/libblastrampoline.so.5"
    (blas,) = fetched("debian/libopenblas0-serial").glob("usr/lib/*/*/libopenblas-r*.so")
    source = (
        'double ddot_(); void run(void) { int n = 1; double x = 3; printf("dot=%f\\n", ddot_(&n, &x, &n, &x, &n)); }'
    )
    caller = build.library("libapp.so", f"#include <stdio.h>\n{source}", needs=[dispatcher], runpath=dispatcher.parent)
    working, broken = Trial(build, caller, LBT_DEFAULT_LIBS=blas), Trial(build, caller, LBT_DEFAULT_LIBS="libgone.so")
    assert working.run().values("dot") == [9] != broken.run().values("dot")
    report = working.audit(expect={"blas": "openblas"})
    assert (verdicts(report), Path(report.processes[0].calls[-1].provider)) == ([], blas)
    assert broken.verdicts() == ["library-missing"]
