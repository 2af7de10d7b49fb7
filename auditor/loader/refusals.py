"""Why a loader will not load a file that is a well-formed library or program.

Each check is a function of the loader and the file, which returns the reason or None.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.header import Header
from auditor.elf.notes import abi_tag, x86_levels_needed
from auditor.elf.relocations import DT_REL, DT_RELA
from auditor.elf.segments import Segment, round_down, round_up
from auditor.loader.cpu import name_of_level
from auditor.loader.platform import Platform

Effect = Literal["passed-over", "refused", "fatal"]
"""The search goes on; or it ends, which a preload survives; or the file is taken and the whole load fails on it."""
Check = Callable[[Platform, ElfFile], str | None]

_EI_VERSION, _EI_OSABI, _EI_ABIVERSION, _EI_PAD = range(6, 10)
_SYSTEM_V, _GNU = 0, 3
_WITH_IFUNC_ABI = ("x86_64", "386", "ppc", "ppc64", "sparcv9")
_ADDRESS_SPACE = {32: 1 << 32, 64: 1 << 48}
_RELR_VERSION = "GLIBC_ABI_DT_RELR"
_MUSL_RELOCATIONS = {"x86_64": {0, 1, 2, 5, 6, 7, 8, 16, 17, 18, 36}, "aarch64": {0, 257, *range(1024, 1032)}}
_GLIBC_RELOCATIONS = {
    "x86_64": _MUSL_RELOCATIONS["x86_64"] | {10, 32, 33, 37, 38},
    "aarch64": _MUSL_RELOCATIONS["aarch64"] | {258, 1032},
}


class Refusal(Struct, frozen=True):
    reason: str
    effect: Effect = "refused"


def refusal_of(platform: Platform, file: ElfFile, path: str, is_main: bool = False) -> Refusal | None:
    """The first fault that the loader comes to. ``is_main`` is for the file that the simulated process starts from."""
    is_started = is_main and file.is_program
    if file is platform.loader and not is_started:
        return None
    if (file, is_main) not in platform.refusals:
        platform.refusals[file, is_main] = _first_fault(platform, file, _checks(platform, file, path, is_main))
    if (refusal := platform.refusals[file, is_main]) and refusal.effect != "fatal":
        return refusal
    if platform.is_mounted_noexec(path) and any(load.executable for load in file.segments.loads):
        return Refusal("its file system is mounted noexec")
    return refusal


def _checks(platform: Platform, file: ElfFile, path: str, is_main: bool) -> dict[Check, Effect]:
    """The checks that apply, in the loader's order."""
    checks: dict[Check, Effect]
    if is_main and file.is_program:
        checks = {_kernel_mapping: "refused"}
        if not file.interpreter:
            return checks
    elif platform.is_musl:
        checks = {}
    else:
        checks = {_identification: "refused", _abi_tag: "passed-over", _alignment: "refused", _extent: "refused"}
        checks[_program_as_library] = "refused"
    checks[_dynamic_section] = "refused"
    if platform.is_musl:
        return checks | dict.fromkeys((_displaced_tables, _packed_relocations, _relocation_types), "fatal")
    late: list[Check] = [_entry_sizes, _version_needs, _packed_relocations, _relocation_types]
    # A file in such a folder is found only on the processors that it is built for.
    if not (is_main and "/glibc-hwcaps/" in path):
        late.append(_instruction_set)
    return checks | dict.fromkeys(late, "fatal")


def _first_fault(platform: Platform, file: ElfFile, checks: dict[Check, Effect]) -> Refusal | None:
    return next((Refusal(why, effect) for check, effect in checks.items() if (why := check(platform, file))), None)


def identification_fault(platform: Platform, header: Header) -> str | None:
    """glibc's ``open_verify``, which reads only the header."""
    ident = header.ident
    if header.architecture.little_endian != platform.architecture.little_endian:
        return "its byte order is not the process's"
    if not _knows_abi(platform, ident[_EI_OSABI], ident[_EI_ABIVERSION]):
        return "built for another operating system or ABI version"
    if ident[_EI_VERSION] != 1 or header.version != 1 or any(ident[_EI_PAD:]):
        return "damaged: the ELF header has an unknown version or padding"
    return None


def _knows_abi(platform: Platform, system: int, version: int) -> bool:
    """GNU's ABI has one version for each entry of glibc's ``libc-abis``: unique, indirect and absolute symbols."""
    if system != _GNU or not version:
        return system in (_SYSTEM_V, _GNU) and not version
    return version <= 1 + (platform.architecture.machine in _WITH_IFUNC_ABI) + (platform.release.version >= (2, 28))


def _identification(platform: Platform, file: ElfFile) -> str | None:
    return identification_fault(platform, file.header)


def _abi_tag(platform: Platform, file: ElfFile) -> str | None:
    """The end of ``open_verify``, before glibc 2.36."""
    if not platform.kernel or not (tag := abi_tag(file)):
        return None
    system, oldest = tag
    if system:
        return "its ABI note names another operating system"
    wanted, actual = (".".join(map(str, version)) for version in (oldest, platform.kernel))
    return f"its ABI note demands Linux {wanted}, and the kernel is {actual}" if oldest > platform.kernel else None


def _misplaced(load: Segment, unit: int) -> str | None:
    if not load.is_misaligned(unit):
        return None
    return (
        f"a segment's address {load.address:#x} and file offset {load.offset:#x} are not aligned alike, "
        "as happens when strip is run after patchelf"
    )


