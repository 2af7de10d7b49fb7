"""Read and write a user's files whole."""

from auditor.errors import DocumentError

MAX_BYTES = 4 << 20


def read_bytes(path: str, limit: int = MAX_BYTES) -> bytes:
    """The content of ``path``, which may be a pipe."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise DocumentError(f"{path}: {error.strerror}") from None
    check_size(path, len(content), limit)
    return content


def check_size(path: str, size: int, limit: int) -> None:
    if size > limit:
        raise DocumentError(f"{path}: larger than the limit of {limit >> 20} MiB")


def write_text(path: str, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise DocumentError(f"cannot write {path}: {error.strerror}") from None
