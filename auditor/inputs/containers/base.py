"""What holds many files, such as a folder or a wheel. Only some of them are meant to be opened directly."""

import re
from abc import ABC, abstractmethod

from msgspec import Struct

from auditor.elf.header import MAGIC
from auditor.inputs.containers.systems import System
from auditor.model.scenario import Environment

_LIBRARY_NAME = re.compile(r"\.so(\.\d+)*$")
_SOURCE_OR_DATA = (
    *(".py", ".pyc", ".pyi", ".pyx", ".pxd", ".typed", ".c", ".cc", ".cpp", ".h", ".hpp", ".cuh", ".cmake", ".f90"),
    *(".txt", ".md", ".rst", ".html", ".js", ".css", ".json", ".yaml", ".yml", ".toml", ".xml", ".csv", ".mo", ".pm"),
    *(".png", ".jpg", ".svg", ".gz", ".xz", ".bz2", ".zip", ".npy", ".npz", ".mat", ".a", ".o", ".ko", ".debug"),
)


class Member(Struct, frozen=True, eq=False):
    """A file that may be a library or a program."""

    path: str
    """Inside the root."""
    name: str
    """As reports give it."""
    key: str
    """Its path inside the container."""
    is_link: bool = False
    skipped_because: str | None = None
    """Why it is not audited, if that is already known and cannot change the verdict."""
    failed_because: str | None = None
    """Why it cannot be audited, if that is already known."""


class Container(ABC):
    name: str
    """As reports give it."""
    folder: str
    """The absolute path of the named folder that it is or was found in, if any."""
    package_kind: str | None = None
    """Its format, if it is made to be installed on other machines, where it can count on nothing but the system."""
    environment: Environment | None = None
    """If it is a package that is to be judged as an environment of its own."""

    @property
    def label(self) -> str:
        """What an error about all of it names. That is more than its ``name`` if it is only a part of a folder."""
        return self.name

    @property
    def system(self) -> System | None:
        """What it declares that it is built for."""
        return None

    @abstractmethod
    def members(self) -> list[Member]:
        """In a fixed order, with links last."""


def is_named_as_source_or_data(name: str) -> bool:
    """Most files are, and opening each would take longer than the audit. Only an executable one is opened."""
    return name.endswith(_SOURCE_OR_DATA)


def is_named_as_library(name: str) -> bool:
    return ".so" in name and _LIBRARY_NAME.search(name) is not None


def is_or_should_be_elf(name: str, start: bytes) -> bool:
    return start.startswith(MAGIC) or is_named_as_library(name)
