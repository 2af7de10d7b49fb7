"""One run of the auditor: its options, rules and files, and the way from scenarios to a report."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from auditor.api.description import describe
from auditor.catalog.loading import Catalog
from auditor.documents.validation import Invalid
from auditor.environment import relevant
from auditor.errors import TargetError, UsageError
from auditor.facts.subject import Subject, name_of
from auditor.globs import words
from auditor.inputs.expectations import checked_expectations
from auditor.loader.machine import Machine
from auditor.loader.root import Root, Sysroot
from auditor.model import Report, Summary, Unaudited
from auditor.options import Options
from auditor.policy.findings import Findings
from auditor.policy.rulebook import Rulebook
from auditor.printable import decoded
from auditor.runtimes.recognition import Recogniser
from auditor.runtimes.simulation import Run, runs
from auditor.scenario import Scenario


class Session:
    """Everything that is read here is read once, however many scenarios use it."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.catalog = Catalog(words(options.rules))
        self.recogniser = Recogniser(self.catalog)
        self.rulebook = Rulebook(self.catalog)
        self._checks = self.rulebook.named(words(options.select) or self.rulebook.checks)
        self._ignored = self.rulebook.named(words(options.ignore))
        try:
            self._expect = checked_expectations(options.expect, self.catalog)
        except Invalid as error:
            raise UsageError(str(error)) from None
        if options.sysroot is not None and not os.path.isdir(options.sysroot):
            raise TargetError(options.sysroot, "the sysroot is not a folder")
        self.machine = Machine(Root() if options.sysroot is None else Sysroot(options.sysroot))
        self.inherited = self._inherited_environment()

    def _inherited_environment(self) -> dict[str, str]:
        inherited = {} if self.options.clean_env else relevant(os.environ)
        # The caller's loader variables name this machine's files, which mean nothing in another root.
        return {
            name: value for name, value in inherited.items() if not (self.options.sysroot and name.startswith("LD_"))
        }

    def simulate(self, scenario: Scenario) -> list[tuple[Subject, str]]:
        """The ways that a scenario can go under the options, each with its proviso. The first has none."""
        options = self.options
        scenario = replace(
            scenario,
            name=decoded(scenario.name),
            env=(self.inherited if scenario.inherits_env else {}) | scenario.env | options.env,
            expect=scenario.expect | self._expect,
            workers=options.workers or scenario.workers or (1 if options.cores else None),
            cores=options.cores or scenario.cores,
        )
        return [
            (Subject(scenario, run.process, self.recogniser), _proviso(run))
            for run in runs(scenario, self.machine, self.recogniser)
        ]

    def report(self, scenarios: Iterable[Scenario], errors: Iterable[Unaudited] = ()) -> Report:
        simulations = list(map(self.simulate, scenarios))
        subjects = [ways[0][0] for ways in simulations]
        kinds = frozenset(runtime.kind for subject in subjects for runtime in subject.inventory.runtimes)
        collected = Findings(self._checks, self._ignored)
        for subject, proviso in (way for ways in simulations for way in ways):
            subject.kinds_elsewhere = kinds
            collected.add(subject, proviso)
        findings = collected.sorted()
        return Report(
            fail_on=self.options.fail_on,
            summary=Summary.of(findings),
            findings=findings,
            processes=tuple(describe(subject, self.options.bindings) for subject in subjects),
            errors=tuple(errors),
        )


def _proviso(run: Run) -> str:
    names = " and ".join(map(name_of, run.delayed))
    return f"This happens unless {names} is called once before the later loads." if names else ""