def _kernel_mapping(platform: Platform, file: ElfFile) -> str | None:
    """Linux's ``elf_map``, which maps a program in whole pages of its file."""
    faults = (_misplaced(load, platform.page_size) for load in file.segments.loads if load.file_size)
    return next(filter(None, faults), None)


def _alignment(platform: Platform, file: ElfFile) -> str | None:
    """``_dl_map_object_from_fd``. Before glibc 2.35 it holds a segment to its own alignment, and not to a page."""
    page, is_old = platform.page_size, platform.release.checks_segment_alignment
    for load in file.segments.loads:
        if is_old and load.alignment % page:
            return f"a segment is aligned to {load.alignment} bytes, and a page has {page}"
        if fault := _misplaced(load, load.alignment if is_old else page):
            return fault
    return None


def _extent(platform: Platform, file: ElfFile) -> str | None:
    """``_dl_map_segments`` reserves the range from the first segment to the last, and then protects the holes."""
    loads, page = file.segments.loads, platform.page_size
    pages = [(round_down(load.address, page), round_up(load.address + load.file_size, page)) for load in loads]
    length = loads[-1].address + loads[-1].memory_size - pages[0][0]
    has_holes = any(end != start for (_, end), (start, _) in pairwise(pages))
    if length <= 0 or (has_holes and pages[-1][0] < pages[0][1]):
        return "its segments overlap or are out of order"
    return "it is larger than the address space" if length >= _ADDRESS_SPACE[platform.architecture.bits] else None


def _program_as_library(platform: Platform, file: ElfFile) -> str | None:
    """``_dl_map_object_from_fd``."""
    is_refused_pie = file.dynamic.has_flag("DF_1_PIE") and platform.release.refuses_programs
    return "a program, not a library" if is_refused_pie or file.header.type == "ET_EXEC" else None


def _dynamic_section(platform: Platform, file: ElfFile) -> str | None:
    """``_dl_map_object_from_fd``, and musl's ``map_library``."""
    return None if file.dynamic.entries else "it has no dynamic section"


def _displaced_tables(platform: Platform, file: ElfFile) -> str | None:
    """musl's ``map_library`` checks no alignment. It maps the wrong bytes, and crashes if they should be its tables."""
    dynamic = file.segments.get("PT_DYNAMIC")
    tables = [dynamic.address if dynamic else 0, file.dynamic.values["DT_STRTAB"]]
    faults = (_misplaced(load, platform.page_size) for load in file.segments.loads if any(map(load.holds, tables)))
    return next(filter(None, faults), None)


def _entry_sizes(platform: Platform, file: ElfFile) -> str | None:
    """The assertions of ``elf_get_dynamic_info``, in a build that has them."""
    layout, values = file.header.layout, file.dynamic.values
    sizes = {"DT_RELA": layout.rela.size, "DT_REL": layout.rel.size, "DT_RELR": layout.bits // 8}
    allowed = {f"{table}ENT": [size] for table, size in sizes.items() if table in values}
    # Every 64-bit ABI that is modelled has only relocations with addends.
    allowed["DT_PLTREL"] = [DT_RELA] if layout.bits == 64 else [DT_RELA, DT_REL]
    for tag, expected in allowed.items():
        if tag in values and values[tag] not in expected and platform.release.asserts_value_of(tag):
            return f"damaged: {tag} is {values[tag]}, not {expected[0]}"
    return None


def _version_needs(platform: Platform, file: ElfFile) -> str | None:
    """``_dl_check_map_versions``, which looks at the format of the first record only."""
    found = file.symbols.versions.needs_format
    return None if found == 1 else f"its version needs have the unknown format {found}"


def _packed_relocations(platform: Platform, file: ElfFile) -> str | None:
    """The end of ``_dl_check_map_versions``. A loader that does not know ``DT_RELR`` skips it, and the file crashes."""
    if "DT_RELR" not in file.dynamic.values:
        return None
    needed = file.symbols.versions.needed
    if not platform.is_musl and any(version.name == _RELR_VERSION for version in needed):
        return None  # An old C library lacks that version, which is reported as any other.
    if not platform.applies_packed_relocations and file.dynamic.values.get("DT_RELRSZ"):
        return "it has packed relocations (DT_RELR), which this loader is too old to apply"
    if needed and platform.release.checks_relr_version and any(name.startswith("libc.so.") for name in file.needed):
        return f"it has packed relocations (DT_RELR), but its linker did not add the version need {_RELR_VERSION}"
    return None


def _relocation_types(platform: Platform, file: ElfFile) -> str | None:
    """glibc's ``elf_machine_rela``, and musl's ``do_relocs``."""
    known = (_MUSL_RELOCATIONS if platform.is_musl else _GLIBC_RELOCATIONS).get(platform.architecture.machine)
    unknown = file.relocations.types - known if known else None
    return f"it has a relocation of type {min(unknown)}, which this loader does not know" if unknown else None


def _instruction_set(platform: Platform, file: ElfFile) -> str | None:
    """``dl_isa_level_check``."""
    if not platform.cpu.checked_levels or not (lacking := x86_levels_needed(file) & ~platform.cpu.checked_levels):
        return None
    return f"it is marked as needing {name_of_level(lacking.bit_length() - 1)}, which this processor lacks"
