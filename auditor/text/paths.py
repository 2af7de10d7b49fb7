"""What a path shows by its spelling alone."""

import re

_PYTHON_PACKAGE = re.compile(r".*/(?:site|dist)-packages/[^/]+")


def top_python_package(path: str) -> str:
    """The start of a path, up to the top-level package or module that it leads to. Empty if it leads to none."""
    found = _PYTHON_PACKAGE.match(path)
    return found[0] if found else ""
