"""The ELF header, which decides whether the loader takes a file, skips it or stops."""

from elftools.elf import enums
from msgspec import Struct

from auditor.elf.image import ElfError, Image, OtherSystem
from auditor.elf.layout import Layout, layout_of

MAGIC = b"\x7fELF"

_MACHINES = {number: name[3:].lower() for name, number in enums.ENUM_E_MACHINE.items() if name.startswith("EM_")}
_TYPES = {number: name for name, number in enums.ENUM_E_TYPE.items()}
_ABI_FLAGS = {"arm": (0x600, True), "ppc64": (3, True), "riscv": (6, False)}
"""The bits of the flags that name the float ABI, or ELFv1 and ELFv2, and whether zero means that none is named."""
_OTHER_SYSTEMS = {
    (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa", b"\xca\xfe\xba\xbe"): "a Mach-O (macOS) binary",
    (b"MZ",): "a PE (Windows) binary",
    (b"\x01\xdf", b"\x01\xf7", b"<bigaf>\n"): "an XCOFF (AIX) binary",
}
_OTHER_FORMATS = {
    **_OTHER_SYSTEMS,
    (b"!<arch>\n", b"!<thin>\n"): "a static archive",
    (b"/* GNU ld script", b"INPUT", b"GROUP", b"OUTPUT_FORMAT"): "a linker script",
    (b"#!",): "a script",
    (b"version https://git-lfs",): "a Git LFS pointer",
}


class Architecture(Struct, frozen=True):
    """What must agree between the files of one process."""

    machine: str
    bits: int
    little_endian: bool

    def __str__(self) -> str:
        name = "i386" if self.machine == "386" else self.machine
        return f"{name} ({self.bits}-bit{'' if self.little_endian else ', big-endian'})"


class Header(Struct, frozen=True):
    architecture: Architecture
    layout: Layout
    type: str
    """``ET_DYN``, ``ET_EXEC``, ``ET_REL`` and so on."""
    ident: bytes
    version: int
    flags: int

    def shares_abi_with(self, loader: "Header") -> bool:
        """Whether the flags name the loader's calling convention, as glibc's ``elf_machine_matches_host`` demands."""
        mask, may_be_unstated = _ABI_FLAGS.get(loader.architecture.machine, (0, True))
        ours, theirs = self.flags & mask, loader.flags & mask
        return ours == theirs or (may_be_unstated and not (ours and theirs))


def read_header(data: Image) -> Header:
    start = data[:32]
    if not start.startswith(MAGIC):
        known = [f", but {name}" for magics, name in _OTHER_FORMATS.items() if start.startswith(magics)]
        error = OtherSystem if any(map(start.startswith, _OTHER_SYSTEMS)) else ElfError
        raise error("not an ELF file" + "".join(known) if start else "the file is empty")
    if len(start) < 32:
        raise ElfError("truncated: the file ends inside the ELF header")
    if start[4] not in (1, 2) or start[5] not in (1, 2):
        raise ElfError("damaged: the ELF header names no known class and byte order")
    layout = layout_of(32 * start[4], start[5] == 1)
    ident, type_, machine, version, flags = layout.header.row(
        data, 0, "e_ident", "e_type", "e_machine", "e_version", "e_flags"
    )
    architecture = Architecture(_MACHINES.get(machine, f"machine {machine}"), layout.bits, layout.little_endian)
    return Header(architecture, layout, _TYPES.get(type_, str(type_)), ident, version, flags)
