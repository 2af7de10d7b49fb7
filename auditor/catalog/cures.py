"""Cures in the terms of a package manager."""

from string import Formatter
from typing import Literal

from msgspec import field

from auditor.catalog.base import Entry
from auditor.text.globs import Words
from auditor.text.spelling import unknown

Manager = Literal["pip", "conda", "dpkg"]
Situation = Literal[
    "owned",
    "requirement-broken",
    "requires-other",
    "overwritten",
    "changed",
    "other-release",
    "out-of-step",
    "not-installed",
]

ACTIONS = ("install", "upgrade", "reinstall", "remove")
_VALUES = ("package", "version", "wanted", "other", "other_version", "library")
_PLACES = ("python", "prefix", "site", "channel")


class Installer(Entry, frozen=True):
    """The commands of one program that installs packages. Each is followed by the packages to act on."""

    name: str
    """As a package's record or an environment's history gives it."""
    manager: Manager
    install: str
    upgrade: str
    reinstall: str
    remove: str

    def __post_init__(self) -> None:
        for action in ACTIONS:
            _check_placeholders(getattr(self, action), _PLACES)


class PackageCure(Entry, frozen=True):
    """A command for the findings that meet all its conditions. A list of globs is met by any one of them."""

    manager: Manager
    say: str
    run: str
    situation: Situation = "owned"
    rules: Words = "*"
    package: Words = "*"
    """The package that owns one of the finding's files."""
    message: Words = "*"
    """The finding's message."""
    last_resort: bool = False
    """Offer it only if there is no other command, and simulation finds nothing that helps."""
    libraries: dict[str, str] = field(default_factory=dict)
    """For ``not-installed``, the package that has each library."""

    def __post_init__(self) -> None:
        _check_placeholders(self.say, _VALUES)
        _check_placeholders(self.run, (*_VALUES, *ACTIONS, *(f"other_{action}" for action in ACTIONS)))


def _check_placeholders(text: str, known: tuple[str, ...]) -> None:
    for _, name, style, conversion in Formatter().parse(text):
        if name is not None and (name not in known or style or conversion):
            raise ValueError(unknown("placeholder", name, known))
