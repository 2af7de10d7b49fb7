"""Tasks that are shared among copies of the process."""

import os
import signal
import time
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor import AuditError
from auditor.engine.forks import in_forks


def children():
    with open(f"/proc/self/task/{os.getpid()}/children") as file:
        return file.read().split()


@settings(max_examples=25)
@given(st.lists(st.integers(), min_size=1, max_size=40), st.integers(1, 6))
def test_results_come_in_the_order_of_the_tasks(numbers, workers):
    assert in_forks([partial(str, each) for each in numbers], workers, iter) == list(map(str, numbers))


def test_each_worker_takes_some(tmp_path):
    def wait_for_the_others():
        (tmp_path / str(os.getpid())).touch()
        while len(os.listdir(tmp_path)) < 3:
            time.sleep(0.001)
        return os.getpid()

    assert len(set(in_forks([wait_for_the_others] * 3, 3, iter))) == 3


def test_the_tasks_of_a_worker_that_is_killed_are_left_to_the_caller(tmp_path):
    def wait():
        while not (tmp_path / "dying").exists():
            time.sleep(0.001)
        return "done"

    def die():
        (tmp_path / "dying").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_forks([wait, die], 2, iter) == ["done", None]


def test_nothing_is_started_after_a_task_that_ends_the_audit():
    def refuse():
        raise AuditError

    assert in_forks([lambda: 1, refuse, lambda: 3], 1, iter) == [1, None, None]


def test_an_interrupt_leaves_no_worker_behind():
    def interrupt():
        raise KeyboardInterrupt

    before = children()
    with pytest.raises(KeyboardInterrupt):
        in_forks([interrupt, partial(time.sleep, 600)], 2, iter)
    assert children() == before


def test_the_work_is_done_where_no_process_may_be_started(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert in_forks([lambda: 1, lambda: 2], 2, iter) == [1, 2]
