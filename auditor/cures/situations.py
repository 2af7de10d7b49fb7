"""The states of an installation that a package cure can be for, and the packages that are in each."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from auditor.catalog.cures import PackageCure, Situation
from auditor.cures.case import Case
from auditor.cures.installed import Installed
from auditor.engine.owners import conda
from auditor.engine.owners.lookup import owners_of
from auditor.engine.owners.pip import normal_name, required_projects
from auditor.loader.mapped import Failure
from auditor.model import Owner
from auditor.text.printable import as_file_name

_DPKG_STATUS = "/var/lib/dpkg/status"
_VERSIONED = re.compile(r"(.+\.so)\.([0-9]+(?:\.[0-9]+)*)")


class Subject(NamedTuple):
    """A package to act on."""

    owner: Owner
    details: dict[str, str]
    other: Owner | None = None
    """A second package, which another manager may have installed."""

    @property
    def values(self) -> dict[str, str]:
        """For the placeholders of a cure."""
        values = {"package": self.owner.package, "version": self.owner.version, **self.details}
        if self.other:
            values |= {"other": self.other.package, "other_version": self.other.version}
        return {name: value for name, value in values.items() if value}


def subjects(entry: PackageCure, installed: Installed) -> Iterator[Subject]:
    if entry.situation == "not-installed":
        return _not_installed(entry, installed)
    return _FINDERS[entry.situation](installed)


def _owned(installed: Installed) -> Iterator[Subject]:
    return (Subject(owner, {}) for owner in installed.case.owners)


def _changed(installed: Installed) -> Iterator[Subject]:
    return (Subject(owner, {}) for owner in installed.case.owners if owner.is_changed)


def _overwritten(installed: Installed) -> Iterator[Subject]:
    """A wheel or a conda package has put its file in the place of another package's."""
    for owner in (each for each in installed.case.finding.owners if each.manager == "pip"):
        for package, _, version in (each.partition(" ") for each in owner.overwrote):
            yield Subject(owner, {}, Owner(path=owner.path, manager="pip", package=package, version=version))
        if other := conda.owner(as_file_name(owner.path), installed.case.records):
            yield Subject(owner, {}, other)
    yield from _relinked(installed.case)


def _relinked(case: Case) -> Iterator[Subject]:
    """Two conda packages have installed a library's link, and the one whose file it leads to has won."""
    for mapped in (each for each in case.files if each.opened_as != each.path):
        if (winner := case.owner_of(mapped)) and winner.manager == "conda":
            claims = {each.package: each for each in conda.owners(os.path.normpath(mapped.opened_as), case.records)}
            if claims.pop(winner.package, None):
                yield from (Subject(winner, {}, loser) for loser in claims.values())


def _requirement_broken(installed: Installed) -> Iterator[Subject]:
    """A package of the finding requires another of them in another release, or one that is not installed."""
    case = installed.case
    for owner in (each for each in case.finding.owners if each.manager == "conda" and case.missing):
        yield from (Subject(owner, {"wanted": name, "other": name}) for name in installed.absent_dependencies(owner))
    owners = {normal_name(each.package): each for each in case.finding.owners if each.manager == "pip"}

    def has_library(project: str) -> bool:
        words = re.findall(r"[a-z]{3,}", project.lower())
        return any(word in name.lower() for word in words for name in case.missing)

    for owner in owners.values():
        broken = list(
            installed.broken_requirements(owner, lambda name: normal_name(name) in owners or has_library(name))
        )
        broken.sort(key=lambda each: normal_name(each[0].name) not in owners)
        for requirement, version in broken:
            if version or has_library(requirement.name):
                wanted = f"{requirement.name}{requirement.specifier}"
                yield Subject(owner, {"wanted": wanted, "other": requirement.name, "other_version": version or ""})


def _requires_other(installed: Installed) -> Iterator[Subject]:
    """One wheel of the finding requires another of them, in a range that the installed release is in."""
    owners = {normal_name(each.package): each for each in installed.case.finding.owners if each.manager == "pip"}
    for owner in owners.values():
        required = required_projects(os.fsdecode(installed.metadata(owner)))
        yield from (Subject(owner, {}, owners[name]) for name in required if name in owners)


def _other_release(installed: Installed) -> Iterator[Subject]:
    """A missing library is there with another number, and its package's version is that number."""
    for failure, needed, present, holder in _other_numbers(installed):
        if f"{holder.version}.".startswith(f"{present}."):
            yield Subject(holder, {"wanted": f"{holder.package}=={needed}.*", "library": failure.name})


def _out_of_step(installed: Installed) -> Iterator[Subject]:
    """A missing library is there with another number. Either its package is behind, or the one that needs it."""
    for failure, needed, present, holder in _other_numbers(installed):
        user = failure.needed_by and installed.case.owner_of(failure.needed_by)
        if user and user.manager == holder.manager and not f"{present}.".startswith(f"{needed}."):
            is_user_behind = list(map(int, needed.split("."))) < list(map(int, present.split(".")))
            yield Subject(user if is_user_behind else holder, {"library": failure.name}, holder)


def _other_numbers(installed: Installed) -> Iterator[tuple[Failure, str, str, Owner]]:
    """Each missing library's number, that of another release which the search passes, and that release's package."""
    case = installed.case
    for failure in case.analysis.process.map.failures:
        if failure.name in case.missing and (needed := _VERSIONED.fullmatch(failure.name)):
            for folder in map(os.path.dirname, failure.tried):
                for name in sorted(case.records.listed(folder, prefix=f"{needed[1]}.")):
                    if (present := _VERSIONED.fullmatch(name)) and case.root.is_file(path := f"{folder}/{name}"):
                        holders = owners_of([case.root.real(path)], case.records).values()
                        yield from ((failure, needed[2], present[2], holder) for holder in holders)


def _not_installed(entry: PackageCure, installed: Installed) -> Iterator[Subject]:
    """A conda package is meant to get its libraries from conda."""
    case = installed.case
    needs_system = case.root.is_file(_DPKG_STATUS) and all(each.manager != "conda" for each in case.finding.owners)
    for name in case.missing if needs_system else ():
        if package := entry.libraries.get(name):
            yield Subject(Owner(path="", manager="dpkg", package=package, version=None), {"library": name})


_FINDERS: dict[Situation, Callable[[Installed], Iterator[Subject]]] = {
    "owned": _owned,
    "changed": _changed,
    "overwritten": _overwritten,
    "requirement-broken": _requirement_broken,
    "requires-other": _requires_other,
    "other-release": _other_release,
    "out-of-step": _out_of_step,
}
