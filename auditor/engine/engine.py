"""The engine: it simulates scenarios, and judges them into a report."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from auditor.catalog.expectations import checked_expectations
from auditor.catalog.loading import Catalog
from auditor.config.options import Options, Progress, checked_text
from auditor.config.settings import over_settings, read_settings
from auditor.config.variables import only, without_loader_variables
from auditor.engine.batch import Batch
from auditor.engine.ownership import Ownership
from auditor.engine.process_report import describe
from auditor.engine.run_report import describe_run
from auditor.engine.simulation import Digest, Digested, Simulation
from auditor.errors import UsageError
from auditor.facts.analysis import Analysis, name_of
from auditor.facts.expectations import is_met_by_absence
from auditor.loader.machine import Machine
from auditor.loader.root import Root
from auditor.loader.sysroot import Sysroot
from auditor.model import Finding, Process, Report, Summary, Unaudited
from auditor.model.scenario import Scenario
from auditor.policy.baselines import BASELINE, Baseline, read_baseline, write_baseline
from auditor.policy.findings import Findings, Tally
from auditor.policy.matches import Match, matches_in
from auditor.policy.rulebook import Rulebook
from auditor.policy.selection import RuleSelection, set_levels
from auditor.runtimes.cores import read_cores
from auditor.runtimes.recognition import Recogniser
from auditor.runtimes.simulation import variants
from auditor.storage.reading import working_folder
from auditor.storage.validation import Invalid
from auditor.storage.writing import check_writable
from auditor.text.globs import words
from auditor.text.printable import decoded

Item = TypeVar("Item")
T = TypeVar("T")

_MOST_JOBS_BY_DEFAULT = 8
"""Each worker reads the common libraries again, and a shared node is not all the user's."""


