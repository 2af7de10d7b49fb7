"""Name the package behind each file that a finding reports, by asking each package manager in turn."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from auditor.engine.owners import conda, dpkg, pip
from auditor.engine.owners.records import Records
from auditor.loader.root import Root
from auditor.model import Finding, Owner, split_package
from auditor.text.printable import as_file_name

_MANAGERS = (pip, conda, dpkg)
"""pip comes first because it overwrites the others' files without telling them."""


def with_owners(findings: tuple[Finding, ...], root: Root, packages: Mapping[str, Owner]) -> tuple[Finding, ...]:
    """``packages`` gives the owners of the files in packages that are not installed, by each package's name."""
    holders = {path: split_package(path)[0] for finding in findings for path in finding.objects}
    installed = owners_of(sorted(as_file_name(path) for path, holder in holders.items() if not holder), Records(root))
    owners = {owner.path: owner for owner in installed.values()}
    owners |= {path: replace(packages[holder], path=path) for path, holder in holders.items() if holder in packages}
    return tuple(
        replace(finding, owners=tuple(owners[path] for path in finding.objects if path in owners))
        for finding in findings
    )


def owners_of(paths: Iterable[str], records: Records) -> dict[str, Owner]:
    """The owners of those real paths that have one. A damaged record owns nothing."""
    owners = {}
    for path in dict.fromkeys(paths):
        if owner := next(filter(None, (manager.owner(path, records) for manager in _MANAGERS)), None):
            owners[path] = owner
    return owners
