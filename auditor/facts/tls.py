"""The static TLS that libraries take after start-up, when the block can no longer grow."""

import re
from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.base import Evidence, Fact, Texts
from auditor.facts.subject import Subject, name_of
from auditor.loader.mapped import Mapped

_SPARE = 1664
"""The bytes that glibc keeps with its tunables at their defaults."""
_TUNABLES = {"glibc.rtld.optional_static_tls": (512, 1), "glibc.rtld.nns": (4, 288)}
"""Each one's default, and the bytes that one more adds."""


class StaticTls(Fact, frozen=True, kw_only=True):
    """The static TLS of all dlopened libraries together. There is one if any of them needs some."""

    kind = "tls"

    libraries: Annotated[Texts, "Each library's name and size, largest first."]
    largest_path: Annotated[str, "The real path of the largest."]
    needed: Annotated[int, "The bytes that they need."]
    spare: Annotated[int, "The bytes that the loader keeps for them."]
    fits: Annotated[bool, "Whether that is enough."]

    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        late = [mapped for mapped in subject.process.objects if not subject.is_there_at_start(mapped)]
        owners = {owner for mapped in late for owner in _owners(subject, mapped)}
        sizes = {mapped: size for mapped in late if mapped in owners and (size := _size(mapped))}
        if not sizes:
            return
        largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
        needed, spare = sum(sizes.values()), _spare(subject)
        yield cls(
            evidence=Evidence(cause=(largest_first[0],), others=tuple(largest_first[1:])),
            libraries=tuple(f"{name_of(mapped)} ({sizes[mapped]})" for mapped in largest_first),
            largest_path=subject.path(largest_first[0]),
            needed=needed,
            spare=spare,
            fits=needed <= spare,
        )


def _owners(subject: Subject, user: Mapped) -> Iterator[Mapped]:
    """One variable that is reached at a fixed offset puts the whole TLS segment of its file in the block."""
    if not (names := subject.recogniser.initial_exec_names(user.file)):
        return
    for file, references in user.links.providers.items():
        if bound := names.intersection(reference.symbol.name for reference in references):
            names = names - bound
            yield subject.process.by_file[file]
    if names:
        yield user


def _size(mapped: Mapped) -> int:
    segment = mapped.file.segments.get("PT_TLS")
    return segment.memory_size + -segment.memory_size % max(segment.alignment, 1) if segment else 0


def _spare(subject: Subject) -> int:
    if subject.process.platform.is_musl:
        return 0
    given = dict(re.findall(r"([\w.]+)=(\d{1,9})(?::|$)", subject.process.map.search.env.get("GLIBC_TUNABLES", "")))
    return _SPARE + sum((int(given.get(name, usual)) - usual) * step for name, (usual, step) in _TUNABLES.items())
