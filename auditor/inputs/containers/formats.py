"""The formats of package. A new one is a subclass of `Package`, and a line here."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from auditor.inputs.containers.packages import Package
    from auditor.loader.root import Root

_FORMATS = {
    ".whl": "auditor.inputs.containers.wheels:Wheel",
    ".conda": "auditor.inputs.containers.conda:CondaPackage",
    ".tar.bz2": "auditor.inputs.containers.conda:OldCondaPackage",
}
"""By the end of the file's name. Each is imported only when an audit meets such a file."""


def is_named_as_package(name: str) -> bool:
    return name.lower().endswith(tuple(_FORMATS))


def is_package(path: str, root: "Root", is_in_folder: bool = False) -> bool:
    """Whether a file that was named, or found in a folder, is a package to audit."""
    return is_named_as_package(path) and format_of(path).is_to_be_audited(path, root, is_in_folder)


def format_of(name: str) -> "type[Package]":
    """The class that reads a file which `is_named_as_package`."""
    from pkgutil import resolve_name

    reader: type[Package] = resolve_name(next(_FORMATS[end] for end in _FORMATS if name.lower().endswith(end)))
    return reader
