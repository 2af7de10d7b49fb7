"""The short cuts in reading bytes give what the plain way gives."""

from hypothesis import given
from hypothesis import strategies as st

from auditor.elf.image import Image
from auditor.elf.layout import layout_of

CONTENT = bytes(range(251)) * 60
POSITIONS = st.integers(0, len(CONTENT) + 10)


@given(st.lists(st.tuples(POSITIONS, st.sampled_from([0, 1, 16, 4095, 4096, 4097]))))
def test_an_image_is_sliced_like_bytes_in_any_order(spans):
    image = Image("file", lambda size, offset: CONTENT[offset : offset + size], len(CONTENT))
    assert [image[start : start + size] for start, size in spans] == [
        CONTENT[start : start + size] for start, size in spans
    ]


def test_two_places_that_are_read_in_turns_are_each_read_once():
    offsets = []
    image = Image("file", lambda size, offset: offsets.append(offset) or bytes(size), len(CONTENT))
    for step in range(100):
        assert image[step : step + 8] == image[9000 + step : 9008 + step]
    assert offsets == [0, 9000]


@given(st.sampled_from([32, 64]), st.booleans(), st.data())
def test_the_rows_with_a_zero_field(bits, little_endian, data):
    record = layout_of(bits, little_endian).symbol
    row = st.lists(st.sampled_from([0, 0, 1, 128]), min_size=record.size, max_size=record.size).map(bytes)
    rows = data.draw(st.lists(row))
    sections = record.rows(table := b"".join(rows), 0, len(rows), "st_shndx")
    assert record.rows_with_zero(table, "st_shndx") == {index for index, each in enumerate(sections) if not each}
