"""Audit folders and packages through their entry points: the files that nothing else in them needs."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from auditor.engine.batch import Batch
from auditor.engine.simulation import Digest, Simulation
from auditor.errors import TargetError
from auditor.facts.audit import UnusedRuntimeFact
from auditor.facts.base import Evidence, Fact
from auditor.inputs.containers.base import Container
from auditor.inputs.containers.contents import Binary, by_name
from auditor.inputs.containers.gathering import Gathered, RootContents
from auditor.inputs.containers.ledger import Ledger
from auditor.inputs.containers.python_packages import PythonPackages
from auditor.inputs.environments.installed import InstalledFiles
from auditor.inputs.environments.optional import OptionalPart
from auditor.inputs.environments.roles import Judged
from auditor.inputs.named import NamedInputs
from auditor.text.printable import decoded

_UNUSED = "a runtime, or a part of one, that no entry point loads"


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


class _Runtime(NamedTuple):
    """What a runtime's own library is."""

    kind: str
    vendor: str
    is_part: bool
    is_layer: bool
    """Whether it only works beside the other parts that its users link."""


class _Ahead(NamedTuple):
    """What a worker has found out about a binary."""

    runtime: _Runtime | None
    digest: Digest | None = None
    optional: OptionalPart | None = None
    certain: bool = True
    """What it took the binary's process to be."""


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
        self._unused: list[Binary] = []
        self._needed = {name for binary in self._binaries for name in _needed(binary)}

    def explore(self) -> None:
        self._simulate_all()
        for binary, simulation, reason in self._installed.release():
            self._ledger.skip(binary.member, reason) if reason else self._keep(binary, simulation)
        self._installed.note_gone_libraries(reported=self._not_found)
        self.facts |= self._installed.facts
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
        left = _users_first(list(filter(self._is_open, self._binaries)))
        for_runtimes = _needed_through(filter(self._runtime, left), left)
        for binary in left:
            if binary not in for_runtimes and self._is_open(binary):
                self._simulate(binary)
        self._simulate_runtimes(left)
        for_unused = _needed_through(self._unused, left)
        for binary in filter(self._is_open, left):
            if binary in for_unused:
                self._ledger.skip(binary.member, "only a runtime that no entry point loads needs it")
            else:
                self._simulate(binary)

    def _simulate_runtimes(self, binaries: list[Binary]) -> None:
        """Runtimes that nothing is seen to load. In a Python package they are leftovers, or are opened by name."""
        for binary in filter(self._is_open, binaries):
            if not (runtime := self._runtime(binary)):
                continue
            container = binary.container
            if runtime.is_layer:
                self._set_aside(binary, runtime)
            elif container not in self._with_other_work:
                self._simulate(binary)
            elif container.package_kind:
                self._set_aside(binary, runtime)
            else:
                self._simulate(binary, certain=not self._python_packages.site_of(binary.member))

    def _simulate(self, binary: Binary, certain: bool = True) -> None:
        # A library that only an optional file asks for, and does not find, is optional too.
        asked = [self._not_found[name] for name in binary.names if name in self._not_found]
        certain = certain and (any(asked) or not asked)
        try:
            judged = self._judged_ahead(binary, certain) or self._in_its_role(binary, certain)
        except TargetError as error:
            own_names = binary.file.image.name, self._engine.machine.root.display(binary.real_path)
            self._ledger.fail(binary.member, error.cause if error.path in own_names else str(error))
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
        """A worker's task. What becomes of a runtime depends on the other entry points, so it does what is usual."""
        runtime = self._runtime(binary)
        if not runtime or not (runtime.is_layer or binary.container.package_kind):
            certain = not (runtime and self._python_packages.site_of(binary.member))
            with suppress(TargetError):
                simulation, optional = self._in_its_role(binary, certain)
                return _Ahead(runtime, self._engine.digest(simulation), optional, certain)
        return _Ahead(runtime)

    def _judged_ahead(self, binary: Binary, certain: bool) -> Judged | None:
        if (ahead := self._ahead.get(binary)) and ahead.digest and ahead.certain == certain:
            return Judged(self._engine.digested(ahead.digest), ahead.optional)
        return None

    def _set_aside(self, binary: Binary, runtime: _Runtime) -> None:
        """Keep a runtime that does no work out of the report."""
        if not runtime.is_part:
            self.facts.setdefault(decoded(binary.container.name), []).append(_unused_runtime(binary, runtime))
        self._ledger.skip(binary.member, _UNUSED)
        self._unused.append(binary)

    def _keep(self, binary: Binary, simulation: Simulation) -> None:
        self.simulations.append(simulation)
        self._ledger.settle(binary.member)
        if not self._runtime(binary):
            self._with_other_work.add(binary.container)
        machine = self._engine.machine
        root = machine.root
        for path, opened_as, certain in simulation.outline.files:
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

    def _runtime(self, binary: Binary) -> _Runtime | None:
        if ahead := self._ahead.get(binary):
            return ahead.runtime
        with suppress(TargetError):  # It comes up again when the file is simulated, and is then listed.
            if not binary.file.is_program and (identity := self._engine.recogniser.as_runtime(binary.file)):
                signature, is_part = identity.signature, bool(identity.part.part)
                return _Runtime(signature.kind, signature.vendor, is_part, is_part and not identity.part.opens)
        return None


def _needed(binary: Binary) -> set[str]:
    return set(map(os.path.basename, binary.file.needed))


def _users_first(binaries: list[Binary]) -> list[Binary]:
    """Each after those that need it by name, so that it is judged through them if they find it. Cycles come last."""
    users, named = Counter(name for binary in binaries for name in _needed(binary)), by_name(binaries)
    order = [binary for binary in binaries if not any(users[name] for name in binary.names)]
    for binary in order:
        for name in sorted(_needed(binary)):
            users[name] -= 1
            if not users[name]:
                order += [each for each in named.get(name, ()) if not any(users[other] for other in each.names)]
    return list(dict.fromkeys([*order, *binaries]))


def _needed_through(starts: Iterable[Binary], pool: list[Binary]) -> set[Binary]:
    """``starts``, and the binaries in ``pool`` that they need by name, however indirectly."""
    named, found = by_name(pool), list(starts)
    for binary in found:
        found += (each for name in _needed(binary) for each in named.pop(name, ()))
    return set(found)


def _unused_runtime(binary: Binary, runtime: _Runtime) -> UnusedRuntimeFact:
    path = binary.member.path
    return UnusedRuntimeFact(
        evidence=Evidence(cause=(path,), unloaded=(path,)),
        package=binary.container.name,
        name=os.path.basename(path),
        role=runtime.kind,
        vendor=runtime.vendor,
    )
