"""A rule's own advice: as ideas where it is a change of variables, and otherwise addressed to whoever can follow it."""

import os
import shlex

from msgspec.structs import replace

from auditor.cures.case import Case
from auditor.facts.analysis import name_of
from auditor.facts.moves import python_package_of
from auditor.loader.mapped import Mapped
from auditor.model import Cure, CureKind
from auditor.repair.ideas import PRELOAD, Idea, may_preload, setting
from auditor.text.printable import as_file_name, decoded


def as_idea(cure: Cure) -> Idea | None:
    """If all its commands only set and unset variables."""
    if not (values := _variables(cure.command or "")):
        return None
    kind: CureKind = "preload" if values.get(PRELOAD) else "variable" if any(values.values()) else "undo"
    settings = (f"{name}={value}" if value is not None else f"no {name}" for name, value in values.items())
    return setting(kind, f"Run with {' and '.join(settings)}." if cure.text == cure.command else cure.text, values)


def is_forbidden(cure: Cure, case: Case) -> bool:
    """Whether it would preload a file that must never be."""
    paths = (_variables(cure.command or "").get(PRELOAD) or "").split(":")
    return any(each.path in paths and not may_preload(case.analysis, each) for each in case.analysis.process.objects)


def _variables(commands: str) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    for command in commands.splitlines():
        try:
            verb, *words = shlex.split(as_file_name(command))
        except ValueError:
            return {}
        if verb == "unset":
            values |= dict.fromkeys(words)
        elif verb == "export" and all("=" in word and "$" not in word for word in words):
            values |= {word.partition("=")[0]: word.partition("=")[2] for word in words}
        else:
            return {}
    return values


def for_the_reader(cure: Cure, case: Case) -> Cure:
    """With modules under the names that they are imported by, and link flags left to those who link."""
    text = cure.text
    if cure.kind == "rebuild" and (packages := _maintainers(text, case)):
        text = f"For the maintainers of {' and '.join(packages)}: {text[:1].lower()}{text[1:]}"
    for mapped in case.files:
        if text != cure.command and (module := _module_name(mapped)):
            text = text.replace(case.analysis.path(mapped), module).replace(name_of(mapped), module)
    return replace(cure, text=text)


def _maintainers(text: str, case: Case) -> list[str]:
    """Those of the file that the text names first, or else of all the files. None for the user's own build."""
    named = sorted((each for each in case.files if name_of(each) in text), key=lambda each: text.index(name_of(each)))
    files = named[:1] or case.files
    if any(map(case.is_own_build, files)):
        return []
    owners = [owner for each in files if (owner := case.owner_of(each))]
    # A library of the system is seldom the one that was linked wrongly.
    bundled = [owner for owner in owners if owner.manager != "dpkg"]
    return list(dict.fromkeys(owner.package for owner in bundled or owners))[:2]


def _module_name(mapped: Mapped) -> str:
    package = python_package_of(mapped)
    if not package or not mapped.path.startswith(package) or not mapped.file.is_python_module(mapped.path):
        return ""
    return decoded(os.path.relpath(mapped.path, os.path.dirname(package)).partition(".")[0].replace("/", "."))
