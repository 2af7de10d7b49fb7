"""One run of the auditor: its options, rules and files, and the way from scenarios to a report."""

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from auditor.api.description import describe
from auditor.catalog.loading import Catalog
from auditor.documents.files import working_folder
from auditor.documents.validation import Invalid
from auditor.environment import relevant
from auditor.errors import TargetError, UsageError
from auditor.facts.audit import UnusedIgnore
from auditor.facts.base import Evidence, Fact
from auditor.facts.subject import Subject, name_of
from auditor.globs import words
from auditor.inputs.expectations import checked_expectations
from auditor.loader.machine import Machine
from auditor.loader.root import Root
from auditor.loader.sysroot import Sysroot
from auditor.model import Finding, Report, Summary, Unaudited
from auditor.options import Ignore, Options, Progress, checked_text
from auditor.policy.findings import Findings
from auditor.policy.rulebook import Rulebook
from auditor.policy.suppression import IN_BASELINE, Everything, Suppressions
from auditor.printable import decoded
from auditor.runtimes.recognition import Recogniser
from auditor.runtimes.simulation import runs
from auditor.scenario import Scenario
from auditor.settings import over_settings


class Simulation(Struct, frozen=True):
    subject: Subject
    """The process as it goes when code is called as soon as it is loaded."""
    alternatives: dict[str, Subject]
    """Other ways that it can go, each under a sentence that says when."""


class Work(Struct):
    """What has been simulated, and what could not be."""

    simulations: list[Simulation]
    errors: list[Unaudited] = []
    skipped: list[Unaudited] = []
    loose_facts: dict[str, Sequence[Fact]] = {}
    """Facts that belong to no process, under the name of what they are about."""


class Session:
    """Everything that is read here is read once, however many scenarios use it."""

    def __init__(self, options: Options, progress: Progress = iter) -> None:
        working_folder()  # Every search starts from it, so fail now if it has been removed.
        self.options = options
        self.progress = progress
        self.catalog = Catalog(words(options.rules))
        self.recogniser = Recogniser(self.catalog)
        self.rulebook = Rulebook(self.catalog)
        self._checks = self.rulebook.named(words(options.select) or self.rulebook.checks)
        self._dropped = self.rulebook.named(each for each in options.ignores if isinstance(each, str))
        if options.select and set(self._checks) <= set(self._dropped):
            raise UsageError("every rule that is selected is also ignored, so nothing would be checked")
        self._ignores = [each for each in options.ignores if isinstance(each, Ignore)]
        self.rulebook.named(ignore.rule for ignore in self._ignores)
        self._baseline = _baseline(options)
        try:
            self._expect = checked_expectations(options.expect, self.catalog)
        except Invalid as error:
            raise UsageError(str(error)) from None
        if options.sysroot is not None and not os.path.isdir(options.sysroot):
            raise TargetError(options.sysroot, "the sysroot is not a folder")
        self.machine = Machine(Root() if options.sysroot is None else Sysroot(options.sysroot))
        self.inherited = _inherited_environment(options)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From an API function's keywords: the options, ``settings`` and ``progress``."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        progress, settings = keywords.pop("progress", iter), keywords.pop("settings", None)
        options = Options.from_keywords(keywords)
        if not settings:
            return cls(options, progress)
        try:
            return cls(over_settings(options, keywords.keys(), checked_text(settings)), progress)
        except UsageError as error:
            raise UsageError(f"{error} (in the options, or in {settings})") from None

    def simulate(self, scenario: Scenario) -> Simulation:
        options = self.options
        scenario = replace(
            scenario,
            name=decoded(scenario.name),
            env=(self.inherited if scenario.inherits_env else {}) | scenario.env | options.env,
            expect=scenario.expect | self._expect,
            workers=options.workers or scenario.workers or (1 if options.cores else None),
            cores=options.cores or scenario.cores,
        )
        first, *others = runs(scenario, self.machine, self.recogniser)
        alternatives = {
            f"This happens unless {' and '.join(map(name_of, run.delayed))} is called once before the later loads.": (
                Subject(scenario, run.process, self.recogniser)
            )
            for run in others
        }
        return Simulation(Subject(scenario, first.process, self.recogniser), alternatives)

    def report(self, scenarios: Iterable[Scenario]) -> Report:
        return self.conclude(Work(list(map(self.simulate, scenarios))))

    def conclude(self, work: Work) -> Report:
        findings = self._with_owners(self._judge(work))
        if self.options.write_baseline:
            from auditor.policy.baselines import write_baseline

            accepted = (finding for finding in findings if finding.suppressed_because == IN_BASELINE)
            write_baseline(self.options.write_baseline, (each for finding in accepted for each in finding.occurrences))
        return Report(
            fail_on=self.options.fail_on,
            summary=Summary.of(findings),
            findings=findings,
            processes=tuple(describe(each.subject, self.options.bindings) for each in work.simulations),
            errors=tuple(work.errors),
            skipped=tuple(work.skipped),
        )

    def _judge(self, work: Work) -> tuple[Finding, ...]:
        kinds = frozenset(runtime.kind for each in work.simulations for runtime in each.subject.inventory.runtimes)
        suppressions = Suppressions(self._ignores, self._baseline)
        findings = Findings(self._checks, self._dropped, suppressions, self.machine.root.display)
        for simulation in self.progress(work.simulations):
            for proviso, subject in {"": simulation.subject, **simulation.alternatives}.items():
                subject.kinds_elsewhere = kinds
                findings.add(subject, proviso)
        for target, facts in work.loose_facts.items():
            findings.add_loose(facts, target)
        applied = {check.rule.id for check in self._checks if check not in self._dropped}
        findings.add_loose([_unused(ignore) for ignore in suppressions.unused if ignore.rule in applied], "settings")
        return findings.sorted()

    def _with_owners(self, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        if not findings:
            return findings
        from auditor.api.ownership import with_owners

        return with_owners(findings, self.machine.root)


def _baseline(options: Options) -> Container[str]:
    if options.write_baseline:
        return Everything()
    if not options.baseline:
        return ()
    from auditor.policy.baselines import read_baseline

    return read_baseline(options.baseline)


def _inherited_environment(options: Options) -> dict[str, str]:
    inherited = {} if options.clean_env else relevant(os.environ)
    # The caller's loader variables name this machine's files, which mean nothing in another root.
    return {name: value for name, value in inherited.items() if not (options.sysroot and name.startswith("LD_"))}


def _unused(ignore: Ignore) -> UnusedIgnore:
    evidence = Evidence(cause=(f"{ignore.rule} {ignore.library or ''}".strip(),))
    return UnusedIgnore(evidence=evidence, rule=ignore.rule, library=ignore.library or "", reason=ignore.reason)
