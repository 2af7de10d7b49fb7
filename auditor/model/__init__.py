"""The result of an audit. These records are the public JSON, field for field, so fields are only ever added.

Paths are real paths: inside the root under a sysroot, and ``PACKAGE!member`` in a package such as a wheel.
"""

import re
from typing import Literal

from msgspec import Struct, json

Severity = Literal["error", "warning", "note"]
FailOn = Literal["error", "warning", "note", "never"]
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
CureKind = Literal["undo", "order", "package", "variable", "preload", "edit", "mode", "other", "rebuild"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
"""Worst first."""
_END_OF_PACKAGE = re.compile(r"(\.[A-Za-z][A-Za-z0-9]*)!(?=[^/])")
COMMAND_PREFIX = "$ "
"""Starts a line of a fix that can be pasted into a shell."""
ALTERNATIVES = "/etc/alternatives/"
"""Where a system keeps the links that choose among several builds of a library."""


def split_package(path: str) -> tuple[str, str]:
    """The package that a path leads into, or "" if there is none, and the rest of the path."""
    end = _END_OF_PACKAGE.search(path) if "!" in path else None
    return (path[: end.end(1)], path[end.end() :]) if end else ("", path)


def file_name(path: str) -> str:
    """The last part of a path, which may lead into a package."""
    return split_package(path)[1].rpartition("/")[2]


def as_json(document: object) -> str:
    """The form in which results are printed and stored."""
    return json.format(json.encode(document)).decode() + "\n"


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
    evidence: tuple[str, ...]
    certain: bool = True
    """False if only a load that may never happen brings it in."""
    properties: tuple[str, ...] = ("threading", "integers")
    """Which of ``threading`` and ``integers`` mean anything for its kind."""


class Calls(Struct, frozen=True, kw_only=True):
    """Which runtime answers one library's calls of one family, such as LAPACK."""

    consumer: str
    family: str
    provider: str
    vendor: str
    title: str = ""
    """The family's name for people, if it has one."""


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


class Owner(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The installed package that a file belongs to."""

    path: str
    manager: Literal["pip", "conda", "dpkg"]
    package: str
    version: str | None
    overwrote: tuple[str, ...] = ()
    """The other packages whose records list a file of another size at that path."""
    is_changed: bool = False
    """Whether the file has another size than any record gives it."""


class Occurrence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One fault in one target: the unit that a baseline accepts."""

    fingerprint: str
    label: str
    """It leaves out version numbers and the folder, so faults that the other fields tell apart can share it."""
    folder: str = ""
    """Which of several named folders holds the target."""
    target: str = ""
    causes: tuple[str, ...] = ()
    """The names of the libraries at the root of it."""
    detail: str = ""
    """The caller, symbol or version that sets it apart from other faults with that cause."""

    def sort_key(self) -> tuple[object, ...]:
        return self.label, self.folder, self.target, self.causes, self.detail


class Cure(Struct, frozen=True, kw_only=True):
    """One way to be rid of a finding."""

    text: str
    order: tuple[str, ...] = ()
    """The modules in the order to import them, named as the user named them."""
    env: dict[str, str | None] = {}
    """The variables to start the process with. Null means unset."""
    command: str | None = None
    """To paste into a shell. If there is an ``env``, it does just that."""
    simulated: bool = False
    """Whether the audit was repeated with it, and the finding went and none came."""
    kind: CureKind = "other"

    def __hash__(self) -> int:
        return hash((self.text, self.command))

    @property
    def lines(self) -> list[str]:
        """As a finding's ``fix`` has it."""
        commands = self.command.split("\n") if self.command else []
        return [self.text] * (self.text != self.command) + [COMMAND_PREFIX + each for each in commands]


class Plan(Struct, frozen=True, kw_only=True):
    """The fewest cures that clear the most findings of one process. They were simulated together."""

    target: str
    cures: tuple[Cure, ...]
    clears: tuple[str, ...]
    """The fingerprints of those findings."""


class Finding(Struct, frozen=True, kw_only=True):
    """One cause of trouble, reported once however many processes have it."""

    rule: str
    severity: Severity
    summary: str
    """The rule in one line, the same for all its findings."""
    message: str
    consequence: str
    fix: str
    """All the cures as text."""
    cures: tuple[Cure, ...] = ()
    """Alternatives, the one to try first at the start."""
    targets: tuple[str, ...]
    objects: tuple[str, ...]
    symbols: tuple[str, ...]
    explains: tuple[str, ...] | None = None
    """The undefined symbols that are not reported, since a library that this finding lacks may define them."""
    chains: tuple[tuple[str, ...], ...]
    """For the objects involved, the paths that lead from a target or a load to each."""
    fingerprint: str
    occurrences: tuple[Occurrence, ...]
    owners: tuple[Owner, ...] = ()
    suppressed: bool = False
    suppressed_because: str | None = None


class Unaudited(Struct, frozen=True, kw_only=True):
    """A file or process that was not audited, and why."""

    target: str
    message: str


class Summary(Struct, frozen=True, kw_only=True):
    """How many findings of each level are not suppressed."""

    error: int
    warning: int
    note: int

    @classmethod
    def of(cls, findings: tuple[Finding, ...]) -> "Summary":
        levels = [finding.severity for finding in findings if not finding.suppressed]
        return cls(**{level: levels.count(level) for level in SEVERITIES})


class ImportOrder(Struct, frozen=True, kw_only=True):
    """One order of imports, which stands for every order that keeps its pairs the same way round."""

    modules: tuple[str, ...]
    target: str
    """The process that simulates it."""
    pairs: tuple[tuple[str, str], ...]
    """The modules whose order can matter, the earlier one first."""
    safe: bool
    """Whether none of its findings fails the gate."""
    rules: tuple[str, ...]
    """The rules of the findings that do."""
    really_fails: bool | None = None
    """What happened when it was run. Null if it was only read."""


class ImportRule(Struct, frozen=True, kw_only=True):
    """Two modules that have a finding together which neither has alone."""

    first: str
    second: str
    order_helps: bool
    """Whether importing ``first`` before ``second`` avoids it. If not, both orders have it."""
    severity: Severity
    rules: tuple[str, ...]


class Run(Struct, frozen=True, kw_only=True):
    """How the audit was set up, as far as that decides what can fail it."""

    version: str
    """Of linkaudit."""
    settings: str | None
    selected: tuple[str, ...]
    """The only rules that were applied. Empty if all were."""
    ignored: tuple[str, ...]
    """The rules that are left out or ignored, wholly or for some libraries."""
    levels: dict[str, Severity]
    """The rules whose level a rule file changes."""
    baseline: str | None
    """The baseline that was read."""
    wrote_baseline: str | None
    """The baseline that was written, which accepts every finding."""


class Report(Struct, frozen=True, kw_only=True):
    """Everything that one run found. Findings are sorted worst first."""

    schema_version: Literal[1] = 1
    fail_on: FailOn
    run: Run | None = None
    summary: Summary
    findings: tuple[Finding, ...]
    plan: Plan | None = None
    """Filled if several findings can be cured together."""
    processes: tuple[Process, ...]
    errors: tuple[Unaudited, ...]
    skipped: tuple[Unaudited, ...] = ()
    """What was found in a folder or package and not audited, for a reason that cannot change the verdict."""
    import_orders: tuple[ImportOrder, ...] = ()
    """Filled by ``imports --any-order``."""
    import_rules: tuple[ImportRule, ...] | None = None
    """Filled by ``imports --all``."""

    @property
    def failing(self) -> tuple[Finding, ...]:
        """The findings that fail the gate."""
        levels = () if self.fail_on == "never" else SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        return tuple(finding for finding in self.findings if finding.severity in levels and not finding.suppressed)

    @property
    def passed(self) -> bool:
        """Whether everything was audited and nothing fails the gate."""
        return not self.errors and not self.failing
