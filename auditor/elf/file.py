"""One parsed library or program."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, cast

from auditor.elf.constants import Constants
from auditor.elf.dynamic import Dynamic
from auditor.elf.header import Header
from auditor.elf.image import ElfError, Image, NotLoadable
from auditor.elf.layout import cut
from auditor.elf.relocations import Relocations
from auditor.elf.segments import SMALLEST_PAGE, Segments
from auditor.elf.table import SymbolTable
from auditor.elf.tls import TlsUse, read_tls_uses

NeedTag = Literal["DT_NEEDED", "DT_FILTER", "DT_AUXILIARY"]

_NOT_LOADABLE = {"ET_REL": "an object file, which has not been linked yet", "ET_CORE": "a core dump"}
_PATH_MAX = 4096


class ElfFile:
    """Every table is checked here. A later read fails only if the file changes or its names pass their limit."""

    def __init__(self, image: Image, header: Header) -> None:
        if header.type not in ("ET_DYN", "ET_EXEC"):
            raise NotLoadable(_NOT_LOADABLE.get(header.type, "neither a shared library nor a program"))
        self.image = image
        self.header = header
        self.segments = Segments(image, header.layout)
        self.interpreter = self._read_interpreter()
        self.constants = Constants(image, header.layout, self.segments)
        try:
            self._read_tables(Dynamic(image, header.layout, self.segments))
        except ElfError as error:
            is_misaligned = any(load.is_misaligned(SMALLEST_PAGE) for load in self.segments.loads)
            if isinstance(error, NotLoadable) or not is_misaligned:
                raise
            # The loader stops at the segments, so that is the fault to report, and not what follows from it.
            self._read_tables(Dynamic(image, header.layout, self.segments, is_read=False))

    def _read_tables(self, dynamic: Dynamic) -> None:
        header = self.header
        self.dynamic = dynamic
        self.soname = dynamic.path("DT_SONAME")
        self.runpath = dynamic.path("DT_RUNPATH")
        self.rpath = dynamic.path("DT_RPATH")
        self.set_dependencies(
            (cast(NeedTag, tag), os.fsdecode(dynamic.lone_string(value)))
            for tag, value in dynamic.entries
            if tag in ("DT_NEEDED", "DT_FILTER", "DT_AUXILIARY")
        )
        # Some libraries, such as libc, can be run; and old linkers did not mark position-independent programs.
        self.is_program = (
            header.type == "ET_EXEC" or dynamic.has_flag("DF_1_PIE") or bool(self.interpreter and not self.soname)
        )
        self.symbolic = "DT_SYMBOLIC" in dynamic.values or dynamic.has_flag("DF_SYMBOLIC")
        self.binds_now = "DT_BIND_NOW" in dynamic.values or any(map(dynamic.has_flag, ("DF_BIND_NOW", "DF_1_NOW")))
        self.relocations = Relocations(dynamic, header.architecture.machine, self.is_program)
        self.symbols = SymbolTable(dynamic, header.architecture.machine, self.relocations)

    def set_dependencies(self, tags: Iterable[tuple[NeedTag, str]]) -> None:
        self.dependency_tags = list(tags)
        self.needed = tuple(name for _, name in self.dependency_tags)
        """The names of the libraries that it asks for."""

    def _read_interpreter(self) -> str | None:
        if not (segment := self.segments.get("PT_INTERP")):
            return None
        path = cut(self.image, segment.offset, min(segment.file_size, _PATH_MAX), "interpreter's name")
        return os.fsdecode(path.partition(b"\0")[0]) or None

    @cached_property
    def tls_uses(self) -> list[TlsUse]:
        return read_tls_uses(self.dynamic, self.header.architecture.machine, self.relocations)

    def is_python_module(self, path: str) -> bool:
        """Whether it has the function that Python calls to import an extension module at ``path``."""
        folder, name = os.path.split(path)
        module = os.path.basename(folder) if name.startswith("__init__.") else name.partition(".")[0]
        return not self.is_program and any(self.symbols.export(each + module) for each in ("PyInit_", "PyModExport_"))
