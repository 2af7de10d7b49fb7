"""The thread budget against what real runtimes do with each variable."""

import os
import re

import pytest

from auditor import audit
from tests.real import callers
from tests.real.runtimes import debian, gomp, iomp, layers, link, omp, openblas
from tests.support.trial import Trial

pytestmark = pytest.mark.real

CORES = len(os.sched_getaffinity(0))
ASK = '#include <stdio.h>\nvoid run(void) { printf("threads=%%d\\n", (int) %s); }'
TEAM_SIZE = ASK % '({ int n = 0; _Pragma("omp parallel") __sync_fetch_and_add(&n, 1); n; })'

RUNTIMES = {
    "MKL": ("Intel MKL", ASK % "MKL_Get_Max_Threads()", lambda: [*layers("gnu_thread"), gomp()]),
    "OpenBLAS": ("OpenBLAS", ASK % "openblas_get_num_threads()", lambda: [openblas()]),
    "OpenBLAS on OpenMP": ("OpenBLAS", ASK % "openblas_get_num_threads()", lambda: [openblas("openmp")]),
    "BLIS": ("BLIS", ASK % "abs(bli_thread_get_num_threads())", lambda: [debian("libblis4-pthread", "libblis.so.4")]),
    "libgomp": ("GNU OpenMP", TEAM_SIZE, lambda: [gomp()]),
    "libiomp5": ("Intel OpenMP", TEAM_SIZE, lambda: [iomp()]),
    "libomp": ("LLVM OpenMP", TEAM_SIZE, lambda: [omp()]),
}
SETTINGS = [
    "",
    "OMP_NUM_THREADS=1",
    "OMP_NUM_THREADS=1,2",
    "OMP_NUM_THREADS=2 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 BLIS_NUM_THREADS=1",
    "OMP_NUM_THREADS=1 MKL_NUM_THREADS=2 OPENBLAS_NUM_THREADS=2 BLIS_NUM_THREADS=2",
    "OMP_NUM_THREADS=2 GOTO_NUM_THREADS=1",
    "OPENBLAS_NUM_THREADS=2 GOTO_NUM_THREADS=1",
]


def variables(settings):
    return dict(re.findall(r"(\w+)=(\S+)", settings))


@pytest.mark.parametrize("name", RUNTIMES)
def test_each_runtime_obeys_the_variable_that_the_budget_names(build, name):
    title, source, needs = RUNTIMES[name]
    library = link(build, "libask.so", source, *needs())
    for settings in SETTINGS:
        trial = Trial(build, library, **variables(settings))
        (process,) = trial.audit(workers=1, cores=CORES).processes
        predicted = [pool.threads for pool in process.thread_budget.pools if pool.runtime == title]
        assert predicted == trial.run().values("threads"), settings


def test_workers_oversubscribe_until_they_take_the_exports(build):
    library = link(build, "libapp.so", callers.GEMM, openblas())
    assert Trial(build, library).run().threads * CORES > CORES
    report = audit(library, workers=CORES, cores=CORES)
    assert [finding.rule for finding in report.findings] == ["oversubscription"]
    twin = Trial(build, library, **variables(report.findings[0].fix))
    assert twin.run().threads == 1
    assert twin.verdicts(workers=CORES, cores=CORES) == []
