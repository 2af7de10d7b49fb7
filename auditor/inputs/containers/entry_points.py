"""Audit folders and packages through their entry points: the files that nothing else in them needs."""

import os
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from msgspec.structs import replace

from auditor.engine.batch import Batch
from auditor.engine.simulation import Digest, Simulation
from auditor.errors import TargetError
from auditor.facts.base import Fact
from auditor.inputs.containers.base import Container
from auditor.inputs.containers.contents import Binary
from auditor.inputs.containers.gathering import Gathered, RootContents
from auditor.inputs.containers.ledger import Ledger
from auditor.inputs.containers.needs import names_needed_by, needed_through, users_first
from auditor.inputs.containers.python_packages import PythonPackages
from auditor.inputs.containers.runtime_files import RuntimeFile
from auditor.inputs.environments.installed import InstalledFiles
from auditor.inputs.environments.optional import OptionalPart
from auditor.inputs.environments.roles import Judged
from auditor.inputs.named import NamedInputs
from auditor.text.printable import decoded

_UNUSED = "a runtime, or a part of one, that no entry point loads"
_EMPTIED = "nothing to audit: every library that its packages have installed is gone"


def simulate_containers(gathered: Gathered, is_alone: bool) -> Batch:
    """Containers that are given together may need each other's files. ``is_alone`` says that the audit has no more."""
    is_alone = is_alone and not gathered.batch.set_apart
    if gathered.if_alone and is_alone:
        raise gathered.if_alone
    ledger = gathered.ledger
    simulations: list[Simulation] = []
    facts: dict[str, list[Fact]] = {}
    for system in gathered.systems:
        explorer = _Explorer(system, ledger)
        explorer.explore()
        simulations += explorer.simulations
        facts |= explorer.facts
    if is_alone and not simulations and not ledger.errors:
        binary = next(binary for system in gathered.systems for binary in system.contents.binaries)
        raise TargetError(binary.container.name, f"nothing to audit: each binary is {_UNUSED}")
    return replace(
        gathered.batch, simulations=simulations, errors=ledger.errors, skipped=ledger.skipped, container_facts=facts
    )


class _Ahead(NamedTuple):
    """What a worker has found out about a binary."""

    runtime: RuntimeFile | None
    digest: Digest | None = None
    optional: OptionalPart | None = None


