"""Find the references that bind away from the definition which their own file was linked against."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from auditor.loader.binding import References
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.loader.scope import Scope
from auditor.text.paths import top_python_package

_BUNDLE = ".libs"
"""Ends the name of the folder in which a wheel keeps the libraries that it bundles."""


class Move(NamedTuple):
    consumer: Mapped
    provider: Mapped
    """The file that answers."""
    rightful: Mapped
    """The file that would answer if the consumer were loaded by itself. It may be the consumer."""
    references: References


def find_moves(process: SimulatedProcess) -> Iterator[Move]:
    for consumer in process.by_file.values():
        if consumer.bindings.contested:
            yield from _moves_of(process, consumer)


def _moves_of(process: SimulatedProcess, consumer: Mapped) -> Iterator[Move]:
    # A file that does not link all that it uses relies on the files that it is loaded with.
    own_files = (*consumer.closure(), *consumer.groups[0].members)
    alone = process.binder.bind(consumer.file, Scope(mapped.file for mapped in own_files))
    if alone is consumer.bindings:
        return
    for file, references in consumer.bindings.providers.items():
        moved = (references & consumer.bindings.contested) - alone.providers.get(file, frozenset()) - alone.unmet
        if file is consumer.file or not moved:
            continue
        for rightful, theirs in alone.providers.items():
            if taken := moved & theirs:
                yield Move(consumer, process.by_file[file], process.by_file[rightful], taken)
                moved -= taken
        if moved:
            yield Move(consumer, process.by_file[file], consumer, moved)


def are_shipped_together(first: Mapped, second: Mapped) -> bool:
    """Whether their makers have run them together: one links the other, or one package or host brings in both."""
    if second in (first.dependencies or ()) or first in (second.dependencies or ()):
        return True
    if are_one_package(first, second) or _come_with_host(first, second):
        return True
    return are_loaded_together(first, second) and bool(python_package_of(first.groups[0].root))


def are_loaded_together(first: Mapped, second: Mapped) -> bool:
    """Whether one load brings in both, and no variable has chosen either."""
    return first.groups[0] is second.groups[0] and not _is_by_variable(first, second)


def _come_with_host(first: Mapped, second: Mapped) -> bool:
    """Whether the program opens one of them as it starts, and has the other by then too."""
    loads = [load for mapped in (first, second) if (load := mapped.groups[0].load)]
    return bool(loads) and all(load.by_host for load in loads) and not _is_by_variable(first, second)


def _is_by_variable(*files: Mapped) -> bool:
    return any(mapped.found_via in ("ld_library_path", "preload") for mapped in files)


def are_one_package(first: Mapped, second: Mapped) -> bool:
    return bool(package := python_package_of(first)) and package == python_package_of(second)


def python_package_of(mapped: Mapped) -> str:
    """The top-level package that a file lies in, as a path. A bundled library belongs to the package that needs it."""
    member: Mapped | None = mapped
    while member and (package := top_python_package(member.path)):
        if not package.endswith(_BUNDLE) or not member.needed_by:
            return package
        member = member.needed_by
    return ""


def have_one_name(first: Mapped, second: Mapped) -> bool:
    """Whether they have, apart from a version or the hash in a name such as libgfortran-040039e1.so.5."""
    return len({re.split("[.-]", os.path.basename(mapped.opened_as))[0] for mapped in (first, second)}) == 1
