"""Predictions for real packages, against real imports."""

import json
import os
import subprocess

import pytest

from auditor import audit_imports
from auditor.catalog.loading import Catalog
from auditor.engine.engine import Engine
from auditor.inputs.python.simulator import ImportSimulator
from auditor.inputs.python.site_packages import SitePackages
from auditor.loader.root import Root
from tests.inputs.python.environments import Venv, really_mapped
from tests.real.callers import MULTIPLY
from tests.real.runtimes import FOUR_THREADS, mkl, packaged
from tests.support.real import fetched

pytestmark = pytest.mark.real

IMPORTS = {
    "stack": ["numpy", "scipy", "scipy.linalg", "sklearn", "torch", "torch sklearn.ensemble"],
    "zoo": ["xgboost", "lightgbm", "faiss", "cv2", "paddle", "numba", "ctranslate2"],
    "mxnet-env": ["mxnet"],
    "conda-mkl": ["numpy", "sklearn", "mkl numpy"],
    "unprofiled": ["pyarrow", "cvxopt.blas", "scipy_openblas32", "pyscf", "pykdtree.kdtree"],
}
WARM = "import ctypes, os\nlib = ctypes.CDLL(os.path.dirname(__file__) + '/libwarm.so')"
THREADPOOLCTL = "import json, threadpoolctl; print(); print(json.dumps(threadpoolctl.threadpool_info()))"


def run(python, code, **env):
    result = subprocess.run([python, "-c", code], capture_output=True, text=True, env={**os.environ, **env}, cwd="/")
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]


@pytest.mark.parametrize(("recipe", "line"), [(recipe, line) for recipe in IMPORTS for line in IMPORTS[recipe]])
def test_every_runtime_of_a_real_import_is_predicted_as_certain(recipe, line):
    python, modules = fetched(recipe) / "bin/python", line.split()
    mapped = really_mapped(python, *modules)
    pools = json.loads(run(python, f"import {', '.join(modules)}; {THREADPOOLCTL}"))
    engine = Engine.of({})
    recognised = {path for path in mapped if engine.recogniser.identities(engine.machine.read(path))}
    # MKL picks its kernels by the CPU.
    runtimes = {path for path in recognised if "libmkl_" not in path} | {os.path.realpath(p["filepath"]) for p in pools}

    (process,) = audit_imports(*modules, python=fetched(recipe)).processes
    certain = {each.path for each in process.objects[1:] if each.certain}
    assert runtimes
    assert runtimes <= certain & {path for runtime in process.runtimes for path in runtime.paths}
    assert certain <= mapped


@pytest.mark.parametrize(
    ("recipe", "line", "warnings"),
    [
        ("stack", "numpy scipy sklearn", []),
        ("stack", "sklearn scipy numpy", []),
        ("stack", "torch sklearn", []),
        ("stack", "sklearn torch", ["openmp-coexist"]),
        ("zoo", "numba", []),
        ("conda-mkl", "numpy scipy sklearn", []),
    ],
)
def test_healthy_stacks_are_quiet(recipe, line, warnings):
    report = audit_imports(*line.split(), python=fetched(recipe))
    assert [finding.rule for finding in report.findings if finding.severity != "note"] == warnings


@pytest.mark.parametrize(("recipe", "extra", "most"), [("stack", ["torch"], 2), ("conda-mkl", [], 1)])
def test_few_orders_of_a_real_stack_can_differ(recipe, extra, most):
    report = audit_imports("numpy", "scipy", "sklearn", extra, python=fetched(recipe), any_order=True)
    assert report.passed
    assert len(report.import_orders) == most


def test_a_package_that_is_only_dispatched_on_is_left_out():
    (process,) = audit_imports("sklearn", python=fetched("stack")).processes
    assert not [each.path for each in process.objects if "/torch/" in each.path]


@pytest.fixture
def solver(tmp_path):
    """An environment with torch, and a module on MKL 2021 whose run() prints how many cells are wrong."""
    env = Venv(tmp_path / "env")
    env.write("stack.pth", str(packaged("stack", "torch").parent))
    rt = mkl("rt", "mkl2021")
    body = r'printf("%d\n", wrong_cells(400, 1)); fflush(stdout)'
    env.extension("solver/core", MULTIPLY, run=body, needs=[rt], rpath=str(rt.parent))
    env.library("solver/libwarm.so", MULTIPLY + "void warm(void) { wrong_cells(9, 1); }", needs=[rt], rpath=rt.parent)
    return env


def wrong_cells(env, order):
    return int(run(env.python, f"import {', '.join(order)}; solver.core.run()", **FOUR_THREADS))


@pytest.mark.parametrize(
    ("init", "safe"),
    [
        ("from . import core\ncore.run()", {("solver", "torch")}),
        (f"{WARM}.warm()\nfrom . import core", {("solver", "torch")}),
        (f"{WARM}\nwarm = lib.warm\nwarm()\nfrom . import core", {("solver", "torch")}),
        (f"{WARM}\nfrom . import core", set()),
        (
            "import os\nos.environ['MKL_THREADING_LAYER'] = 'GNU'\nfrom . import core",
            {("solver", "torch"), ("torch", "solver")},
        ),
    ],
    ids=["called at import", "called through ctypes", "called by another name", "called later", "on the GNU layer"],
)
def test_torch_beside_old_mkl_gets_the_verdicts_of_real_runs(solver, init, safe):
    solver.module("solver/__init__.py", init)
    orders = solver.audit("torch", "solver", any_order=True, env=FOUR_THREADS).import_orders
    assert {order for order in [("solver", "torch"), ("torch", "solver")] if not wrong_cells(solver, order)} == safe
    assert {order.modules for order in orders if order.safe} == safe
    assert all("openmp-split" in order.rules for order in orders if not order.safe)


@pytest.mark.parametrize(("first", "layer"), [("", "INTEL"), ("libgomp.so.1", "GNU")])
def test_mkl_service_picks_the_layer_by_the_global_scope(tmp_path, first, layer):
    opening = f"import ctypes; ctypes.CDLL({first!r}, ctypes.RTLD_GLOBAL)" if first else ""
    (tmp_path / "first.py").write_text(opening)
    conda, env = fetched("conda-mkl"), {"PYTHONPATH": str(tmp_path)}
    expected = f"libmkl_{layer.lower()}_thread"
    objects = audit_imports("first", "mkl", "numpy", python=conda, env=env).processes[0].objects
    assert any(expected in path for path in really_mapped(conda / "bin/python", "first", "mkl", "numpy", env=env))
    assert [each.name.partition(".")[0] for each in objects if "_thread.so" in each.name] == [expected]


def test_numba_s_tbb_pool_is_optional_and_its_core_is_not():
    site = SitePackages(Root(), Catalog(), str(packaged("zoo", "numba").parent))
    assert site.import_around(str(packaged("zoo", "numba/np/ufunc/tbbpool.*.so"))).optional
    assert not site.import_around(str(packaged("zoo", "numba/np/ufunc/_internal.*.so"))).optional


@pytest.mark.parametrize(("recipe", "line"), [("stack", "torch sklearn pandas"), ("zoo", "paddle lightgbm cv2 numba")])
def test_what_earlier_orders_have_taught_changes_no_load(recipe, line):
    modules, engine = line.split(), Engine.of({})
    practised = ImportSimulator(engine, str(fetched(recipe)))
    for order in (modules, modules[::-1], modules[1:], modules[:1]):
        fresh = ImportSimulator(engine, str(fetched(recipe)))
        assert practised.simulate(order).analysis.scenario == fresh.simulate(order).analysis.scenario
