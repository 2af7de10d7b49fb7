"""Faults between two files, which glibc meets only once all the files of a load are mapped."""

from collections.abc import Iterable, Iterator

from auditor.elf.symbols import STB_WEAK, Symbol
from auditor.loader.linkmap import LinkMap
from auditor.loader.mapped import Mapped
from auditor.loader.platform import LIBC


def mismatches(link_map: LinkMap, new: Iterable[Mapped]) -> Iterator[tuple[Mapped, str]]:
    """Each bound file that stops its load, and why. One that also lacks symbols is left to be reported for those."""
    for mapped in () if link_map.search.platform.is_musl else new:
        if reason := _absent_version_file(link_map, mapped) or _foreign_libc(link_map, mapped):
            yield mapped, reason


def _absent_version_file(link_map: LinkMap, mapped: Mapped) -> str | None:
    """``_dl_check_map_versions`` aborts if a version need names a file that nothing has asked for by that name.

    That is what removing a ``DT_NEEDED`` entry leaves behind.
    """
    search = link_map.search
    if not (names := mapped.file.symbols.versions.needed_from.keys() - mapped.file.needed):
        return None
    names -= {LIBC, search.main.file.soname}
    names -= {name for other in link_map.objects for name in (other.name, other.opened_as, *other.file.needed)}
    names -= {symbol.version.file for symbol in _unmet(mapped) if symbol.version}
    absent = sorted(name for name in names if not search.means_loader(name))
    return f"it needs versions from {absent[0]}, which nothing asks for" if absent else None


def _foreign_libc(link_map: LinkMap, mapped: Mapped) -> str | None:
    """The loader and the C library share private structures, whose layout changes from release to release."""
    search = link_map.search
    if mapped.file.soname != LIBC or not search.main.file.is_program or _unmet(mapped):
        return None
    release = search.platform.release
    ours, theirs = release.stated_version, release.version_in(mapped.file)
    if not ours or not theirs or ours == theirs:
        return None
    return "it is the C library of glibc {}.{}, and the program's loader is that of {}.{}".format(*theirs, *ours)


def _unmet(mapped: Mapped) -> list[Symbol]:
    return [reference.symbol for reference in mapped.bindings.unmet if reference.symbol.binding != STB_WEAK]
