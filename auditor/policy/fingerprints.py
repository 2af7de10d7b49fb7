"""Names for faults that stay the same in another checkout, on another machine and in the next build."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from stringzilla import sha256

from auditor.model import Finding
from auditor.text.printable import printable

_WHEEL_HASH = r"(?:-r\d+(?:\.\d+)*)?-[0-9a-f]{8}\b(?:\.\d+)*(?:\.dev)?"
"""As in libgomp-e985bcbb.so and libopenblasp-r0-2d23e62b.3.20.so."""
_PYTHON_TAG = r"\.(?:cpython-\w+-[\w-]+|pypy[\w-]+|abi3)(?=\.so\b)"
"""As in _core.cpython-311-x86_64-linux-gnu.so."""
_VERSIONS = re.compile(rf"(?<=\.so)(?:\.\d+)+\b|{_WHEEL_HASH}|[-.]r?\d+(?:\.\d+){{0,8}}(?=\.so\b)|{_PYTHON_TAG}")
_BUILD_MARKS = re.compile(rf"{_WHEEL_HASH}(?:(\.so)(?:\.\d+)*\b)?|{_PYTHON_TAG}")
_MINOR_VERSIONS = re.compile(r"(\.so\.\d+)(?:\.\d+)+\b|([-.]r?\d+)(?:\.\d+){1,8}(?=\.so\b)")


def without_versions(text: str) -> str:
    """``text`` without any version number, wheel hash or Python tag in the names of libraries."""
    return _VERSIONS.sub("", text)


def without_build_marks(text: str) -> str:
    """``text`` without wheel hashes and Python tags. A name with a hash is private to one build, version and all."""
    return _BUILD_MARKS.sub(r"\1", text)


def without_minor_versions(text: str) -> str:
    """The same, and only the first number of each version, which tells one interface or plug-in from another."""
    return _MINOR_VERSIONS.sub(r"\1\2", without_build_marks(text))


def label(rule: str, target: str, causes: Iterable[str], detail: str) -> str:
    """One occurrence of a finding in words. Baselines and dashboards store its fingerprint, so it cannot change."""
    names = ", ".join(sorted(without_versions(os.path.basename(cause)) for cause in causes))
    text = f"{rule} in {without_versions(target)}" + (f": {names}" if names else "")
    return printable(f"{text} ({without_versions(detail)})" if detail else text)


def fingerprint(label: str) -> str:
    digest: bytes = sha256(label.encode())  # hashlib's would load OpenSSL.
    return digest.hex()[:32]


def with_distinct_fingerprints(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Findings that differ only in a version or an environment have one label, which a dashboard takes for one."""
    seen: Counter[str] = Counter()
    for finding in findings:
        own = finding.occurrences[0].fingerprint
        yield replace(finding, fingerprint=fingerprint(f"{own} {seen[own]}")) if seen[own] else finding
        seen[own] += 1
