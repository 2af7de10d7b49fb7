"""Audit a folder or a wheel through its entry points: the files that nothing else in it needs."""

import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from auditor.api.packages import Packages
from auditor.api.session import Session, Simulation, Work
from auditor.elf.file import ElfFile
from auditor.errors import TargetError
from auditor.facts.audit import UnusedRuntime
from auditor.facts.base import Evidence
from auditor.inputs.bundle import Bundle
from auditor.inputs.named import NamedInputs
from auditor.loader.process import Process
from auditor.model import Unaudited
from auditor.printable import decoded
from auditor.runtimes.recognition import Identity

_NOTHING = "nothing to audit: no ELF library or program was found"


def simulate_bundles(bundles: list[Bundle], session: Session, inputs: NamedInputs, work: Work) -> None:
    """Add the bundles' processes to ``work``. Bundles that are given together may need each other's files."""
    if not work.simulations and not any(bundle.files or bundle.damaged for bundle in bundles):
        blamed = next((bundle for bundle in bundles if bundle.foreign), bundles[0])
        raise TargetError(blamed.name, _why_empty(blamed))
    explorer = _Explorer(bundles, session, inputs)
    explorer.explore()
    work.simulations += explorer.simulations
    work.errors += explorer.errors
    work.errors += [_unaudited(bundle.name, _why_empty(bundle)) for bundle in bundles if _is_unaudited(bundle)]
    for bundle in bundles:
        if not _is_unaudited(bundle):
            work.skipped += [_unaudited(member.name, cause) for member, cause in bundle.foreign.items()]
        # A damaged file that a process tries to load is already a finding.
        damaged = ((member, cause) for member, cause in bundle.damaged.items() if not explorer.is_refused(member.path))
        work.errors += [_unaudited(member.name, cause) for member, cause in damaged]
        if bundle.is_wheel:
            work.loose_facts[decoded(bundle.name)] = list(explorer.unused_runtimes(bundle))
    if not work.simulations and not work.errors:
        raise TargetError(bundles[0].name, _NOTHING)


def _is_unaudited(bundle: Bundle) -> bool:
    """Whether it would pass only because nothing in it is looked at. A pure wheel is there for its siblings' sake."""
    if bundle.files or bundle.damaged or bundle.wheels:
        return False
    return bool(bundle.foreign) or not bundle.is_wheel


def _why_empty(bundle: Bundle) -> str:
    return next(iter(bundle.foreign.values()), _NOTHING)


def _unaudited(name: str, cause: str) -> Unaudited:
    return Unaudited(target=decoded(name), message=decoded(cause))


class _Explorer:
    def __init__(self, bundles: list[Bundle], session: Session, inputs: NamedInputs) -> None:
        self._session = session
        self._inputs = inputs
        self._packages = Packages(session)
        self._homes = {file: bundle for bundle in reversed(bundles) for file in bundle.files}
        self._files = list(dict.fromkeys(file for bundle in bundles for file in bundle.files))
        self.simulations: list[Simulation] = []
        self.errors: list[Unaudited] = []
        self._entries: set[ElfFile] = set()
        self._reached: set[ElfFile] = set()
        self._not_found: set[str] = set()
        self._refused: set[str] = set()

    def explore(self) -> None:
        needed = {os.path.basename(name) for file in self._files for name in file.needed}
        roots = [file for file in self._files if needed.isdisjoint(self._names(file))]
        self._simulate([file for file in roots if not self._runtime(file)])
        self._simulate_runtimes([file for file in roots if self._runtime(file) and file not in self._reached])
        # What remains is needed by name, but was not the file found: another copy, or part of a cycle.
        left = [file for file in self._files if file not in self._reached]
        dormant = self._needed_through([file for file in left if self._runtime(file)], left)
        for file in left:
            if file not in self._reached and file not in dormant and self._not_found.isdisjoint(self._names(file)):
                self._simulate([file])
        self._simulate_runtimes([file for file in left if self._runtime(file) and file not in roots])

    def _simulate_runtimes(self, files: list[ElfFile]) -> None:
        """Runtimes that nothing is seen to load. In a Python package they are leftovers, or are opened by name."""
        has_other_work = {id(self._homes[file]) for file in self._entries if not self._runtime(file)}
        for file in files:
            bundle, identity = self._homes[file], self._runtime(file)
            is_layer = identity and identity.part.part and not identity.part.opens
            if file in self._reached or is_layer or not self._not_found.isdisjoint(self._names(file)):
                continue
            if id(bundle) not in has_other_work:
                self._simulate([file])
            elif not bundle.is_wheel:
                self._simulate([file], certain=not self._packages.site_of(bundle.files[file]))

    def _simulate(self, files: list[ElfFile], certain: bool = True) -> None:
        for file in self._session.progress(files):
            member = self._homes[file].files[file]
            scenario = self._inputs.of_file(member.path, member.name, member.key)
            is_optional = not certain or self._session.recogniser.has_trait(file, "optional-add-on")
            try:
                simulation = self._packages.simulate(replace(scenario, certain=not is_optional), member)
            except TargetError as error:
                self.errors.append(_unaudited(member.name, error.cause))
                self._reached |= self._needed_through([file], self._files)
                continue
            self.simulations.append(simulation)
            self._entries.add(file)
            self._note(simulation.subject.process)

    def _note(self, process: Process) -> None:
        self._reached.update(process.by_file)
        for failure in process.map.failures:
            self._not_found.add(os.path.basename(failure.name))
            if failure.refused and process.platform.root.exists(failure.tried[-1]):
                self._refused.add(process.platform.root.real(failure.tried[-1]))

    def _needed_through(self, starts: list[ElfFile], pool: Iterable[ElfFile]) -> set[ElfFile]:
        """``starts``, and the files in ``pool`` that they need by name, however indirectly."""
        by_name = {name: file for file in pool for name in self._names(file)}
        found = set(starts)
        for file in (queue := list(starts)):
            fresh = {by_name[name] for name in file.needed if name in by_name} - found
            found |= fresh
            queue += fresh
        return found

    def _names(self, file: ElfFile) -> set[str]:
        return self._homes[file].names[file]

    def _runtime(self, file: ElfFile) -> Identity | None:
        """What the file is, if it is a runtime's own library."""
        identity = self._session.recogniser.as_runtime(file)
        return identity if identity and not file.is_program else None

    def is_refused(self, path: str) -> bool:
        root = self._session.machine.root
        return root.exists(path) and root.real(path) in self._refused

    def unused_runtimes(self, bundle: Bundle) -> Iterator[UnusedRuntime]:
        for file, member in bundle.files.items():
            if file not in self._reached and (identity := self._runtime(file)) and not identity.part.part:
                yield UnusedRuntime(
                    evidence=Evidence(cause=(member.path,), unloaded=(member.path,)),
                    wheel=bundle.name,
                    name=os.path.basename(member.key),
                    role=identity.signature.kind,
                    vendor=identity.signature.vendor,
                )
