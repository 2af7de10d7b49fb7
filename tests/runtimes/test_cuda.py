"""CUDA's libraries are listed with their versions. These are stand-ins; the second tier asks the real ones."""

import platform

import pytest

from auditor import audit

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the versions are read from x86-64 code")


def versions(target):
    return [(each.kind, each.vendor, each.version) for each in audit(target).processes[0].runtimes]


@pytest.mark.parametrize(("number", "version"), [(11201, "11.2.1"), (11000, "11.0.0"), (7, "11")])
def test_a_number_counts_only_if_it_agrees_with_the_soname(build, number, version):
    library = build.library("libcufft.so.11", f"int cufftGetVersion(int *to) {{ *to = {number}; }}", flags=["-O2"])
    assert versions(library) == [("cuda", "cufft", version)]


def test_the_version_of_cudnn_comes_from_the_part_that_it_opens(build):
    front = build.library("libcudnn.so.9", defines=["cudnnGetVersion"])
    build.library("libcudnn_graph.so.9", "long cudnnGetVersion() { return 92400; }")
    assert versions(front) == [("cuda", "cudnn", "9.24.0")]


def test_they_are_judged_as_any_other_library(build):
    """A runtime that no entry point loads would be set aside, or could not fail the gate."""
    build.library("site-packages/app/core.so")
    build.library("site-packages/app/libnccl.so.2", defines=["ncclGetVersion"], needs=["libabsent.so.1"])
    assert not audit(build.root).passed
