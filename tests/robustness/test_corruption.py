"""Damaged files give a report or an `AuditError`, and nothing else."""

import contextlib
import io
import struct

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auditor import AuditError, audit
from auditor.elf.hashes import key_of
from auditor.report.formats import render
from tests.support.build import Builder

TABLES = [
    ".dynamic",
    ".dynsym",
    ".dynstr",
    ".gnu.hash",
    ".hash",
    ".gnu.version",
    ".gnu.version_r",
    ".gnu.version_d",
    ".rela.dyn",
    ".rela.plt",
]
ABSURD = st.sampled_from([0, 1, 0x7FFFFFFF, 0xFFFFFFFF, 0xFFFFFFF0, 0x10000]) | st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module", params=["gnu", "sysv"])
def sound(request, tmp_path_factory):
    """A library with every table, its user, and where its tables lie."""
    build = Builder(tmp_path_factory.mktemp("corruption"))
    flags = [f"-Wl,--hash-style={request.param}"]
    library = build.library("libdep.so", defines=["f", "dgemm_"], calls=["puts"], versions="V1 { *; };", flags=flags)
    app = build.library("libapp.so", calls=["f", "dgemm_"], needs=[library], runpath="$ORIGIN")
    data = library.read_bytes()
    elf = ELFFile(io.BytesIO(data))
    sections = filter(None, map(elf.get_section_by_name, TABLES))
    regions = [(0, 64), (64, 56 * elf.num_segments()), (elf["e_shoff"], 64 * elf.num_sections())]
    return library, app, data, regions + [(section["sh_offset"], section["sh_size"]) for section in sections]


def exercise(library, app):
    render(audit(app, bindings=True), "json", io.StringIO())
    with contextlib.suppress(AuditError):
        render(audit(library, bindings=True), "text", io.StringIO())


@settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
@given(st.data())
def test_absurd_counts_and_offsets(sound, data):
    library, app, content, regions = sound
    damaged = bytearray(content)
    for start, size in data.draw(st.lists(st.sampled_from(regions), min_size=1, max_size=3)):
        position = start + 4 * data.draw(st.integers(0, max(size // 4 - 1, 0)))
        struct.pack_into("<I", damaged, position, data.draw(ABSURD))
    library.unlink()
    library.write_bytes(damaged)
    exercise(library, app)


@settings(max_examples=25)
@given(st.floats(0, 0.7))
def test_a_cut_dependency_is_a_finding(sound, share):
    library, app, content, _ = sound
    library.unlink()
    library.write_bytes(content[: int(len(content) * share)])
    assert [finding.rule for finding in audit(app).findings] == ["library-unloadable"]


@pytest.mark.parametrize("filler", [b"\0", b"\2", b"\xff", b"\1\0\0\0"])
def test_tables_that_loop_or_never_end(sound, filler):
    library, app, content, regions = sound
    for start, size in regions[3:]:
        library.unlink()
        library.write_bytes(
            content[: start + 16] + (filler * size)[: max(size - 16, 0)] + content[start + max(size, 16) :]
        )
        exercise(library, app)


@given(st.binary(max_size=700))
def test_the_fast_hash_is_the_gnu_hash(name):
    expected = 5381
    for byte in name:
        expected = (expected * 33 + byte) & 0xFFFFFFFF
    assert key_of(name) == expected | 1
