"""Read a user's file whole, within a size limit."""

from auditor.errors import DocumentError

MAX_BYTES = 4 << 20


def read_bytes(path: str, limit: int = MAX_BYTES) -> bytes:
    """The content of ``path``, which may be a pipe."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise DocumentError(f"{path}: {error.strerror}") from None
    if len(content) > limit:
        raise DocumentError(f"{path}: larger than the limit of {limit >> 20} MiB")
    return content
