"""A folder or a wheel: many binaries, of which only some are meant to be opened directly."""

import re
from collections.abc import Callable

from msgspec import Struct

from auditor.elf.file import ElfFile
from auditor.elf.header import MAGIC
from auditor.elf.image import ElfError, NotLoadable, OtherSystem
from auditor.errors import TargetError
from auditor.loader.machine import Machine

_LIBRARY_NAME = re.compile(r"\.so(\.\d+)*$")
_NEVER_BINARY = (
    *(".py", ".pyc", ".pyi", ".pyx", ".pxd", ".typed", ".c", ".cc", ".cpp", ".h", ".hpp", ".cuh", ".cmake", ".f90"),
    *(".txt", ".md", ".rst", ".html", ".js", ".css", ".json", ".yaml", ".yml", ".toml", ".xml", ".csv", ".mo", ".pm"),
    *(".png", ".jpg", ".svg", ".gz", ".xz", ".bz2", ".zip", ".npy", ".npz", ".mat", ".a", ".o", ".ko", ".debug"),
)
"""Most files of a package end like this, and opening each would take longer than the audit."""
_PEEK = 1024


class Member(Struct, frozen=True):
    path: str
    """Inside the root."""
    name: str
    """As reports give it."""
    key: str
    """Its path inside the bundle."""


class Bundle(Struct, kw_only=True):
    name: str
    is_wheel: bool
    files: dict[ElfFile, Member] = {}
    """The libraries and programs that can run here, each under the first of its names."""
    names: dict[ElfFile, set[str]] = {}
    """The names that another file could need each by."""
    damaged: dict[Member, str] = {}
    foreign: dict[Member, str] = {}
    """Files for another system, or for which the root has no loader."""
    wheels: list[str] = []
    """For a folder with no binaries of its own, the wheels that it stands for."""

    def add(self, member: Member, machine: Machine) -> None:
        """Sort a file that `is_binary` has accepted."""
        try:
            file = machine.root.open(member.path).file
            machine.platform_of(member.path)
        except NotLoadable:
            pass
        except OSError as error:
            self.damaged[member] = error.strerror or "unreadable"
        except OtherSystem as error:
            self.foreign[member] = str(error)
        except ElfError as error:
            self.damaged[member] = str(error)
        except TargetError as error:
            self.foreign[member] = error.cause
        else:
            self.files.setdefault(file, member)
            self.names.setdefault(file, {file.soname} if file.soname else set()).add(member.key.rpartition("/")[2])


def may_be_binary(name: str) -> bool:
    return not name.endswith(_NEVER_BINARY)


def is_binary(name: str, read: Callable[[int], bytes]) -> bool:
    """Whether a file is ELF, or should be: it is named as a library, and is not a script for the linker."""
    start = read(_PEEK)
    if start.startswith(MAGIC):
        return True
    return is_named_as_library(name) and not re.search(rb"\b(GROUP|INPUT|OUTPUT_FORMAT) *\(", start)


def is_named_as_library(name: str) -> bool:
    return ".so" in name and _LIBRARY_NAME.search(name) is not None
