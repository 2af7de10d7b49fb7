"""The cases, as read from the YAML files beside this one."""

import itertools
import shlex
from pathlib import Path
from string import Template
from typing import Literal, NamedTuple

import msgspec

from tests.field.installs import PROGRAMS, Install, built

FOLDER = Path(__file__).parent
HELD_OUT = "unseen"
GROUPS = ("first", "further", "pairs", HELD_OUT)

Side = Literal["broken", "healthy"]


class Command(NamedTuple):
    env: list[str]
    """Each variable as NAME=VALUE."""
    words: list[str]


class Case(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A broken set-up with its healthy twin, or a healthy set-up alone."""

    id: str
    what: str
    source: str
    install: dict[str, Install]
    """Commands and `build` reach each folder as $NAME."""
    build: str = ""
    """A shell script that runs once in the folder $built. It finds this suite's C sources in $programs."""
    broken: str = ""
    """A command, which may start with NAME=VALUE words. It is split as a shell would, but no shell runs it."""
    healthy: str
    under: str = ""
    """A command that starts both the real run and the audit, such as xvfb-run."""
    files: dict[Side, str] = {}
    """The files to audit, after any NAME=VALUE words. Without them the command is audited under `record`."""
    failure: str = ""
    """A regular expression for the broken command's output, or for the name of the signal that ends it."""
    cause: list[str] = []
    """Regular expressions that must all match in the first finding's message, objects and symbols."""
    level: Literal["error", "warning"] = "error"
    """The lowest level that is right for that finding."""
    evidence: str = ""
    """What LD_DEBUG or gdb showed of the cause."""
    by_hand: str = ""
    """A regular expression for the first cure, if that is no command. Following it gives ``cured``."""
    cured: str = ""
    """A command. By default, the healthy twin."""
    missed: str = ""
    """Why linkaudit's verdict is wrong today."""
    large: bool = False

    @property
    def sides(self):
        return ("broken", "healthy") if self.broken else ("healthy",)

    def command(self, line):
        """A line of this case with its folders filled in. What they hold is installed on first use."""
        folders = {name: str(install.folder()) for name, install in self.install.items()}
        folders["programs"] = str(PROGRAMS)
        if self.build:
            folders["built"] = str(built(self.build, folders))
        words = [Template(word).substitute(folders) for word in shlex.split(line)]
        env = list(itertools.takewhile(lambda word: "=" in word and word.partition("=")[0].isidentifier(), words))
        return Command(env, words[len(env) :])


class Environment(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """Modules that work together two at a time, in both orders."""

    id: str
    install: Install
    modules: list[str]
    without: list[str] = []
    """The orders that do not work, as "FIRST SECOND"."""
    missed: dict[str, list[str]] = {}
    """For each reason, the orders that linkaudit wrongly fails today."""
    large: bool = False


class Pairs(msgspec.Struct, forbid_unknown_fields=True):
    uses: dict[str, str]
    """For each module, a line of Python that calls its compiled code."""
    environments: list[Environment]

    def cases(self):
        for environment in self.environments:
            missed = {order: reason for reason, orders in environment.missed.items() for order in orders}
            for first, second in itertools.permutations(environment.modules, 2):
                if (order := f"{first} {second}") not in environment.without:
                    code = f"import {first}, {second}; {self.uses[first]}; {self.uses[second]}"
                    yield Case(
                        id=f"{environment.id}:{first}+{second}",
                        what=f"{first} and then {second} are imported, and both work.",
                        source="pair search",
                        install={"env": environment.install},
                        healthy=f"$env/bin/python -c {shlex.quote(code)}",
                        missed=missed.get(order, ""),
                        large=environment.large,
                    )


def group(name):
    text = (FOLDER / f"{name}.yaml").read_text()
    if name == "pairs":
        return list(msgspec.yaml.decode(text, type=Pairs).cases())
    return msgspec.yaml.decode(text, type=list[Case])


def chosen(words=()):
    """The cases of the groups that are named, whose ids hold any of the other words.

    With no group named, that is every group but the unseen one.
    """
    groups = [name for name in GROUPS if name in words] or [name for name in GROUPS if name != HELD_OUT]
    parts = [word for word in words if word not in GROUPS] or [""]
    return [case for name in groups for case in group(name) if any(part in case.id for part in parts)]
