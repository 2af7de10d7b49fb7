"""Gather the built-in YAML files and the user's into one catalog."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from typing import Literal

from msgspec import Raw, field, json

from auditor.catalog.base import ID_PATTERN, Entry, check_pattern
from auditor.catalog.cures import Installer, PackageCure
from auditor.catalog.environments import EnvironmentKind, Host
from auditor.catalog.families import Family, Interface, Suite
from auditor.catalog.kinds import OWN_THREADING, RuntimeKind
from auditor.catalog.profiles import Profile
from auditor.catalog.rules import Rule
from auditor.catalog.signatures import Signature, Trait, outcomes
from auditor.catalog.supplies import Supply
from auditor.config.variables import LOADER_VARIABLES
from auditor.errors import DocumentError
from auditor.model import Severity
from auditor.storage.reading import read_bytes
from auditor.storage.validation import Invalid, Place
from auditor.storage.yamlfile import YamlFile
from auditor.text.spelling import nearest, unknown

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
BUILT_IN = next(filter(os.path.isdir, (f"{_PACKAGE}/rules", f"{os.path.dirname(_PACKAGE)}/rules")))
"""Inside the package once installed, and beside it in a checkout."""
PARSED_AHEAD = f"{_PACKAGE}/catalog/parsed_rules.json"
"""Made by docs/generate.py."""


class RuleFile(Entry, frozen=True):
    """A file of linkaudit rules, and of what they need to know about runtimes, symbols, libraries and packages."""

    version: Literal[1]
    rules: tuple[Rule, ...] = ()
    levels: dict[str, Severity] = field(default_factory=dict)
    """New levels for rules that are defined elsewhere."""
    kinds: tuple[RuntimeKind, ...] = ()
    signatures: tuple[Signature, ...] = ()
    traits: tuple[Trait, ...] = ()
    families: tuple[Family, ...] = ()
    interfaces: tuple[Interface, ...] = ()
    suites: tuple[Suite, ...] = ()
    profiles: tuple[Profile, ...] = ()
    supplies: tuple[Supply, ...] = ()
    cures: tuple[PackageCure, ...] = ()
    installers: tuple[Installer, ...] = ()
    environments: tuple[EnvironmentKind, ...] = ()
    hosts: tuple[Host, ...] = ()


class Catalog:
    """The user's signatures and families are tried before the built-in ones."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        unique_paths = {os.path.realpath(file): file for path in paths for file in yaml_files(path)}
        built_in = [
            _read(path) for path in _listed(BUILT_IN) if not unique_paths or os.path.realpath(path) not in unique_paths
        ]
        self.users_files = [_read(path) for path in unique_paths.values()]
        self.files = built_in + self.users_files
        contents = [content for _, content in self.users_files + built_in]
        self.signatures = [signature for content in contents for signature in content.signatures]
        declared = {kind.name: kind for _, content in self.files for kind in content.kinds}
        self.kinds = declared | {
            each.kind: RuntimeKind(name=each.kind) for each in self.signatures if each.kind not in declared
        }
        """By name. A user's entry replaces the built-in one."""
        self.thread_pools = frozenset(kind.name for kind in declared.values() if kind.thread_pool)
        for source, content in self.users_files:
            _check_patterns(source, content)
            self._check_kinds(source, content, declared)
        self.traits = [trait for content in contents for trait in content.traits]
        self.families = [family for content in contents for family in content.families]
        self.interfaces = [interface for content in contents for interface in content.interfaces]
        self.suites = [suite for content in contents for suite in content.suites]
        self.environments = {kind.name: kind for _, content in self.files for kind in content.environments}
        """By name. A user's entry replaces the built-in one."""
        self.hosts = [host for content in contents for host in content.hosts]
        self.readers: dict[str, set[str]] = {}
        """For each variable, the names of the runtimes that read it."""
        for signature in self.signatures:
            for variable in signature.variables:
                self.readers.setdefault(variable, set()).add(signature.name)
        self.variables = LOADER_VARIABLES.union(
            self.readers, *(rule.variables for content in contents for rule in content.rules)
        )
        """The names of the environment variables that the loader, a signature or a rule reads."""

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """By module. A user's profile replaces the built-in one. They are read only when imports are audited."""
        files = [*map(_read, _listed(f"{BUILT_IN}/profiles")), *self.users_files]
        return {profile.module: profile for _, content in files for profile in content.profiles}

    @cached_property
    def supplies(self) -> list[Supply]:
        """They are read only when a package is audited without what it requires."""
        files = [_read(f"{BUILT_IN}/profiles/supplies.yaml"), *self.users_files]
        return [supply for _, content in files for supply in content.supplies]

    @cached_property
    def cures(self) -> tuple[list[PackageCure], list[Installer]]:
        """The user's come first. They are read only when a finding is about a package."""
        contents = [content for _, content in (*self.users_files, *map(_read, _listed(f"{BUILT_IN}/cures")))]
        return [each for one in contents for each in one.cures], [each for one in contents for each in one.installers]

    @property
    def threadings(self) -> set[str]:
        """The values that a runtime's threading can have."""
        return {*OWN_THREADING, *self.thread_pools}

    def _check_kinds(self, source: YamlFile, content: RuleFile, declared: Collection[str]) -> None:
        for index, signature in enumerate(content.signatures):
            with source.checking("signatures", index):
                if signature.kind not in declared:
                    _check_new_kind(signature.kind, declared)
                for number, part in enumerate(signature.files):
                    _require_known(outcomes(part.threading), self.threadings, ("files", number, "threading"))
                for number, control in enumerate(signature.threads):
                    _require_known(outcomes(control.threading), self.threadings, ("threads", number, "threading"))
        for index, family in enumerate(content.families):
            with source.checking("families", index):
                _require_known(outcomes(family.runtime), self.kinds, ("runtime",))


