"""For each rule that can give an error, a cure is carried out, and a real run shows that the fault is gone.

The field suite does the same for the rules in `IN_THE_FIELD`.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import auditor
from auditor.explain.rules import rules_in_force
from tests.field.installs import Install
from tests.inputs.python.environments import Venv
from tests.real.callers import COMPLEX_DOT, GEMM, MKL_GEMM, TEAM_AND_GEMM
from tests.real.runtimes import FOUR_THREADS, gomp, iomp, layers, link, mkl, omp, openblas, wheel_gomp
from tests.real.test_openmp_rules import TestAffinity as Affinity
from tests.real.test_openmp_rules import TestCrossed as Crossed
from tests.real.test_openmp_rules import one_closure, two_modules
from tests.support.packages import wheel_of
from tests.support.processes import Job
from tests.support.real import fetched
from tests.support.system import in_private_system
from tests.support.trial import Trial

pytestmark = pytest.mark.real

IN_THE_FIELD = {
    *("blas-width-mismatch", "executable-stack", "fftw-masked", "library-missing", "library-unloadable"),
    *("mkl-without-libm", "mpi-mismatch", "mpi-stubbed", "sanitizer-late", "state-torn", "static-tls"),
    *("symbol-clash", "symbol-missing", "version-missing"),
}
BY_THEMSELVES = {"file-overwritten", "import-fails", "library-gone", "library-shadowed", "mkl-incomplete"}
TOOLS = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

FAULTS = {
    "openblas-masks-mkl": (
        lambda build: Trial(build, link(build, "libapp.so", MKL_GEMM, openblas(), mkl("rt")), MKL_VERBOSE=1),
        lambda run: "MKL_VERBOSE DGEMM" in run.output,
    ),
    "blas-complex-abi": (
        lambda build: Trial(
            build, link(build, "libfirst.so", GEMM, mkl("rt")), link(build, "libapp.so", COMPLEX_DOT, openblas())
        ),
        lambda run: run.values("dot") == [5],
    ),
    "expectation": (
        lambda build: Trial(build, link(build, "libapp.so", GEMM, openblas()), OPENBLAS_NUM_THREADS=1),
        lambda run: run.threads > 1,
    ),
    "mkl-sequential": (
        lambda build: Trial(
            build, link(build, "libapp.so", MKL_GEMM, *layers("sequential", "gnu_thread"), gomp()), **FOUR_THREADS
        ),
        lambda run: run.values("mkl") == [4],
    ),
    "mkl-local-scope": (
        lambda build: Trial(build, f"local:{link(build, 'libapp.so', GEMM, *layers('sequential', release='mkl2021'))}"),
        lambda run: run.values("wrong") == [0],
    ),
    "openmp-split": (
        lambda build: Trial(build, f"global:{wheel_gomp()}", link(build, "libapp.so", GEMM, mkl("rt")), **FOUR_THREADS),
        lambda run: run.values("wrong") == [0],
    ),
    "openmp-abort": (
        lambda build: Trial(build, *two_modules(build, omp(), iomp())),
        lambda run: run.values("ids") == [4, 4],
    ),
    "openmp-crossed": (lambda build: Crossed().trial(build, iomp()), lambda run: run.values("ids") == [4]),
    "openmp-affinity": (
        lambda build: Trial(build, *two_modules(build, gomp(), wheel_gomp(), Affinity.CORES), OMP_PROC_BIND="true"),
        lambda run: run.values("cores")[1] > 1,
    ),
    "openmp-multiple": (
        lambda build: Trial(build, one_closure(build, gomp(), iomp())),
        lambda run: run.threads == 4,
    ),
}
"""For each rule, a set-up that has the fault, and the test of a run that does not."""


def test_every_rule_that_can_give_an_error_is_covered():
    errors = {rule.id for rule in rules_in_force() if rule.severity == "error" or rule.error_if}
    assert errors == {*FAULTS, *IN_THE_FIELD, *BY_THEMSELVES}


def after(trial, cure):
    """The set-up once a cure is followed: its command, or else what it says of one load."""
    env = {name: value for name, value in (trial.env | cure.env).items() if value is not None}
    if cure.command and not cure.env:
        subprocess.run(cure.command, shell=True, check=True, env=os.environ | TOOLS, capture_output=True)
    loads = [load.removeprefix("local:") for load in trial.loads]
    if not cure.command:
        assert cure.simulated, cure
        _, name, how, *rest = cure.text.split()
        (load,) = (each for each in loads if each.endswith(name))
        others, path = [each for each in loads if each != load], load.removeprefix("global:")
        if how == "with":
            loads[loads.index(load)] = f"global:{path}" if rest == ["RTLD_GLOBAL."] else path
        else:
            loads = [load, *others] if how == "before" else [*others, load]
    return Trial(trial.build, *loads, **env)


@pytest.mark.parametrize("rule", FAULTS)
def test_the_first_cure_and_every_proven_one_works(build, rule):
    make, is_well = FAULTS[rule]
    trial = make(build)
    assert not is_well(after(trial, auditor.model.Cure(text="", command=":")).run())
    finding = trial.audit(expect={"threading": "parallel"} if rule == "expectation" else {}).findings[0]
    assert finding.rule == rule
    cures = dict.fromkeys([finding.cures[0], *(cure for cure in finding.cures if cure.simulated)])
    # An edit changes the files for those after it.
    for cure in sorted(cures, key=lambda cure: cure.kind == "edit"):
        run = after(trial, cure).run()
        assert run.status == 0 and is_well(run), cure


def test_two_builds_under_one_name_in_the_other_order(build):
    def package(name, body, source):
        bundled = build.library(f"{name}/libacme.so.1", f"int peek(int *at) {{ return {body}; }}")
        return build.library(f"{name}/lib{name}.so", source, needs=[bundled], runpath="$ORIGIN")

    trial = Trial(build, package("first", "*at + *at", ""), package("second", "0", "void run() { peek(0); }"))
    assert trial.run().status != 0
    (finding,) = auditor.record([build.root / "trial-host", *trial.loads]).report.failing
    assert finding.rule == "library-shadowed"
    assert after(trial, finding.cures[0]).run().status == 0


def test_imports_that_fail_for_no_linkage_reason_get_the_order_that_really_worked(tmp_path):
    env = Venv(tmp_path / "env")
    env.module("first.py")
    env.module("second.py", "import sys; assert 'first' not in sys.modules")
    assert not env.imports_cleanly("first", "second")
    (finding,) = env.audit("first", "second", any_order=True, run=True).failing
    assert finding.rule == "import-fails"
    assert env.imports_cleanly(*finding.cures[0].order)


def test_a_process_whose_file_was_overwritten_works_once_it_is_restarted(build):
    needed = build.library("libwork.so", "#include <stdlib.h>\nint work() { return rand(); }")
    source = '#include <stdio.h>\nmain() { work(); puts("ready"); fflush(stdout); getchar(); work(); return 0; }'
    command = [build.program("app", source, needs=[needed], runpath="$ORIGIN")]
    job = Job(command, build.root)
    needed.write_bytes(needed.read_bytes())
    (finding,) = auditor.audit(pid=job.pid).failing
    assert finding.cures[0].text.startswith("Restart the process.")
    assert subprocess.run(command, input=b"\n", capture_output=True).returncode == 0


def test_debians_r_on_an_mkl_that_lacks_intels_openmp():
    """Adding libiomp5 would turn this loud failure into a wrong product."""
    source, folder = fetched("mkl2021") / "lib", "/usr/lib/x86_64-linux-gnu"
    switch = f"""
        ln -s {source}/libmkl_* {folder} && cp --remove-destination {source}/libmkl_rt.so.1 {folder}
        update-alternatives --quiet --install {folder}/libblas.so.3 libblas.so.3-x86_64-linux-gnu \\
            {folder}/libmkl_rt.so.1 999
    """
    product = "Rscript -e 'a <- matrix(1, 500, 500); stopifnot(all(a %*% (a + 0) == 500))'"

    def run(*commands):
        script = ["bash", "-ec", "\n".join([switch, *commands])]
        env = os.environ | TOOLS | FOUR_THREADS
        return subprocess.run(in_private_system(script), env=env, capture_output=True, text=True)

    assert run(product).returncode != 0
    for audit in ('linkaudit "$(command -v Rscript)" --format json', f"linkaudit record --format json -- {product}"):
        finding = json.loads(run(audit).stdout)["findings"][0]
        assert finding["rule"] == "mkl-incomplete"
        assert "beside libmkl_rt" not in finding["fix"]
        assert any("/etc/alternatives/libblas.so.3-x86_64-linux-gnu" in chain for chain in finding["chains"])
        proven = [cure["command"] for cure in finding["cures"] if cure["simulated"]]
        assert [command.split()[1] for command in proven] == ["update-alternatives", "MKL_THREADING_LAYER=GNU"]
        assert [run(command, product).returncode for command in proven] == [0, 0]


@pytest.mark.parametrize(
    ("packages", "needs", "expect", "rule", "wanted"),
    [
        ("libopenblas=0.3.28=*pthreads*", ["libopenblas.so.0"], {}, "blas-thread-mix", "libopenblas=*=*openmp*"),
        ("libcblas=3.9.0=*openblas", ["libcblas.so.3"], {"blas": "mkl"}, "expectation", "libblas=*=*mkl"),
        ("libcblas=3.9.0=*netlib llvm-openmp", ["libcblas.so.3", "libomp.so"], {}, "openmp-multiple", "_openmp_mutex"),
    ],
)
def test_conda_is_told_which_build_to_install(build, packages, needs, expect, rule, wanted):
    prefix = Install(conda=f"{packages} libgomp", copy=str(build.root)).folder()
    try:
        libraries = [prefix / "lib" / name for name in ("libgomp.so.1", *needs)]
        trial = Trial(build, link(build, "libapp.so", TEAM_AND_GEMM, *libraries), OMP_NUM_THREADS=4)
        # conda-forge's own builds need the interface's name, and not the SONAME of the file that it leads to.
        if expect:
            subprocess.run(["patchelf", "--replace-needed", "libopenblas.so.0", *needs, *trial.loads], check=True)
        before = trial.run()
        (finding,) = (each for each in trial.audit(expect=expect).findings if each.rule == rule)
        cure = next(each for each in finding.cures if each.kind != "edit")
        assert any(word.startswith(wanted) for word in shlex.split(cure.command)), cure
        subprocess.run(cure.command, shell=True, check=True, env=os.environ | {"MAMBA_ALWAYS_YES": "true"})
        run = trial.run()
        assert (run.values("ids"), run.values("wrong")) == ([4], [0])
        assert run.mapped != before.mapped
        assert rule not in trial.verdicts(expect=expect)
    finally:
        shutil.rmtree(prefix)
        prefix.with_name(f".{prefix.name}.fetched").unlink()


def test_a_deleted_module_comes_back_with_its_package(build):
    venv = Venv(build.root / "env")
    module = Venv(build.root / "build").extension("core", suffix=".so")
    wheel = wheel_of(build, "solver-1.0", {"solver/__init__.py": b"from . import core", "solver/core.so": module})
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv.python,
        "install",
        "--no-index",
        "--force-reinstall",
        wheel,
    ]
    subprocess.run(install, check=True, capture_output=True)
    (venv.root / "solver/core.so").unlink()
    (finding,) = auditor.audit(venv.folder).failing
    assert (finding.rule, finding.fix, venv.imports_cleanly("solver")) == (
        "library-gone",
        "Install solver again.",
        False,
    )
    subprocess.run(install, check=True, capture_output=True)
    assert venv.imports_cleanly("solver")
    assert auditor.audit(venv.folder).passed
