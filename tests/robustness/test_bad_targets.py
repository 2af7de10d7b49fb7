"""Whatever a target is, the command answers clearly and with the right status, in 2 GB and 10 seconds."""

import os
import resource
import subprocess

import pytest

from auditor import AuditError, audit
from auditor.report.formats import FORMATS
from tests.support.command import HEALTHY, json_of, linkaudit, refusal

CAPPED = {"timeout": 10, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))}


def made_by(*command):
    return lambda path: subprocess.run([*command, path], check=True)


def holding(content):
    return lambda path: path.write_bytes(content)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (holding(b""), "the file is empty"),
        (holding(b"some text\n"), "not an ELF file"),
        (holding(HEALTHY.read_bytes()[:20]), "truncated"),
        (holding(HEALTHY.read_bytes()[:100]), "truncated"),
        (holding(HEALTHY.read_bytes()[:900]), "truncated"),
        (holding(b"\xcf\xfa\xed\xfe" + bytes(100)), "Mach-O"),
        (holding(b"MZ" + bytes(100)), "Windows"),
        (holding(b"<bigaf>\n" + bytes(100)), "AIX"),
        (holding(b"/* GNU ld script */ GROUP(x)"), "linker script"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (made_by("gcc", "-c", "-x", "c", "/dev/null", "-o"), "an object file"),
        (made_by("objcopy", "--only-keep-debug", HEALTHY), "a separate debug file"),
    ],
)
def test_a_target_that_cannot_be_audited(tmp_path, make, cause):
    make(path := tmp_path / "libx.so")
    message = refusal(path, **CAPPED)
    assert message.startswith(f"linkaudit: {path}: ")
    assert cause in message


def test_an_unreadable_target(build):
    app = build.library("libapp.so")
    app.chmod(0)
    # Root reads anything, unless it gives up that right.
    wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    assert f"{app}: Permission denied" in refusal(app, wrapper=wrapper)


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_loads_nothing(build, flag):
    report = json_of(build.program("static", flags=[flag]), **CAPPED)
    assert [len(process["objects"]) for process in report["processes"]] == [1]
    assert report["findings"] == []


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")], ids=["FIFO", "device"])
def test_a_special_file_on_the_search_path(build, make):
    make(build.root / "libdep.so")
    report = json_of(build.library("libapp.so", needs=["libdep.so"], runpath="$ORIGIN"), **CAPPED)
    assert [finding["rule"] for finding in report["findings"]] == ["library-unloadable"]


@pytest.mark.parametrize("format_", FORMATS)
def test_names_that_are_not_utf8(build, format_):
    folder, name = os.fsdecode(b"caf\xe9"), os.fsdecode(b"lib\xff.so")
    app = build.library(f"{folder}/{name}", needs=[os.fsdecode(b"libgone\xfe.so")], runpath="$ORIGIN")
    for arguments in ([app], [app.parent], ["--load", app], ["diff", HEALTHY, app]):
        result = linkaudit(*arguments, "--format", format_, "--bindings")
        assert result.returncode == 1
        assert "xfe" in result.stdout


@pytest.mark.parametrize(
    "change", [lambda path: os.truncate(path, 0), lambda path: path.write_bytes(path.read_bytes())]
)
def test_a_file_that_is_rewritten_during_the_audit(build, change):
    library = build.library("libapp.so", f'char text[] = "{"x" * 50_000}"; const char more[50000] = "x";')
    os.utime(library, (0, 0))

    def rewriting(items):
        change(library)  # Its headers have been read, and the simulation is next.
        return items

    with pytest.raises(AuditError, match=r"libapp\.so: it changed while"):
        audit(library, progress=rewriting)
