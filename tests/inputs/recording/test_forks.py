"""libgomp's threads do not survive a fork."""

import signal

import pytest

from auditor import audit, record

REGION = '_Pragma("omp parallel") sched_yield();'
WORKER = f"if (!fork()) {{ alarm(1); {REGION} exit(0); }} int status; wait(&status); exit(status & 127)"
OTHER_THREAD = "pthread_t it; pthread_create(&it, 0, (void *) pause, 0);"
LEFT_ON_THE_STACK = "int omp_get_level(); void *volatile old[64]; for (int i = 0; i < 64; i++) old[i] = omp_get_level;"


@pytest.mark.parametrize(
    ("body", "threads", "hangs"),
    [
        (REGION + WORKER, 2, True),
        (REGION + WORKER, 1, False),
        (WORKER, 2, False),
        (REGION + 'if (!fork()) execlp("true", "true", NULL); wait(NULL)', 2, False),
        (OTHER_THREAD + WORKER, 2, False),
        (LEFT_ON_THE_STACK + OTHER_THREAD + WORKER, 2, False),
    ],
    ids=["after a region", "one thread", "before any region", "with an exec", "other threads", "old addresses"],
)
def test_a_worker_that_is_forked(program, body, threads, hangs):
    recording = record([program(body, flags=["-fopenmp"])], env={"OMP_NUM_THREADS": threads}, save="run.yaml")
    assert recording.status == signal.SIGALRM * hangs
    for report in (recording.report, audit(scenario="run.yaml")):
        assert [finding.rule for finding in report.findings] == ["openmp-fork"] * hangs
