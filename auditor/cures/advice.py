"""A rule's own advice: as ideas where it is a change of variables, and otherwise addressed to whoever can follow it."""

import os
import re
import shlex

from msgspec.structs import replace

from auditor.cures.case import Case
from auditor.facts.analysis import name_of
from auditor.facts.moves import python_package_of
from auditor.loader.mapped import Mapped
from auditor.model import Cure, CureKind
from auditor.repair.ideas import PRELOAD, Idea, may_preload, setting
from auditor.text.printable import as_file_name, decoded

_IMPORT_AS_NOUN = re.compile(r"(?<=Use |and | of )import (?=\w)")
"""Facts call a package by the statement that imports it."""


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
    """With modules and packages under their own names, and link flags left to those who link."""
    text = cure.text
    if text == cure.command:
        return cure
    if cure.kind == "rebuild" and (packages := _maintainers(text, case)):
        text = f"For the maintainers of {' and '.join(packages)}: {text[:1].lower()}{text[1:]}"
    for mapped in case.files:
        path, name, owner = case.analysis.path(mapped), name_of(mapped), case.owner_of(mapped)
        if module := _module_name(mapped):
            text = text.replace(path, module).replace(name, module)
        elif owner and not cure.command:
            text = text.replace(path, f"{owner.package}'s {name}")
    return replace(cure, text=text if cure.kind == "order" else _IMPORT_AS_NOUN.sub("", text))


def _maintainers(text: str, case: Case) -> list[str]:
    """Those of the file that the text names first, or else of all the files. None if it is for the user's own build."""
    process = case.analysis.process
    places = {each: found.start() for each in process.objects if (found := _search(name_of(each), text))}
    named = sorted(places, key=places.__getitem__)
    # Advice names a runtime as the thing to link, so it is for whoever links that.
    files = [_linker_of(each, case) for each in named or case.files]
    if any(map(case.is_own_build, files if named or case.scenario.steps else [process.main, *files])):
        return []
    owners = [owner for each in (files[:1] if named else files) if (owner := case.owner_of(each))]
    # A library of the system is seldom the one that was linked wrongly.
    bundled = [owner for owner in owners if owner.manager != "dpkg"]
    return list(dict.fromkeys(owner.package for owner in bundled or owners))[:2]


def _linker_of(mapped: Mapped, case: Case) -> Mapped:
    """The nearest file in its chain that is no runtime."""
    return next((each for each in mapped.chain()[::-1] if not case.analysis.recogniser.as_runtime(each.file)), mapped)


def _search(name: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text) if name in text else None


def _module_name(mapped: Mapped) -> str:
    package = python_package_of(mapped)
    if not package or not mapped.path.startswith(package) or not mapped.file.is_python_module(mapped.path):
        return ""
    return decoded(os.path.relpath(mapped.path, os.path.dirname(package)).partition(".")[0].replace("/", "."))
