"""The content of a zip file's members, which must be what zipfile gives an installer."""

import random
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor import AuditError
from auditor.inputs.containers.scratch import PIECE, Scratch
from auditor.inputs.containers.wheels import Wheel

MEMBER = "app/libapp.so"
CONTENT = st.builds(
    lambda runs: b"".join(text * times for text, times in runs),
    st.lists(st.tuples(st.binary(max_size=40), st.integers(0, 5000)), max_size=4),
)


def wheel_with(folder, content, level=6):
    path = folder / "app-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as wheel:
        wheel.writestr(MEMBER, content)
    return path


def unpacked(path):
    return Wheel(str(path), path.name, "", 0, Scratch()).images[MEMBER][:]


@given(content=CONTENT, level=st.integers(0, 9))
def test_a_member_is_unpacked_whole(tmp_path_factory, content, level):
    assert unpacked(wheel_with(tmp_path_factory.mktemp("zip"), content, level)) == content


@pytest.mark.parametrize("size", [8 * PIECE - 1, 8 * PIECE, 8 * PIECE + 1])
def test_a_member_of_many_pieces_is_unpacked_in_order(tmp_path, size):
    content = random.Random(1).randbytes(size // 2).ljust(size, b"\0")
    assert unpacked(wheel_with(tmp_path, content, level=1)) == content


@given(place=st.integers(0, 10_000), bit=st.integers(0, 7))
def test_a_damaged_member_is_refused_if_zipfile_refuses_it(tmp_path_factory, place, bit):
    content = b"".join(b"%d " % (number * number) for number in range(3000))
    path = wheel_with(tmp_path_factory.mktemp("zip"), content)
    data = bytearray(path.read_bytes())
    start, end = data.index(MEMBER.encode()) + len(MEMBER), data.index(b"PK\1\2")
    data[start + place % (end - start)] ^= 1 << bit
    path.write_bytes(data)
    try:
        with zipfile.ZipFile(path) as wheel:
            expected = wheel.read(MEMBER)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        with pytest.raises(AuditError, match="not a readable wheel"):
            unpacked(path)
    else:
        assert unpacked(path) == expected
