"""Environments are found wherever they lie, and a system among them resolves within itself."""

import os
import shutil
from pathlib import Path

import pytest

from auditor import audit
from tests.inputs.environments.prefixes import Prefix, levels
from tests.support.build import Builder
from tests.support.system import System


@pytest.fixture
def root(tmp_path):
    """A system with this machine's C library, and a program that reaches its library through an absolute link."""
    files, native = Builder(tmp_path / "envs/images/root"), System.native()
    files.write("etc/os-release", "ID=test\n")
    maps = Path("/proc/self/maps").read_text().split()
    for path in (native.interpreter, next(each for each in maps if each.endswith("/libc.so.6"))):
        files.write(path.lstrip("/"), Path(path).read_bytes()).chmod(0o755)
    files.program("usr/bin/tool", needs=[files.library("usr/share/alternatives/libdep.so.1")])
    files.symlink("usr/lib/libdep.so.1", "/usr/share/alternatives/libdep.so.1")
    files.symlink("var/lib/tools", "/usr/bin")
    return files


def runs_in(root, program):
    system = System(root=root.root, interpreter=System.native().interpreter, glibc=System.native().glibc)
    return system.run([program], {}, "/").returncode == 0


def test_a_root_in_a_folder_is_judged_as_under_sysroot(root, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", "libabsent.so")
    found, given = audit(root.root.parents[1]), audit(root.root, sysroot=root.root)
    assert levels(found) == levels(given) == []
    assert [[each.path for each in process.objects] for process in found.processes] == [
        [f"{root.root}{each.path}" for each in process.objects] for process in given.processes
    ]


def test_it_gets_nothing_from_the_host(root):
    assert runs_in(root, "/usr/bin/tool")
    root.program("usr/bin/maths", needs=["libm.so.6"])
    assert not runs_in(root, "/usr/bin/maths")
    (finding,) = audit(root.root).findings
    assert finding.message.startswith("libm.so.6 is not found")


def test_dpkg_tells_an_optional_plugin_from_a_broken_one(root):
    root.library("usr/lib/tool/sound.so", needs=["libsound.so.1"])
    root.write("var/lib/dpkg/info/tool:amd64.list", "/.\n/usr/bin/tool\n/usr/lib/tool/sound.so\n")
    status = "Package: tool\nStatus: install ok installed\nArchitecture: amd64\n{}: libsound1 (>= 1) | other\n"
    root.write("var/lib/dpkg/status", status.format("Suggests"))
    assert levels(audit(root.root)) == [("optional-part-unloadable", "note")]
    root.write("var/lib/dpkg/status", status.format("Depends"))
    assert levels(audit(root.root)) == [("library-missing", "error")]


def test_each_environment_has_a_row_that_counts_all_below_it(root, prefix, venv, build):
    prefix.program("bin/solver")
    Prefix(prefix.root / "envs/empty")
    Prefix(root.root / "opt/conda").program("bin/inner")
    shutil.rmtree(venv.folder / "bin")
    venv.extension("core", suffix=".so")
    build.program("envs/loose")
    report = audit(top := build.root / "envs")
    rows = {os.path.relpath(row.target, top): (row.environment, row.process_count) for row in report.inventory}
    assert rows == {
        ".": (None, 5),
        "physics": ("conda", 1),
        "physics/envs/empty": ("conda", 0),
        "venv": ("venv", 1),
        "images/root": ("system", 2),
        "images/root/opt/conda": ("conda", 1),
    }


def test_the_package_cache_of_a_base_prefix_is_not_entered(prefix):
    prefix.program("bin/tool")
    cached = prefix.program("pkgs/tool-1.0-0/bin/tool", needs=["libdep.so.1"])
    report = audit(prefix.root)
    assert (levels(report), [Path(each.target).name for each in report.skipped]) == ([], ["pkgs"])
    assert not audit(cached.parent).passed
