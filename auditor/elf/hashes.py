"""Index a file's symbols without reading their names.

A GNU hash table already stores the hash of every name, less its lowest bit. That *key* is enough to rule out almost
every pair of symbols with set operations, so names are only decoded where keys meet.
"""

import sys
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from auditor.elf.dynamic import Dynamic
from auditor.elf.image import ElfError
from auditor.elf.layout import integers

MAX_DEFINITIONS = 100
"""Of one name in one file, each in another version. Every lookup of the name tries them all."""

_MASK = 0xFFFFFFFF
_LOW_BYTE = 0 if sys.byteorder == "little" else 3
_LOW_BIT = bytes(byte & 1 for byte in range(256))
_SET_LOW_BIT = bytes(byte | 1 for byte in range(256))
_HIGH_DIGIT = bytes(b"0123456789abcdef"[byte >> 4] for byte in range(256))
_LOW_DIGIT = bytes(b"0123456789abcdef"[byte & 15] for byte in range(256))
_PIECE = 256
_POWERS = [pow(33, exponent, _MASK + 1) for exponent in range(_PIECE + 1)]


class Keys(NamedTuple):
    """Those of the symbols that the loader can find by name."""

    first: int = 0
    """The index of the first such symbol."""
    values: Sequence[int] = ()
    may_pass_limit: bool = False
    """Whether one lookup could meet more than `MAX_DEFINITIONS` symbols. Those with one name share a hash chain."""


def key_of(name: bytes) -> int:
    """The GNU hash of ``name``, with its lowest bit set.

    The hash is ``h = h * 33 + byte``, that is, the name read as a number in base 33. So ``int`` can run the loop,
    once for the bytes' high halves and once for their low halves, several times faster than Python.
    """
    value = 5381
    for start in range(0, len(name), _PIECE):
        piece = name[start : start + _PIECE]
        digits = (int(piece.translate(_HIGH_DIGIT), 33) << 4) + int(piece.translate(_LOW_DIGIT), 33)
        value = (value * _POWERS[len(piece)] + digits) & _MASK
    return value | 1


@lru_cache(maxsize=1 << 10)  # Every file is asked for the same few names.
def key_of_name(name: str) -> int:
    return key_of(name.encode(errors="replace"))


@lru_cache(maxsize=1 << 10)
def keys_of_names(names: tuple[str, ...]) -> frozenset[int]:
    return frozenset(map(key_of_name, names))


def read_keys(dynamic: Dynamic, symbols: int, machine: str) -> Keys:
    if (offset := dynamic.offset("DT_GNU_HASH")) is not None:
        return _read_gnu(dynamic, offset)
    if (offset := dynamic.offset("DT_HASH")) is None:
        return Keys()
    # The System V table stores no hashes, only the number of symbols. Two ABIs widen its words.
    data, layout = dynamic.image, dynamic.layout
    width = 8 if layout.bits == 64 and machine in ("s390", "alpha") else 4
    _, count = integers(data, offset, 2, width, layout.little_endian, "hash table")
    names = layout.symbol.column(layout.symbol.table(data, symbols, count), "st_name")
    return Keys(0, list(map(key_of, map(dynamic.string, names))), may_pass_limit=True)


def _read_gnu(dynamic: Dynamic, offset: int) -> Keys:
    data, layout = dynamic.image, dynamic.layout

    def words(start: int, count: int) -> "array[int]":
        return integers(data, start, count, 4, layout.little_endian, "hash table")

    bucket_count, first, bloom_size, _ = words(offset, 4)
    buckets = offset + 16 + bloom_size * layout.bits // 8
    chains = buckets + 4 * bucket_count
    last_chain = max(words(buckets, bucket_count), default=0)
    if not last_chain:
        return Keys()
    if last_chain < first:
        raise ElfError("damaged: the hash table points before its first symbol")
    # The table does not give its size: it ends with the last chain, whose last word has the lowest bit set.
    last = last_chain - first
    while not words(chains + 4 * last, 1)[0] & 1:
        last += 1
    keys = bytearray(words(chains, last + 1))
    low_bytes = keys[_LOW_BYTE::4]
    keys[_LOW_BYTE::4] = low_bytes.translate(_SET_LOW_BIT)
    return Keys(first, array("I", keys), may_pass_limit=bytes(MAX_DEFINITIONS) in low_bytes.translate(_LOW_BIT))
