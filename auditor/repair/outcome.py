"""What one simulated process comes to, in terms that can be compared with another."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from auditor.elf.symbols import STB_WEAK
from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.loader.mapped import Mapped
from auditor.loader.versions import missing_versions
from auditor.model import Finding, Report
from auditor.model.repair import MovedBindings
from auditor.runtimes.loaded import LoadedRuntime

Providers = dict[tuple[str, str], str | None]
"""The path that each of a file's references binds to, by name and use. Those that stay at home are left out."""


class Outcome:
    """A process, the target's place in it, and the findings of every rule."""

    def __init__(self, engine: Engine, simulation: Simulation, target: Mapped) -> None:
        self.analysis = simulation.analysis
        self.process = simulation.analysis.process
        self.target = target
        self._engine = engine
        self.simulation = simulation

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """By the fingerprint of each occurrence. A repair must not add a fault that the user's selection would hide."""
        findings = self._engine.every_finding(self.simulation)
        return {each.fingerprint: finding for finding in findings for each in finding.occurrences}

    @property
    def batch(self) -> Batch:
        return Batch(self._engine.machine.root, [self.simulation])

    def report(self) -> Report:
        """What the user's own audit of the process would say."""
        return self._engine.report(self.batch)

    @cached_property
    def shared_runtimes(self) -> dict[str, LoadedRuntime]:
        """By path, the files that are a runtime or part of one, and nothing else."""
        runtimes = (runtime for runtime in self.analysis.inventory.runtimes if runtime.linkage == "shared")
        return {mapped.path: runtime for runtime in runtimes for mapped in runtime.members}

    @cached_property
    def bindings(self) -> dict[str, Providers]:
        """By the path of each consumer, in load order."""
        return {mapped.path: self._providers(mapped) for mapped in self.process.objects}

    def _providers(self, consumer: Mapped) -> Providers:
        bindings, by_file = consumer.bindings, self.process.by_file
        providers: Providers = {(reference.symbol.name, reference.use): None for reference in bindings.unmet}
        for file, references in bindings.providers.items():
            if file is not consumer.file:
                providers |= {(reference.symbol.name, reference.use): by_file[file].path for reference in references}
        return providers

    @cached_property
    def missing(self) -> set[str]:
        """The libraries and versions that are not found, whatever the rules say of them."""
        process = self.process
        versions = (version for mapped in process.objects for _, version in missing_versions(process, mapped))
        return {failure.name for failure in process.map.failures} | {version.name for version in versions}

    @cached_property
    def unmet(self) -> set[tuple[str, str]]:
        """The same for strong references, each with its consumer's path."""
        references = ((mapped, each.symbol) for mapped in self.process.objects for each in mapped.bindings.unmet)
        unmet = {(mapped.path, symbol.name) for mapped, symbol in references if symbol.binding != STB_WEAK}
        return unmet.union(self._borrowed())

    def _borrowed(self) -> Iterator[tuple[str, str]]:
        """The references of the target's closure that only a neighbour meets. They would fail in another process."""
        closure = {mapped.file: mapped for mapped in self.target.closure()}
        satisfies = self.process.binder.satisfies
        for mapped in closure.values():
            outside = (references for file, references in mapped.bindings.providers.items() if file not in closure)
            for reference in chain.from_iterable(outside):
                if reference.symbol.binding != STB_WEAK and not any(satisfies(file, reference) for file in closure):
                    yield mapped.path, reference.symbol.name

    def need(self, name: str) -> Mapped | None:
        """The file that one of the target's needs resolves to."""
        return self.process.map.named(self.process.map.search.expand(name, self.target))


def moved_bindings(before: Outcome, after: Outcome) -> Iterator[MovedBindings]:
    """The references that bind elsewhere, of the files that both processes hold."""
    for consumer, new in after.bindings.items():
        old = before.bindings.get(consumer, new)
        moves: dict[tuple[str | None, str | None], set[str]] = {}
        for key in sorted({key for key, _ in old.items() ^ new.items()}):
            moves.setdefault((old.get(key, consumer), new.get(key, consumer)), set()).add(key[0])
        for (source, destination), names in moves.items():
            yield MovedBindings(consumer=consumer, before=source, after=destination, symbols=tuple(sorted(names)))
