"""The process to simulate: a host, an environment and an ordered list of steps.

Every kind of input (a library, a folder, a list of imports, a recording) is turned into scenarios.
"""

import os
from typing import Literal

from msgspec import Struct

Mode = Literal["local", "global", "deepbind"]
FirstUse = Literal["now", "later", "unknown"]
InstalledAs = Literal["none", "program", "module", "plug-in", "library"]


class Load(Struct, frozen=True, kw_only=True):
    """One call of dlopen."""

    path: str
    """As given to dlopen: a name without a slash is searched for."""
    mode: Mode = "local"
    lazy: bool = False
    caller: str | None = None
    """The path of the loaded file that calls dlopen, whose search paths apply. The host by default."""
    certain: bool = True
    """False for a load that may never happen, or whose failure is caught. It cannot fail the gate."""
    named_in: str | None = None
    """The option or file in which the user gave it as an input. There is no audit if the search finds nothing."""
    first_use: FirstUse = "now"
    """When its code is first called, which is when a runtime such as libmkl_rt opens more files: before the next
    step, after the last one, or either."""
    label: str | None = None
    """What causes the load, in the user's terms, such as ``import torch``."""
    source: str | None = None
    """The statement that causes it, as ``path:line``."""
    by_host: bool = False
    """Whether the program makes it by itself, every time that it starts."""
    on_demand: bool = False
    """Whether it is a submodule that its package imports only when it is used, and cannot then do without."""


class Unread(Struct, frozen=True, kw_only=True):
    """A load that reading the source could not settle."""

    source: str
    """The statement, as ``path:line``."""
    what: Literal["mode", "path", "code"]
    """What stays unknown: how the file is opened, which file it is, or all that the statement does."""
    label: str


class SetVariable(Struct, frozen=True, kw_only=True):
    """The process changes its own environment. Runtimes that start later see that; the loader does not."""

    name: str
    value: str
    override: bool = True


Step = Load | SetVariable


class Observations(Struct, frozen=True, kw_only=True):
    """What a real run of the process showed, beside its loads. Files are given by their real paths."""

    status: int | None = None
    """Its exit status, or minus the signal that ended it."""
    crashed_in: tuple[str, ...] = ()
    """If it crashed, the files whose code was on the stack, innermost first."""
    forked_with_threads_of: tuple[str, ...] = ()
    """The files that had started threads by the time that it forked a worker."""
    threads: int | None = None


class VariableChange(Struct, frozen=True, kw_only=True):
    """A script sets or unsets a variable before the process starts."""

    name: str
    value: str | None
    source: str
    """The statement, as ``path:line``, or the file that stores the value."""


class UnreadSetting(Struct, frozen=True, kw_only=True):
    """A statement of such a script whose effect reading could not settle."""

    source: str
    name: str | None = None
    """The variable that it may change. None if it could change any."""


class Environment(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A folder of installed software, such as a conda prefix, a virtual environment or the root of a system."""

    kind: str
    """As its entry in the rules names it."""
    name: str
    """What reports call it: its path from the folder that the user named, or else its real path."""
    path: str
    """The real path of its folder."""
    is_self_contained: bool = False
    """Whether it is meant to hold every library that it needs."""
    changes: tuple[VariableChange, ...] = ()
    """What activating it does to the variables that affect linking or threads."""
    unread: tuple[UnreadSetting, ...] = ()

    def holds(self, opened_as: str, real_path: str) -> bool:
        """Whether a file is in it. Some installers fill an environment with links into a cache."""
        start = f"{self.path.rstrip('/')}/"
        return real_path.startswith(start) or os.path.normpath(opened_as).startswith(start)


class Scenario(Struct, frozen=True, kw_only=True):
    """One process.

    With a ``program`` and no steps this is ldd's view, so the program may be a library. With steps and no program,
    an unknown host that has loaded only the C library takes them.
    """

    name: str
    """What reports call the process."""
    key: str
    """Its name in fingerprints, which is the same in every checkout and on every machine."""
    container: str = ""
    """The name of the folder or package that it is an entry point of, if any."""
    folder: str = ""
    """The absolute path of the named folder that it was found in, if any. Its key starts there."""
    environment: Environment | None = None
    """The environment that its target lies in, if any."""
    installed_as: InstalledAs = "none"
    """What its target is there, if it was found in a folder. Its host is then known, or has been looked for."""
    is_packaged: bool = False
    """Whether a package manager has installed that target, so that its makers have run it with what it links."""
    program: str | None = None
    steps: tuple[Step, ...] = ()
    target: str | None = None
    """The file under audit, if there is just one: the program, or the last load."""
    env: dict[str, str] = {}
    """The variables that the process starts with."""
    inherits_env: bool = True
    """Whether it also has the auditor's own, as with ldd."""
    launcher_env: dict[str, str] = {}
    """The variables that a launcher then sets, on the way to the program. They outrank all others."""
    package_kind: str | None = None
    """The format of the package that holds its target, if one does. The auditor's search paths mean nothing to it."""
    expect: dict[str, str] = {}
    cwd: str | None = None
    """Where relative paths start. The auditor's own working folder by default."""
    certain: bool = True
    """False for a process that may never be started. It cannot fail the default gate."""
    recorded: bool = False
    """Whether the steps are every dlopen of a real run, so that no runtime opens anything more."""
    observed: Observations = Observations()
    unread: tuple[Unread, ...] = ()
    workers: int | None = None
    """How many copies of the process share the machine, if the user has said."""
    cores: int | None = None

    @property
    def env_at_start(self) -> dict[str, str]:
        return self.env | self.launcher_env
