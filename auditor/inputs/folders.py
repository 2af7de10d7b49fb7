"""Find the binaries in a folder."""

import io
import os
from collections.abc import Iterator

from auditor.inputs.bundle import Bundle, Member, is_binary, is_named_as_library, may_be_binary
from auditor.loader.machine import Machine
from auditor.options import Progress

_NOT_ENTERED = frozenset({"__pycache__", ".git"})


def read_folder(path: str, name: str, machine: Machine, progress: Progress) -> Bundle:
    """``path`` is inside the root, and ``name`` is what the user called it. Links to folders are not followed."""
    bundle, root = Bundle(name=name, is_wheel=False), machine.root
    top = root.real(path).rstrip("/")

    def member(key: str) -> Member:
        return Member(f"{top}/{key}", os.path.join(name, key), key)

    links = []
    for key, outcome in progress(list(_walk(root.outside(path)))):
        if isinstance(outcome, OSError):
            bundle.damaged[member(key)] = outcome.strerror or "unreadable"
        elif outcome.is_symlink():
            links.append(member(key))
        elif outcome.is_file() and _holds_binary(outcome.path):
            bundle.add(member(key), machine)
    # Links come last, so that a file is known by its own name. A link may also lead out, as in a Spack view.
    for link in links:
        if root.is_file(link.path) and _holds_binary(root.outside(link.path)):
            bundle.add(link, machine)
    return bundle


def _walk(top: str) -> Iterator[tuple[str, os.DirEntry[str] | OSError]]:
    """In a fixed order, each entry that might be a binary, and each folder that cannot be read."""
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            entries = [entry for entry in os.scandir(f"{top}/{folder}") if may_be_binary(entry.name) or entry.is_dir()]
        except OSError as error:
            yield folder, error
            continue
        subfolders = []
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name, entry
            elif entry.name not in _NOT_ENTERED:
                subfolders.append(f"{folder}{entry.name}/")
        pending += reversed(subfolders)


def _holds_binary(path: str) -> bool:
    try:
        with io.FileIO(path) as file:
            return is_binary(path, file.read)
    except OSError:
        return is_named_as_library(path)
