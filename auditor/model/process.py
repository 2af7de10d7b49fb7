"""What a report says of one process. These records are part of the public JSON, so fields are only ever added."""

from typing import Literal

from msgspec import Struct

Integers = Literal["lp64", "ilp64", "unknown"]
Linkage = Literal["shared", "static"]
FoundVia = Literal[
    "target",
    "host",
    "interpreter",
    "preload",
    "dlopen",
    "path",
    "rpath",
    "ld_library_path",
    "runpath",
    "cache",
    "default",
]


class LoadedObject(Struct, frozen=True, kw_only=True):
    """A file that the loader maps."""

    path: str
    soname: str | None
    found_via: FoundVia
    needed_by: str | None
    name: str
    """The file name that it was opened by."""
    needs: tuple[str, ...]
    """The paths that its own needs resolve to, then those that it opens by itself."""
    system: bool
    """Whether it lies in one of the loader's default folders."""
    certain: bool
    """False if only a load that may never happen brings it in."""
    step: str | None
    """What made the process open it, such as ``import torch``."""


class MissingLibrary(Struct, frozen=True, kw_only=True):
    """A need that the loader cannot meet."""

    name: str
    needed_by: str | None
    tried: tuple[str, ...]
    refused: str | None
    """Why the loader refuses the last path tried, if the search ended on a file."""
    certain: bool
    """False if the process carries on without it."""


class Runtime(Struct, frozen=True, kw_only=True):
    """A runtime, as it will really run."""

    kind: str
    """Whatever its signature declares, such as ``blas`` or ``openmp``."""
    vendor: str
    name: str
    version: str | None
    threading: str
    """``sequential``, ``pthreads``, ``unknown``, or the kind of runtime whose threads it uses."""
    integers: Integers
    linkage: Linkage
    paths: tuple[str, ...]
    """Its main file comes first."""
    evidence: tuple[str, ...]
    certain: bool = True
    """False if only a load that may never happen brings it in."""
    properties: tuple[str, ...] = ("threading", "integers")
    """Which of ``threading`` and ``integers`` mean anything for its kind."""
    owner: str | None = None
    """The package that its main file belongs to."""

    @property
    def identity(self) -> tuple[str, ...]:
        """The same in every process in which the same file runs in the same way."""
        return self.kind, self.vendor, self.version or "", self.paths[0], self.threading, self.integers


class Calls(Struct, frozen=True, kw_only=True):
    """Which runtime answers one library's calls of one family, such as LAPACK."""

    consumer: str
    family: str
    provider: str
    vendor: str
    title: str = ""
    """The family's name for people, if it has one."""
    owner: str | None = None
    """The package that the consumer belongs to."""


class Binding(Struct, frozen=True, gc=False):
    """Where one symbol lookup ends. The provider is null if nothing defines the symbol."""

    consumer: str
    symbol: str
    version: str | None
    provider: str | None


class ThreadPool(Struct, frozen=True, kw_only=True):
    """The threads that one runtime uses."""

    runtime: str
    path: str
    """The file that owns the threads: the runtime itself, or the thread pool that it runs on."""
    threads: int
    variable: str | None
    """The variable that sets its size now or, if none is set, the one to set."""
    is_set: bool


class ThreadBudget(Struct, frozen=True, kw_only=True):
    """The threads that several copies of a process start, against the cores they share."""

    workers: int
    cores: int
    threads: int
    pools: tuple[ThreadPool, ...]
    exports: tuple[str, ...]
    """``NAME=VALUE`` settings that fit the machine."""


class Process(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One simulated process."""

    target: str
    objects: tuple[LoadedObject, ...]
    missing: tuple[MissingLibrary, ...]
    runtimes: tuple[Runtime, ...]
    calls: tuple[Calls, ...]
    thread_budget: ThreadBudget | None = None
    bindings: tuple[Binding, ...] | None = None
    package_kind: str | None = None
    """The format of the package that holds the target, such as ``wheel``."""
    threads: int | None = None
    """How many threads it really has, if it is running or has dumped core."""