class _Explorer:
    """Simulates entry points until every binary has been loaded by one, or is set aside with a reason."""

    def __init__(self, system: RootContents, ledger: Ledger) -> None:
        self._system = system
        self._engine = system.engine
        self._inputs = NamedInputs(system.engine, system.environments)
        self._ledger = ledger
        self._python_packages = PythonPackages(system.engine)
        self._binaries = system.contents.binaries
        self._installed = InstalledFiles(system, self._inputs, self._python_packages)
        self._at: dict[Hashable, list[Binary]] = defaultdict(list)
        """By real path and by place."""
        for binary in self._binaries:
            self._at[binary.place].append(binary)
            if not binary.member.is_link or binary.file.is_program:
                self._at[binary.real_path].append(binary)
        self.simulations: list[Simulation] = []
        self._entry_points: set[Binary] = set()
        self._refused: set[str] = set()
        """The real paths of the files that a process is sure to try, and the loader refuses."""
        self.facts: dict[str, list[Fact]] = {}
        """Those of no process, by the name of the container or environment that they are about."""
        self._with_other_work: set[Container] = set()
        """The containers with an entry point that is no runtime."""
        self._not_found: dict[str, bool] = {}
        """The names that some process does not find, each with whether it is sure to ask."""
        self._ahead: dict[Binary, _Ahead] = {}
        self._opened: set[str] = set()
        self._loaded_by: dict[str, list[str]] = defaultdict(list)
        """By real path, the processes that are sure to load a file."""
        self._unused: list[Binary] = []
        self._needed = {name for binary in self._binaries for name in names_needed_by(binary)}

    def explore(self) -> None:
        self._simulate_all()
        for binary, simulation, reason in self._installed.release():
            self._ledger.skip(binary.member, reason) if reason else self._keep(binary, simulation)
        for binary in self._binaries:
            if binary not in self._entry_points:
                self._ledger.note_loaded(binary.member, self._loaded_by[binary.real_path])
        self._installed.note_gone_libraries(reported=self._not_found)
        self.facts |= self._installed.facts
        for environment in self._installed.emptied_environments():
            self._ledger.note_error(environment.name, _EMPTIED)
        for path, (member, cause) in self._system.contents.damaged.items():
            self._ledger.settle(member) if path in self._refused else self._ledger.fail(member, cause)

    def _simulate_all(self) -> None:
        roots = [binary for binary in self._binaries if self._needed.isdisjoint(binary.names)]
        for binary, ahead in self._engine.ahead(self._look_ahead, roots):
            if ahead:
                self._ahead[binary] = ahead
            if not self._runtime(binary):
                self._simulate(binary)
        self._simulate_runtimes(roots)
        # What remains is needed by name, but was not the file found: another copy, or part of a cycle.
        left = users_first(list(filter(self._is_open, self._binaries)))
        for_runtimes = needed_through(filter(self._runtime, left), left)
        for binary in left:
            if binary not in for_runtimes and self._is_open(binary):
                self._simulate(binary)
        self._simulate_runtimes(left)
        for_unused = needed_through(self._unused, left)
        for binary in filter(self._is_open, left):
            if binary in for_unused:
                self._ledger.skip(binary.member, "only a runtime that no entry point loads needs it")
            else:
                self._simulate(binary)

    def _simulate_runtimes(self, binaries: list[Binary]) -> None:
        """Runtimes that nothing is seen to load."""
        for binary in filter(self._is_open, binaries):
            if not (runtime := self._runtime(binary)):
                continue
            beside_other_work = binary.container in self._with_other_work
            if runtime.is_set_aside(binary, beside_other_work):
                self._set_aside(binary, runtime)
            else:
                self._simulate(binary, certain=not (beside_other_work and self._may_be_leftover(binary)))

    def _may_be_leftover(self, runtime: Binary) -> bool:
        """In a Python package, a runtime that nothing links is either a leftover or opened by name."""
        return bool(self._python_packages.site_of(runtime.member))

    def _simulate(self, binary: Binary, certain: bool = True) -> None:
        # A library that only an optional file asks for, and does not find, is optional too.
        asked = [self._not_found[name] for name in binary.names if name in self._not_found]
        certain = certain and (any(asked) or not asked)
        try:
            judged = self._judged_ahead(binary, certain) or self._in_its_role(binary, certain)
        except TargetError as error:
            self._ledger.fail(binary.member, error.cause)
            return
        if self._installed.lets_through(binary, judged, is_entry_point=self._needed.isdisjoint(binary.names)):
            self._keep(binary, judged.simulation)

    def _in_its_role(self, binary: Binary, certain: bool) -> Judged:
        """Depends on no other entry point, so that any worker may do it at any time."""
        member, container = binary.member, binary.container
        scenario = replace(
            self._inputs.of_file(member.path, member.name, member.key),
            container=container.name,
            folder=container.folder,
            package_kind=container.package_kind,
            certain=certain and not self._engine.recogniser.has_trait(binary.file, "optional-add-on"),
        )
        if binary in self._installed.environment_of:
            return self._installed.judge(binary, scenario)
        return Judged(self._python_packages.simulate(scenario, member))

    def _look_ahead(self, binary: Binary) -> _Ahead:
        """A worker's task. It takes a runtime to lie beside other work, as most do."""
        runtime = self._runtime(binary)
        if runtime and runtime.is_set_aside(binary, beside_other_work=True):
            return _Ahead(runtime)
        try:
            simulation, optional = self._in_its_role(binary, self._is_likely_certain(binary))
            return _Ahead(runtime, self._engine.digest(simulation), optional)
        except TargetError:
            return _Ahead(runtime)

    def _is_likely_certain(self, binary: Binary) -> bool:
        """What a worker takes a binary's process to be."""
        return not (self._runtime(binary) and self._may_be_leftover(binary))

    def _judged_ahead(self, binary: Binary, certain: bool) -> Judged | None:
        if (ahead := self._ahead.get(binary)) and ahead.digest and certain == self._is_likely_certain(binary):
            return Judged(self._engine.digested(ahead.digest), ahead.optional)
        return None

    def _set_aside(self, binary: Binary, runtime: RuntimeFile) -> None:
        """Keep a runtime that does no work out of the report."""
        if not runtime.is_part:
            self.facts.setdefault(decoded(binary.container.name), []).append(runtime.as_unused(binary))
        self._ledger.skip(binary.member, _UNUSED)
        self._unused.append(binary)

    def _keep(self, binary: Binary, simulation: Simulation) -> None:
        self.simulations.append(simulation)
        self._entry_points.add(binary)
        self._ledger.settle(binary.member)
        if not self._runtime(binary):
            self._with_other_work.add(binary.container)
        machine = self._engine.machine
        root = machine.root
        for path, opened_as, certain in simulation.outline.files:
            if certain:
                self._loaded_by[path].append(simulation.scenario.name)
            if certain and opened_as not in self._opened:
                self._opened.add(opened_as)
                for loaded in self._at.get(path, ()):
                    self._ledger.settle(loaded.member)
                for other in self._at.get((machine.read(path), root.real(os.path.dirname(opened_as))), ()):
                    self._settle_other_name(other, path)
        for name, is_sure, refused in simulation.outline.misses:
            self._not_found[name] = self._not_found.get(name) or (is_sure and simulation.scenario.certain)
            if is_sure and refused and root.exists(refused):
                self._refused.add(root.real(refused))

    def _settle_other_name(self, binary: Binary, loaded: str) -> None:
        """A link to a loaded library, or a hard link in its folder, would load just the same files."""
        if binary.member.is_link:
            self._ledger.settle(binary.member)
        elif not binary.file.is_program:
            self._ledger.skip(binary.member, f"a hard link to {os.path.basename(loaded)}, which is audited")

    def _is_open(self, binary: Binary) -> bool:
        return self._ledger.is_open(binary.member) and binary not in self._installed.held

    def _runtime(self, binary: Binary) -> RuntimeFile | None:
        ahead = self._ahead.get(binary)
        return ahead.runtime if ahead else RuntimeFile.of(binary, self._engine.recogniser)
