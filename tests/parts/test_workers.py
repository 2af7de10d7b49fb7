"""The same bytes come out, whoever does the work."""

import glob
import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from unittest import mock

import pytest

from auditor import AuditError, audit
from auditor.model import as_json
from auditor.parts.executor import do_task
from tests.support.command import HEALTHY, SAMPLES, linkaudit, refusal
from tests.support.forging import forge

FLEET = ["envs", "sound.tar.gz", "broken.tar.gz", str(HEALTHY)]
RULE = """
version: 1
rules:
  - id: has-traits
    severity: note
    summary: A file has traits.
    forbid: {traits: opens-regions}
    message: [{if: {not: {traits: coverage}}, say: "{name} has {traits:all}."}, "{name} is covered."]
    consequence: None.
    fix: None.
"""


@pytest.fixture
def forks(monkeypatch):
    """The processes that the test's own process has started."""
    started, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: started.append(pid := fork()) or pid)
    return started


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("plain", {}),
        ("plain", {"bindings": True, "workers": 4, "cores": 2}),
        ("plain", {"expect": {"blas": "mkl"}}),
        ("envs/sound", {"expect": {"blas": "mkl"}}),
        ("plain", {"ignore": [{"rule": "openmp-multiple", "library": "libomp*", "reason": "Known."}]}),
        ("plain/*/*/libapp.so", {}),
        ("envs/broken", {}),
        ("envs/*", {}),
        ("envs", {}),
        ("dist/*.whl", {}),
        ("broken.tar.gz", {}),
        ("*.tar.gz", {}),
    ],
)
def test_any_number_of_jobs_gives_one_report(pattern, options, forks):
    targets = sorted(glob.glob(pattern))
    alone = audit(targets, **options)
    assert alone.failing
    assert not forks
    for jobs in (2, 3, 16):
        assert as_json(audit(targets, jobs=jobs, **options)) == as_json(alone)
    assert len(forks) >= 3


@pytest.mark.parametrize("folder", ["site-packages/app", "build"])
@pytest.mark.parametrize("beside_other_work", [True, False])
def test_workers_judge_the_runtimes_that_nothing_links_as_one_process_would(tmp_path, folder, beside_other_work, forks):
    for number in range(16):
        (place := tmp_path / folder / str(number)).mkdir(parents=True)
        shutil.copy(SAMPLES / "healthy/libmkl_core.so.2", place)
        shutil.copy(SAMPLES / "openblas-masks-mkl/libopenblas.so.0", place)
    if beside_other_work:
        forge(tmp_path / folder / "libapp.so")
    alone, shared = (audit(tmp_path / folder, expect={"blas": "mkl"}, jobs=jobs) for jobs in (1, 2))
    may_be_leftovers = beside_other_work and folder != "build"
    levels = {each.severity for each in alone.findings}
    assert levels == {"warning" if may_be_leftovers else "error"}
    assert as_json(shared) == as_json(alone)
    assert forks


def test_the_texts_of_a_users_rule_read_the_same_from_a_worker(tmp_path):
    (rule := tmp_path / "rule.yaml").write_text(RULE)
    alone, shared = (audit("plain", rules=rule, select="has-traits", jobs=jobs) for jobs in (1, 3))
    assert "opens-regions" in alone.findings[-1].message
    assert shared == alone


def test_one_file_starts_no_worker(forks):
    assert audit(HEALTHY, jobs=8).passed
    assert not forks


def test_the_command_prints_the_same_for_any_number(tmp_path):
    (settings := tmp_path / "linkaudit.toml").write_text("jobs = 3")
    results = [linkaudit(*FLEET, *words) for words in ([], ["-j", "1"], ["--jobs=4"], ["--settings", settings])]
    assert {(each.returncode, each.stdout, each.stderr) for each in results[:3]} == {(1, results[0].stdout, "")}
    assert results[3].returncode == 1
    assert "--jobs" in refusal(HEALTHY, "--jobs", "-1")


def test_the_first_bad_target_is_named_by_any_number(tmp_path):
    (bad := tmp_path / "bad.tar.gz").write_bytes(b"\x1f\x8b")
    for jobs in ("1", "4"):
        assert refusal("absent.so", "sound.tar.gz", bad, "-j", jobs).startswith("linkaudit: absent.so: ")
        assert str(bad) in refusal("sound.tar.gz", bad, "broken.tar.gz", "-j", jobs)


def process_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, process_pool])
def test_an_executor_gives_the_same_report(pool):
    with pool() as executor:
        assert as_json(audit(FLEET, executor=executor)) == as_json(audit(FLEET))
        assert audit("dist", env=os.environ, executor=executor) == audit("dist", env=os.environ)
        with pytest.raises(AuditError, match=r"^absent\.so: "):
            audit("absent.so", executor=executor)


def test_a_dask_cluster_audits_a_fleet_as_the_caller_would(site, tmp_path, monkeypatch):
    """Its workers start in another folder, and with another search path than the caller has."""
    from distributed import Client

    monkeypatch.chdir(tmp_path)
    # Starting a local cluster also sets OMP_NUM_THREADS and others in this process.
    with mock.patch.dict(os.environ, LD_LIBRARY_PATH=str(site / "envs/sound/lib")):
        client = Client(n_workers=2, threads_per_worker=2, dashboard_address=None, host="127.0.0.1")
    with client:
        monkeypatch.chdir(site)
        report = audit(FLEET, executor=client.get_executor(pure=False))
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
        afterwards = client.run(lambda: (os.getcwd(), os.environ["LD_LIBRARY_PATH"]))
    assert as_json(report) == as_json(audit(FLEET))
    assert sum(tasks.values()) == 5  # What is on disk, its two prefixes, and two images.
    assert set(afterwards.values()) == {(str(tmp_path), str(site / "envs/sound/lib"))}


class Recording(ThreadPoolExecutor):
    def __init__(self):
        super().__init__()
        self.sent = []

    def submit(self, function, *arguments):
        self.sent.append(arguments)
        return super().submit(function, *arguments)


def test_an_executor_is_sent_no_running_process_and_no_secret(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "a secret")
    with Recording() as executor:
        report = audit(HEALTHY, pid=os.getpid(), executor=executor)
    ((_, message),) = executor.sent
    assert len(report.processes) == 2
    assert b"a secret" not in message


def test_an_incomplete_audit_is_not_repeated_for_the_baseline_that_it_cannot_write(tmp_path):
    (tmp_path / "libcut.so").write_bytes(b"\x7fELF")
    with Recording() as executor:
        report = audit("plain/0", tmp_path, write_baseline=tmp_path / "baseline.json", executor=executor)
    assert (report.verdict, len(executor.sent)) == ("incomplete", 1)
    assert report.failing
    assert not any(finding.suppressed for finding in report.findings)


def test_an_executor_that_cannot_do_the_work_is_an_error():
    with ThreadPoolExecutor() as executor:
        pass
    with pytest.raises(AuditError, match="the executor failed: RuntimeError"):
        audit(HEALTHY, executor=executor)
    with pytest.raises(AuditError, match="not a concurrent"):
        audit(HEALTHY, executor=4)
    with pytest.raises(AuditError, match=r"the caller has 0\.0"):
        do_task("0.0", b"")
