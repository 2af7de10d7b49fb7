"""Read and write a user's files whole."""

import os

from auditor.errors import DocumentError

MAX_BYTES = 4 << 20


def read_bytes(path: str, limit: int = MAX_BYTES) -> bytes:
    """The content of ``path``, which may be a pipe."""
    try:
        with open(path, "rb") as file:
            # Asking for the whole limit would allocate it, which is slow when thousands of files are read.
            content = file.read(min(os.fstat(file.fileno()).st_size or limit, limit) + 1)
    except OSError as error:
        raise DocumentError(f"{path}: {error.strerror}") from None
    if len(content) > limit:
        raise DocumentError(f"{path}: larger than the limit of {limit >> 20} MiB")
    return content


def write_text(path: str, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise DocumentError(f"cannot write {path}: {error.strerror}") from None
