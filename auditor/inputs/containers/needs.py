"""Which of a container's binaries need which, going by names alone."""

import os
from collections import Counter
from collections.abc import Iterable

from auditor.inputs.containers.contents import Binary, by_name


def names_needed_by(binary: Binary) -> set[str]:
    return set(map(os.path.basename, binary.file.needed))


def users_first(binaries: list[Binary]) -> list[Binary]:
    """Each after those that need it by name, so that it is judged through them if they find it. Cycles come last."""
    users, named = Counter(name for binary in binaries for name in names_needed_by(binary)), by_name(binaries)
    order = [binary for binary in binaries if not any(users[name] for name in binary.names)]
    for binary in order:
        for name in sorted(names_needed_by(binary)):
            users[name] -= 1
            if not users[name]:
                order += [each for each in named.get(name, ()) if not any(users[other] for other in each.names)]
    return list(dict.fromkeys([*order, *binaries]))


def needed_through(starts: Iterable[Binary], pool: list[Binary]) -> set[Binary]:
    """``starts``, and the binaries in ``pool`` that they need by name, however indirectly."""
    named, found = by_name(pool), list(starts)
    for binary in found:
        found += (each for name in names_needed_by(binary) for each in named.pop(name, ()))
    return set(found)
