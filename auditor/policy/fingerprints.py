"""Names for findings that survive another folder, machine, library version or wheel hash."""

import os
import re
from collections.abc import Iterable

from auditor.printable import printable

_VARYING = re.compile(
    r"""
    (?<=\.so)(?:\.\d+)+\b                                       # libgomp.so.1.0.0
    | (?:-r\d+(?:\.\d+)*)? -[0-9a-f]{8}\b (?:\.\d+)* (?:\.dev)?  # libgomp-e985bcbb.so, libopenblasp-r0-2d23e62b.3.20.so
    | [-.]r?\d+(?:\.\d+){0,8}(?=\.so\b)                          # libopenblasp-r0.3.21.so, libLLVM-15.so
    | \.(?:cpython-\w+-[\w-]+|pypy[\w-]+|abi3)(?=\.so\b)         # _core.cpython-311-x86_64-linux-gnu.so
    """,
    re.VERBOSE,
)


def stable(text: str) -> str:
    """``text`` without the parts of library names that change from build to build."""
    return _VARYING.sub("", text)


def label(rule: str, target: str, causes: Iterable[str], detail: str) -> str:
    """One occurrence of a finding, in words that are the same wherever it is found."""
    names = ", ".join(sorted(stable(os.path.basename(cause)) for cause in causes))
    text = f"{rule} in {stable(target)}" + (f": {names}" if names else "") + (f" ({stable(detail)})" if detail else "")
    return printable(text)


def fingerprint(label: str) -> str:
    from hashlib import sha256

    return sha256(label.encode()).hexdigest()[:32]
