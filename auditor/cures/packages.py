"""Cures that a package manager carries out. What a package index would give cannot be simulated."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice

from auditor.catalog.cures import ACTIONS, Installer, PackageCure
from auditor.catalog.loading import Catalog
from auditor.cures.case import Case
from auditor.cures.installed import Installed
from auditor.cures.situations import Subject, subjects
from auditor.model import Cure
from auditor.text.globs import matcher
from auditor.text.printable import decoded

_MOST = 2
_PLAIN_WORD = re.compile(r"[A-Za-z0-9][\w.+~:<>=!,*-]*")
"""A name or version from a damaged record could otherwise be taken for an option."""


def package_cures(case: Case, catalog: Catalog, is_last_resort: bool) -> list[Cure]:
    """``is_last_resort`` says that nothing else is known to help."""
    entries, installers = catalog.cures
    installed = Installed(case)
    cures: list[Cure] = []
    for entry in entries:
        is_wanted = len(cures) < _MOST and (not entry.last_resort or (is_last_resort and not cures))
        if is_wanted and matcher(entry.rules)(case.finding.rule) and matcher(entry.message)(case.finding.message):
            cures += islice(_cures_of(entry, installed, installers), 1)
    return cures


def _cures_of(entry: PackageCure, installed: Installed, installers: list[Installer]) -> Iterator[Cure]:
    for subject in subjects(entry, installed):
        values = subject.values
        is_plain = all(_PLAIN_WORD.fullmatch(value) for value in values.values())
        if is_plain and subject.owner.manager == entry.manager and matcher(entry.package)(values["package"]):
            quoted = {name: shlex.quote(value) for name, value in values.items()}
            try:
                command = entry.run.format(**quoted, **_commands(subject, installed, installers))
                yield Cure(text=entry.say.format(**values), command=decoded(command), kind="package")
            except KeyError:  # This package has no such value, as when its version is not known.
                continue


def _commands(subject: Subject, installed: Installed, installers: list[Installer]) -> dict[str, str]:
    commands: dict[str, str] = {}
    for start, owner in (("", subject.owner), ("other_", subject.other or subject.owner)):
        name, places = installed.installer_of(owner)
        known = [each for each in installers if each.manager == owner.manager]
        installer = next((each for each in known if each.name == name), known[0])
        quoted = {key: shlex.quote(value) for key, value in places.items()}
        commands |= {start + action: getattr(installer, action).format(**quoted) for action in ACTIONS}
    return commands
