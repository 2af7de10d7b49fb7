"""The trace parser, on a real trace that is cut, mixed and damaged."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.recording.history import stages
from auditor.recording.trace import CATEGORIES, Open, read_trace
from tests.support.build import Builder

SOURCE = """
#include <dlfcn.h>
int main(void) {
    dlclose(dlopen("./a.so", RTLD_LAZY | RTLD_GLOBAL));
    dlopen("absent.so", RTLD_NOW);
    dlopen("./bad.so", RTLD_NOW);
    dlopen("./b.so", RTLD_NOW | RTLD_DEEPBIND);
    dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
}
"""
PID = 7


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """The lines without their process id."""
    build = Builder(tmp_path_factory.mktemp("trace"))
    build.library("a.so", needs=["libm.so.6"]), build.library("b.so"), build.library("bad.so", needs=["absent.so"])
    env = os.environ | {"LD_DEBUG": CATEGORIES}
    result = subprocess.run([build.program("app", SOURCE)], cwd=build.root, env=env, capture_output=True, check=True)
    return [line.partition(b"\t")[2] for line in result.stderr.splitlines(keepends=True)]


def written_by(pid, lines):
    return [b"%10d:\t%b" % (pid, line) for line in lines]


def opens(image):
    return [(each.name, each.succeeded, each.lazy, each.deepbind) for each in image.events if isinstance(each, Open)]


EXPECTED = [
    ("./a.so", True, True, False),
    ("absent.so", False, False, False),
    ("./bad.so", False, False, False),
    ("./b.so", True, False, True),
    ("libm.so.6", True, False, False),
]


@given(st.integers(1, 4))
def test_each_exec_starts_an_image(trace, count):
    assert list(map(opens, read_trace(written_by(PID, trace * count), PID))) == [EXPECTED] * count


@given(st.data())
def test_a_cut_trace_gives_the_loads_so_far(trace, data):
    text = b"".join(written_by(PID, trace))
    images = read_trace(text[: data.draw(st.integers(0, len(text)))].splitlines(keepends=True), PID)
    names = [name for image in images for name, *_ in opens(image)]
    assert len(images) <= 1
    assert names == [name for name, *_ in EXPECTED[: len(names)]]


@given(st.integers(2, 4), st.randoms())
def test_forks_that_write_at_once_are_kept_apart(trace, count, random):
    start = next(index for index, line in enumerate(trace) if line.startswith(b"transferring control")) + 1
    queues = [written_by(PID + number, trace[start:]) for number in range(count)]
    lines = written_by(PID, trace[:start]) + [queue.pop(0) for _ in range(3) for queue in queues[::-1]]
    turns = [queue for queue in queues for _ in queue]
    random.shuffle(turns)
    images = read_trace(lines + [queue.pop(0) for queue in turns], PID)
    assert list(map(opens, images)) == [EXPECTED] * count


@given(st.data())
def test_any_lines_give_stages_that_invent_no_file(trace, data):
    line = st.tuples(st.sampled_from([PID, PID, PID + 1]), st.sampled_from(trace) | st.binary(max_size=30))
    lines = [b"%10d:\t%b" % each for each in data.draw(st.lists(line, max_size=80))]
    for image in read_trace(written_by(PID, trace) + lines, PID):
        calls = [call for stage in stages(image.events) for call in stage.calls if isinstance(call, Open)]
        assert {file for call in calls for file in call.files} <= image.files.keys()
