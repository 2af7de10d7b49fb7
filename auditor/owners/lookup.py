"""Ask each package manager in turn."""

from collections.abc import Iterable

from auditor.loader.root import Root
from auditor.model import Owner
from auditor.owners import conda, dpkg, pip
from auditor.owners.records import Records

_MANAGERS = (pip, conda, dpkg)
"""pip comes first because it overwrites the others' files without telling them."""


def owners_of(paths: Iterable[str], root: Root) -> dict[str, Owner]:
    """The owners of those real paths inside ``root`` that have one. A damaged record owns nothing."""
    records = Records(root)
    owners = {}
    for path in dict.fromkeys(paths):
        if owner := next(filter(None, (manager.owner(path, records) for manager in _MANAGERS)), None):
            owners[path] = owner
    return owners
