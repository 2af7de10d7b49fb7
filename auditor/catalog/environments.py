"""Kinds of environment, and the programs that are started through launchers or that open modules."""

from msgspec import field

from auditor.catalog.base import Entry, Id
from auditor.catalog.signatures import Test
from auditor.model.scenario import Mode
from auditor.text.globs import Words


class StoredVariables(Entry, frozen=True):
    """JSON files that map the names of variables to their values."""

    files: str
    key: str | None = None
    """The key that holds the mapping, if the whole file does not."""
    unset: str | None = None
    """A value that stands for none."""


class Activation(Entry, frozen=True):
    """What activating an environment does, in this order. Paths are globs that start in its folder."""

    prefix_variables: tuple[str, ...] = ()
    """The variables that are set to its folder."""
    stored: tuple[StoredVariables, ...] = ()
    scripts: tuple[str, ...] = ()
    """The shell scripts that are sourced."""


class EnvironmentKind(Entry, frozen=True):
    """Paths are globs that start in the environment's folder."""

    name: Id
    markers: tuple[Words, ...]
    """A folder is one if it has all of these. A list means "one of"."""
    is_root: bool = False
    """Whether it is a whole system, in which absolute paths and the loader's search stay."""
    system_folders: Words = ()
    """For a root, the folders at its top that hold installed software. Others belong to its users."""
    self_contained: bool = False
    """Whether it is meant to hold every library that it needs."""
    caches: Words = ()
    """The folders at its top in which packages lie unpacked, and are not installed."""
    interpreter: str | None = None
    """A link to the program that it is made for. If that leads nowhere, it cannot be audited."""
    activation: Activation = Activation()

    def __post_init__(self) -> None:
        if not self.markers or not all(self.markers):
            raise ValueError("Without `markers`, every folder would be an environment")


class HostLoad(Entry, frozen=True):
    """A library that a program opens as it starts."""

    open: Words
    """Globs from the program's home, or names without a slash for the loader to search. The first found wins."""
    mode: Mode = "local"
    lazy: bool = False
    by: str | None = None
    """A glob for the name of the loaded file that opens it, whose search paths apply."""
    if_present: bool = False
    """Whether some builds do without it."""

    def __post_init__(self) -> None:
        if not self.open:
            raise ValueError("`open` needs at least one name")


class Host(Entry, frozen=True):
    """A program that its users start by another name, or that opens more than it links.

    Paths are globs that start in the prefix that it is installed in, such as ``/usr``.
    """

    name: str
    home: Words
    """The folder of its private files. A prefix that has one has the program installed."""
    program: str
    """It may start with ``{home}``."""
    launchers: Words = ()
    """The names of the files in ``bin/`` that start it."""
    if_: Test | None = field(default=None, name="if")
    """The builds of the program that this describes."""
    script: str | None = None
    """A shell script, from its home, that sets its variables."""
    home_variable: str | None = None
    """The variable in which that script gets the home."""
    opens: tuple[HostLoad, ...] = ()
    modules: Words = ()
    """Globs for the whole paths of the files that it opens on demand."""
    module_mode: Mode = "local"
