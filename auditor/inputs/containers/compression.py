"""Tell how a file is compressed, and inflate it. Each library is imported when it is needed."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple, cast


class Inflater(NamedTuple):
    content: IO[bytes]
    errors: tuple[type[Exception], ...]
    """What reading raises for damaged data, beside `OSError` and `EOFError`."""


def _gzip(file: IO[bytes]) -> Inflater:
    """ISA-L inflates two to three times as fast as zlib, and most images are gzip."""
    from isal import igzip, isal_zlib

    content = igzip.IGzipFile(fileobj=file, mode="rb")  # type: ignore[no-untyped-call]
    return Inflater(cast(IO[bytes], content), (cast(type[Exception], isal_zlib.error),))


def _zstd(file: IO[bytes]) -> Inflater:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return Inflater(cast(IO[bytes], zstd.ZstdFile(file)), (zstd.ZstdError,))


def _xz(file: IO[bytes]) -> Inflater:
    import lzma

    return Inflater(cast(IO[bytes], lzma.LZMAFile(file)), (lzma.LZMAError,))


def _bzip2(file: IO[bytes]) -> Inflater:
    import bz2

    return Inflater(cast(IO[bytes], bz2.BZ2File(file)), ())


class Compression(NamedTuple):
    command: str
    """The program that inflates it, given ``-d``."""
    magic: bytes
    inflate: Callable[[IO[bytes]], Inflater]


_COMPRESSIONS = (
    Compression("gzip", b"\x1f\x8b", _gzip),
    Compression("zstd", b"\x28\xb5\x2f\xfd", _zstd),
    Compression("zstd", b"\x50\x2a\x4d\x18", _zstd),  # A skippable frame, with which pzstd starts.
    Compression("xz", b"\xfd7zXZ\0", _xz),
    Compression("bzip2", b"BZh", _bzip2),
)
_TAR_MAGIC = slice(257, 262)


def is_tar(start: bytes) -> bool:
    return start[_TAR_MAGIC] == b"ustar"


def compression_of(start: bytes) -> Compression | None:
    """From the first 512 bytes of a file. A tar file starts with a name, which could be anything."""
    return None if is_tar(start) else next((each for each in _COMPRESSIONS if start.startswith(each.magic)), None)


def inflated_start(file: IO[bytes]) -> bytes:
    """The first 512 bytes of a file, once it is inflated if it is compressed. Empty if it is damaged."""
    if not (compression := compression_of(start := file.read(512))):
        return start
    file.seek(0)
    content, errors = compression.inflate(file)
    with suppress(OSError, EOFError, *errors):
        return content.read(512)
    return b""