def _check_new_kind(name: str, declared: Collection[str]) -> None:
    """A signature may bring a kind of its own, but one that is spelt nearly like another is more likely a slip."""
    if nearest(name, declared, similarity=0.75):
        raise Invalid(("kind",), f"{unknown('value', name, declared)} If it is a new kind, declare it under `kinds`")
    if not re.match(ID_PATTERN, name):
        raise Invalid(("kind",), f"{name!r} is not a name for a kind; use lower-case letters, digits and hyphens")


def _require_known(given: Iterable[str], known: Collection[str], place: Place) -> None:
    for word in given:
        if word not in known:
            raise Invalid(place, unknown("value", word, known))


def yaml_files(path: str) -> list[str]:
    """The file itself, or the YAML files in a folder and below it."""
    if not os.path.isdir(path):
        return [path]
    folders = sorted(folder for folder, _, _ in os.walk(path) if "/." not in folder[len(path.rstrip("/")) :])
    if not (files := [file for folder in folders for file in _listed(folder)]):
        raise DocumentError(f"{path}: the folder holds no .yaml or .yml file")
    return files


def _listed(folder: str) -> list[str]:
    names = (name for name in os.listdir(folder) if name.lower().endswith((".yaml", ".yml")) and name[0] != ".")
    return [os.path.join(folder, name) for name in sorted(names)]


def _read(path: str) -> tuple[YamlFile, RuleFile]:
    source = YamlFile(path, _parsed_ahead() if path.startswith(f"{BUILT_IN}/") else None)
    return source, source.as_record(RuleFile)


@cache
def _parsed_ahead() -> dict[str, Raw]:
    """Parsing the built-in files would be a fifth of a small audit. One that has been edited is not found here."""
    return json.decode(read_bytes(PARSED_AHEAD), type=dict[str, Raw])


def _check_patterns(source: YamlFile, content: RuleFile) -> None:
    """The built-in patterns are left to the tests, since compiling them all would slow every run."""
    for index, family in enumerate(content.families):
        with source.checking("families", index):
            try:
                check_pattern(f"(?x){family.pattern or ''}")
            except ValueError as error:
                raise Invalid(("pattern",), str(error)) from None
    for index, signature in enumerate(content.signatures):
        with source.checking("signatures", index):
            for pattern in signature.patterns:
                try:
                    check_pattern(pattern)
                except ValueError as error:
                    raise Invalid((), f"{error}, in {pattern!r}") from None