class Engine(Struct, frozen=True, kw_only=True):
    """Never changes once it is made. A feature that needs other files or variables derives another engine from it.

    Its rules and files are read once, however many scenarios use them.
    """

    options: Options
    settings: str | None
    """The file that some of the options come from."""
    progress: Progress
    catalog: Catalog
    recogniser: Recogniser
    rulebook: Rulebook
    selection: RuleSelection
    baseline: Baseline
    expect: Mapping[str, str]
    inherited: Mapping[str, str]
    """The auditor's own variables that a simulated process starts with."""
    machine: Machine
    usual_targets: tuple[str, ...] = ()
    """What the settings say to audit, if the caller names nothing."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the keywords of an API function: the options, ``settings`` and ``progress``."""
        given = {name: value for name, value in keywords.items() if value is not None}
        progress, settings = given.pop("progress", iter), given.pop("settings", None)
        flags = Options.from_keywords(given)
        working_folder()  # Every search starts from it, so fail now if it has been removed.
        if not settings:
            return cls._configured(flags, flags, None, progress)
        try:
            path = checked_text(settings)
            stored = read_settings(path)
            engine = cls._configured(over_settings(flags, given, stored), flags, path, progress)
            names_a_process = flags.load or flags.scenario or flags.pids
            return replace(engine, usual_targets=() if names_a_process else stored.get("targets", ()))
        except UsageError as error:
            raise UsageError(f"{error} (in the options, or in {settings})") from None

    @classmethod
    def _configured(cls, options: Options, flags: Options, settings: str | None, progress: Progress) -> Self:
        """``flags`` holds only what the caller gave, and ``options`` has the settings file beneath that."""
        catalog = Catalog(words(options.rules))
        rulebook = Rulebook(catalog)
        set_levels(rulebook, options, flags)
        inherited = {} if options.clean_env else only(catalog.variables, os.environ)
        return cls(
            options=options,
            settings=settings,
            progress=progress,
            catalog=catalog,
            recogniser=Recogniser(catalog),
            rulebook=rulebook,
            selection=RuleSelection.of(rulebook, options, flags),
            baseline=_baseline(options),
            expect=_expectations(options, catalog),
            inherited=without_loader_variables(inherited) if options.sysroot else inherited,
            machine=Machine(_root(options)),
        )

    def on(self, root: Root) -> Self:
        """The same engine on another file system."""
        return replace(self, machine=self.machine.on(root))

    def without_variables(self) -> Self:
        """The same engine, but it adds neither the shell's variables nor those of ``--env`` to a scenario."""
        return replace(self, options=replace(self.options, env={}), inherited={})

    def with_jobs(self, jobs: int) -> Self:
        return replace(self, options=replace(self.options, jobs=jobs))

    @property
    def input_documents(self) -> list[str]:
        """The user's files that set up this run."""
        named = self.settings, self.options.scenario, self.options.baseline
        return [*filter(None, named), *(source.path for source, _ in self.catalog.users_files)]

    def simulate(self, scenario: Scenario) -> Simulation:
        """Play a scenario under the options. Raises `TargetError` if its process cannot even start."""
        options, inherited = self.options, self.inherited if scenario.inherits_env else {}
        if scenario.package_kind:
            inherited = without_loader_variables(inherited)
        scenario = replace(
            scenario,
            name=decoded(scenario.name),
            env={**inherited, **scenario.env, **options.env},
            expect={**scenario.expect, **self.expect},
            workers=options.workers or scenario.workers or (1 if options.cores else None),
            cores=options.cores or scenario.cores,
        )
        usual, *others = variants(scenario, self.machine, self.recogniser)
        alternatives = {
            f"This happens unless {' and '.join(map(name_of, other.delayed))} is called once before the later loads.": (
                Analysis(scenario, other.process, self.recogniser)
            )
            for other in others
        }
        return Simulation(Analysis(scenario, usual.process, self.recogniser), alternatives, self.machine)

    def batch(self, scenarios: Iterable[Scenario]) -> Batch:
        """Simulate each of some scenarios."""
        return Batch(self.machine.root, list(map(self.simulate, scenarios)))

    @property
    def jobs(self) -> int:
        """How many processes may work at once."""
        return self.options.jobs or min(read_cores().usable, _MOST_JOBS_BY_DEFAULT)

    def ahead(
        self, task: Callable[[Item], T], items: Sequence[Item], fewest: int = 8
    ) -> Iterable[tuple[Item, T | None]]:
        """Each item, with what a worker made of it, or with None if it is left to the caller.

        There are workers only if each gets the ``fewest`` items that pay for its start.
        """
        results: list[T | None] = [None] * len(items)
        most = len(items) // fewest
        if most > 1 and (workers := min(most, self.jobs)) > 1:
            from auditor.engine.forks import in_forks

            results = in_forks([partial(task, item) for item in items], workers, self.progress)
        return self.progress(list(zip(items, results, strict=True)))

    def digest(self, simulation: Simulation) -> Digest:
        """Judge a process before its neighbours are known, as if they met every expectation that they can meet."""
        matches = self._matches(simulation, kinds_nearby=frozenset(self.catalog.kinds))
        return Digest(simulation.outline, matches, describe(simulation.analysis, self.options.bindings))

    def digested(self, digest: Digest) -> Simulation:
        return Digested(digest, self.machine, lambda: self.simulate(digest.outline.scenario))

    def report(self, batch: Batch, parts: Sequence[Tally] = ()) -> Report:
        """Judge a batch and, if the options ask for that and the audit is complete, write the baseline.

        ``parts`` are the tallies of the other parts of the same audit.
        """
        path = self.options.write_baseline
        if path and batch.errors:
            unwritten = Unaudited(target=decoded(path), message="not written, since the audit is incomplete")
            batch = replace(batch, errors=[*batch.errors, unwritten])
        findings = self._judge(batch)
        findings.add_unused_ignores({ignore for part in parts for ignore in part.used_ignores})
        if path and not batch.errors:
            write_baseline(path, [*(entry for part in parts for entry in part.new_entries), *findings.new_baseline()])
        return self._report(batch, findings)

    def preview(self, batch: Batch) -> Report:
        """Judge a batch as `report` does, but never write a baseline."""
        findings = self._judge(batch)
        findings.add_unused_ignores(())
        return self._report(batch, findings)

    def report_on_part(self, batch: Batch, folders: Collection[str]) -> tuple[Report, Tally]:
        """Judge one part of an audit that names all those ``folders``. The rest is left to `report`."""
        findings = self._judge(batch, folders)
        return self._report(batch, findings), findings.tally(self.baseline, bool(self.options.write_baseline))

    def every_finding(self, simulation: Simulation) -> Iterator[Finding]:
        """The findings of all the rules, with nothing ignored or accepted.

        If only some rules are selected, they are also applied alone, since one of the others might replace them.
        """
        for ids in filter(None, (self.rulebook.checks, words(self.options.select))):
            checks = tuple(self.rulebook.named(ids))
            findings = Findings(RuleSelection(checks), self.machine.root.display)
            for analysis in simulation.variants.values():
                findings.add(matches_in(analysis, checks))
            yield from findings.sorted(Baseline())

    def _judge(self, batch: Batch, folders: Collection[str] = ()) -> Findings:
        findings = Findings(self.selection, batch.root.display, Ownership(batch).packages_of, folders)
        has_expectations = any(simulation.scenario.expect for simulation in batch.simulations)
        # One module with a BLAS is enough for the others in its folder to meet an expectation.
        nearby = batch.kinds_nearby() if has_expectations else {}
        for simulation in self.progress(batch.simulations):
            kinds, digest = nearby.get(simulation.scenario.container, frozenset()), simulation.digest
            expected = simulation.scenario.expect.items()
            neighbours_suffice = all(is_met_by_absence(self.catalog, key, value, kinds) for key, value in expected)
            for matches in digest.matches if digest and neighbours_suffice else self._matches(simulation, kinds):
                findings.add(matches)
        for container, facts in batch.container_facts.items():
            findings.add_without_process(facts, container)
        return findings

    def _matches(self, simulation: Simulation, kinds_nearby: frozenset[str]) -> list[list[Match]]:
        return [
            matches_in(each.among(kinds_nearby) if each.scenario.expect else each, self.selection.checks, proviso)
            for proviso, each in simulation.variants.items()
        ]

    def _described(self, simulation: Simulation) -> Process:
        return simulation.digest.process if simulation.digest else describe(simulation.analysis, self.options.bindings)

    def _report(self, batch: Batch, judged: Findings) -> Report:
        new_baseline = None if batch.errors else self.options.write_baseline
        findings = judged.sorted(Baseline(judged.new_baseline()) if new_baseline else self.baseline)
        if findings:
            from auditor.engine.owners.lookup import with_owners

            findings = with_owners(findings, batch.root, batch.package_owners)
        return Report(
            fail_on=self.options.fail_on,
            run=describe_run(self, new_baseline),
            summary=Summary.of(findings),
            findings=findings,
            processes=tuple(map(self._described, batch.simulations)),
            errors=tuple(batch.errors),
            skipped=tuple(batch.skipped),
        )


def _baseline(options: Options) -> Baseline:
    """The baseline to judge by. One that is to be written is checked now, before a long audit is spent on it."""
    if options.write_baseline:
        check_writable(options.write_baseline, BASELINE)
    elif options.baseline:
        return read_baseline(options.baseline)
    return Baseline()


def _expectations(options: Options, catalog: Catalog) -> dict[str, str]:
    try:
        return checked_expectations(options.expect, catalog)
    except Invalid as error:
        raise UsageError(str(error)) from None


def _root(options: Options) -> Root:
    return Root() if options.sysroot is None else Sysroot(options.sysroot)
