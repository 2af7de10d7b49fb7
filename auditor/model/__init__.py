"""The result of an audit. These records are the public JSON, field for field, so fields are only ever added.

Paths are real paths: inside the root under a sysroot, and ``PACKAGE!member`` in a package such as a wheel.
"""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, json
from msgspec.structs import force_setattr

from auditor.model.process import Binding as Binding
from auditor.model.process import Calls as Calls
from auditor.model.process import FoundVia as FoundVia
from auditor.model.process import Integers as Integers
from auditor.model.process import Linkage as Linkage
from auditor.model.process import LoadedObject as LoadedObject
from auditor.model.process import MissingLibrary as MissingLibrary
from auditor.model.process import Process as Process
from auditor.model.process import Runtime as Runtime
from auditor.model.process import ThreadBudget as ThreadBudget
from auditor.model.process import ThreadPool as ThreadPool

Severity = Literal["error", "warning", "note"]
FailOn = Literal["error", "warning", "note", "never"]
Verdict = Literal["passed", "failed", "incomplete"]
CureKind = Literal["undo", "order", "package", "variable", "preload", "edit", "mode", "other", "rebuild"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
"""Worst first."""
VERDICTS: tuple[Verdict, ...] = ("passed", "failed", "incomplete")
"""Best first. The place of each is its exit status."""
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


def failing_levels(fail_on: FailOn) -> tuple[Severity, ...]:
    return () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=VERDICTS.index, default=VERDICTS[0])


def as_json(document: object) -> str:
    """The form in which results are printed and stored."""
    return json.format(json.encode(document)).decode() + "\n"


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

    def verdict(self, fail_on: FailOn, is_complete: bool) -> Verdict:
        if not is_complete:
            return "incomplete"
        return "failed" if any(getattr(self, level) for level in failing_levels(fail_on)) else "passed"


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
    """The rules that are left out or ignored."""
    levels: dict[str, Severity]
    """The rules whose level a rule file or the settings change."""
    baseline: str | None
    """The baseline that was read."""
    wrote_baseline: str | None
    """The baseline that was written, which accepts every finding."""
    partly_ignored: dict[str, tuple[str, ...]] = {}
    """The rules that are ignored only for some libraries or packages, each with those in words."""
    workers: int | None = None
    cores: int | None = None
    env: dict[str, str] = {}
    """The variables of the shell and of ``--env`` that the loader or a runtime reads."""
    expect: dict[str, str] = {}
    rule_files: dict[str, str] = {}
    """The user's rule files, each with a hash of what it says."""
    python: str | None = None
    """For ``imports``, the interpreter that was chosen for the user, who named none."""


class ListedRuntime(Struct, frozen=True, kw_only=True):
    """A runtime in the inventory."""

    kind: str
    vendor: str
    version: str | None
    owner: str | None
    name: str
    threading: str
    integers: Integers
    path: str
    certain: bool
    """False if no process is sure to load it."""


class InventoryRow(Struct, frozen=True, kw_only=True):
    """A target that was named, or an environment in a named folder. It covers all that lies below it."""

    target: str
    verdict: Verdict
    summary: Summary
    runtimes: tuple[ListedRuntime, ...]
    rules: tuple[str, ...]
    """The rules of the findings that the summary counts, worst first."""
    process_count: int
    environment: str | None = None
    """The kind of environment that it is, if it is one."""
    within: str | None = None
    """The target of the nearest row that covers this one."""
    source: str | None = None
    """In a merged report, the saved report that it comes from."""


class Source(Struct, frozen=True, kw_only=True):
    """A saved report that went into a merged one."""

    path: str
    verdict: Verdict
    fail_on: FailOn
    run: Run | None


class Report(Struct, frozen=True, kw_only=True):
    """Everything that one run found. Findings are sorted worst first."""

    schema_version: Literal[1] = 1
    fail_on: FailOn
    verdict: Verdict = "incomplete"
    """Always worked out from the other fields, whatever value is given."""
    run: Run | None = None
    sources: tuple[Source, ...] = ()
    """Filled if saved reports were merged. Each keeps the verdict that its own ``fail_on`` gave it."""
    summary: Summary
    inventory: tuple[InventoryRow, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    """The kinds of runtime that the inventory's table shows, each with its heading."""
    findings: tuple[Finding, ...]
    plan: Plan | None = None
    """Filled if several findings can be cured together."""
    processes: tuple[Process, ...] = ()
    """Left out of a brief or merged report."""
    errors: tuple[Unaudited, ...]
    skipped: tuple[Unaudited, ...] = ()
    """What was found in a folder or package and not audited, for a reason that cannot change the verdict."""
    import_orders: tuple[ImportOrder, ...] = ()
    """Filled by ``imports --any-order``."""
    import_rules: tuple[ImportRule, ...] | None = None
    """Filled by ``imports --all``."""

    def __post_init__(self) -> None:
        """This also runs on a copy with other findings or errors, so the verdict cannot go stale."""
        own = Summary.of(self.findings).verdict(self.fail_on, is_complete=not self.errors)
        force_setattr(self, "verdict", worst([own, *(source.verdict for source in self.sources)]))

    @property
    def failing(self) -> tuple[Finding, ...]:
        """The findings that fail the gate."""
        levels = failing_levels(self.fail_on)
        return tuple(finding for finding in self.findings if finding.severity in levels and not finding.suppressed)

    @property
    def passed(self) -> bool:
        """Whether everything was audited and nothing fails the gate."""
        return self.verdict == "passed"

    @property
    def process_count(self) -> int:
        """How many were audited, even if they are left out."""
        return len(self.processes) or sum(row.process_count for row in self.inventory if row.within is None)

    @property
    def is_brief(self) -> bool:
        """Whether its processes are left out."""
        return not self.processes and bool(self.process_count or self.sources)
