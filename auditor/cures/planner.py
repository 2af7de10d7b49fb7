"""Give each finding of a report its cures, the one that its reader should try first at the start."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from auditor.cures import advice, alternatives, files
from auditor.cures.case import Case
from auditor.cures.proof import Allowance, Prover, Result
from auditor.cures.together import plan_for
from auditor.engine.batch import Batch, Simulation
from auditor.engine.engine import Engine
from auditor.model import Cure, CureKind, Finding, Report
from auditor.repair import ideas
from auditor.repair.ideas import Idea

if TYPE_CHECKING:
    from auditor.cures.imports import ImportIdeas
    from auditor.inputs.python.trials import Imported

_MOST_PROVEN = 2
_TRIALS_FOR_EACH_FILE = 5
"""A file costs several times more when it is first read and bound than in a later trial."""
_LEAST_ALLOWANCE = 200
"""For the time that the audit took to start."""
_FIRST_TO_LAST: tuple[CureKind, ...] = ("undo", "order", "edit", "package", "variable", "mode", "preload")
"""Taking back what the user did comes first, and what changes every process that they start comes last."""


class Planner:
    def __init__(self, engine: Engine, batch: Batch, report: Report, imported: "Imported | None") -> None:
        self._engine = engine
        self._report = report
        self._imported = imported
        self._simulations = {each.analysis.scenario.name: each for each in batch.simulations}
        loaded = [each.file for simulation in batch.simulations for each in simulation.analysis.process.objects]
        allowed = max(len(loaded), _TRIALS_FOR_EACH_FILE * len(set(loaded))) + _LEAST_ALLOWANCE
        self._prover = Prover(engine, Allowance(allowed))
        self._proven: dict[Case, list[Idea]] = {}

    def cured_report(self) -> Report:
        findings = tuple(map(self._cured, self._report.findings))
        return replace(self._report, findings=findings, plan=plan_for(self._proven, self._prover))

    def _cured(self, finding: Finding) -> Finding:
        if finding.suppressed or (finding.severity == "note" and finding not in self._report.failing):
            return finding
        if not (simulation := self._simulations.get(finding.targets[0])):
            return _with(finding, [*self._orders_that_work(), *finding.cures])
        case = Case(finding, simulation)
        proven, unproven, tried = self._try_ideas(case)
        # Nothing can be tried on a package that is not installed.
        commands = [] if case.scenario.package_kind else self._package_cures(case)
        rest = [
            advice.for_the_reader(cure, case)
            for cure in finding.cures
            if cure.kind not in tried and cure not in tried and not advice.is_forbidden(cure, case)
        ]
        first = sorted([*proven, *commands], key=lambda cure: _FIRST_TO_LAST.index(cure.kind))
        rest.sort(key=lambda cure: cure.kind == "rebuild" and not any(map(case.is_own_build, case.files)))
        proven_orders = [] if proven else self._orders_that_work()
        return alternatives.with_hops(_with(finding, [*first, *unproven, *proven_orders, *rest]), case)

    def _orders_that_work(self) -> list[Cure]:
        """Under ``--any-order``, an order that was audited or run, and has no finding at all."""
        broken = {target for each in self._report.findings if each.severity != "note" for target in each.targets}
        orders = (each.modules for each in self._report.import_orders if each.safe and each.target not in broken)
        return [
            Cure(text=f"Import them in the order {', '.join(order)}.", order=order, simulated=True, kind="order")
            for order in orders
        ][:1]

    def _try_ideas(self, case: Case) -> tuple[list[Cure], list[Cure], set[CureKind | Cure]]:
        """The cures that are proven; those that help but are not; and the kinds and the advice that are dealt with."""
        proven: dict[CureKind, Cure] = {}
        unproven: dict[CureKind, Cure] = {}
        tried: set[CureKind | Cure] = set()
        for idea, source in () if case.scenario.package_kind else self._ideas(case):
            kind = idea.cure.kind
            is_enough = kind in proven or len(proven) >= _MOST_PROVEN
            if is_enough and not source:
                continue
            if not (result := self._prover.attempt(case.simulation, [idea])):
                # Untried advice could do harm, and is not needed beside a cure that is proven.
                tried.update([source] if source and proven else [])
                continue
            tried.add(kind)
            if source and (result.removes(case.finding) or result.harms(case.finding) or proven):
                tried.add(source)
            if result.removes(case.finding) and not result.harms(case.finding) and not is_enough:
                cure = advice.for_the_reader(self._judged(idea, case, result), case)
                if cure.simulated:
                    self._proven.setdefault(case, []).append(idea)
                (proven if cure.simulated else unproven).setdefault(kind, cure)
        return list(proven.values()), [] if proven else list(unproven.values())[:1], tried

    def _judged(self, idea: Idea, case: Case, result: Result) -> Cure:
        """It removes the finding from its first process. It is proven if it brings none, there or in any other."""
        cure = idea.cure_for(case.scenario)
        results = [result]
        for other in self._other_processes(case, cure):
            if not (next_result := self._prover.attempt(other, [idea])):
                return _remarking(cure, f"It was simulated in {case.scenario.name} only.")
            results.append(next_result)
        if gained := dict.fromkeys(finding.rule for each in results for finding in each.gained):
            return _remarking(cure, f"In simulation it removes this finding, but brings {' and '.join(gained)}.")
        faults = [each.fingerprint for each in case.finding.occurrences]
        if any(each.is_false or not each.left.isdisjoint(faults) for each in results):
            return _remarking(cure, "In simulation it does not help every process.")
        return replace(cure, simulated=True)

    def _other_processes(self, case: Case, cure: Cure) -> list[Simulation]:
        """Variables and files are the same for all the processes of an audit. Orders of imports are alternatives."""
        if self._imported or cure.kind in ("order", "mode"):
            return []
        others = [each for each in self._simulations.values() if each is not case.simulation]
        return sorted(others, key=lambda each: each.analysis.scenario.name not in case.finding.targets)

    def _ideas(self, case: Case) -> Iterator[tuple[Idea, Cure | None]]:
        """The likeliest first, each with the rule's advice that it comes from, if it does."""
        analysis, involved = case.analysis, case.files
        chains = dict.fromkeys(link for each in involved for link in each.chain())
        said = f"{case.finding.message} {case.finding.consequence}"
        named = [idea for idea in ideas.unsettings(analysis) if idea.cure.text.split()[-1][:-1] in said]
        yield from ((idea, None) for idea in (*ideas.undoings(analysis, involved), *named))
        yield from ((idea, None) for idea in self._reorderings(case))
        yield from ((idea, None) for idea in alternatives.switches(case))
        yield from ((idea, cure) for cure in case.finding.cures if (idea := self._from_advice(cure, case)))
        for more in (
            files.plain_stacks(case, self._engine),
            files.edits(case, self._prover, self._engine),
            ideas.layer_choices(analysis, chains),
            files.other_folders(case),
            ideas.preloads(analysis, involved),
            files.losers(case),
        ):
            for idea in more if len(self._proven.get(case, ())) < _MOST_PROVEN else ():
                yield idea, None

    def _from_advice(self, cure: Cure, case: Case) -> Idea | None:
        return None if advice.is_forbidden(cure, case) else advice.as_idea(cure)

    def _reorderings(self, case: Case) -> Iterator[Idea]:
        """A folder's processes are made up to load one file each, so their order is no user's."""
        if case.scenario.container or not case.scenario.steps:
            return
        from auditor.cures.imports import is_python

        if is_python(case):
            yield from self._import_ideas.of(case, self._prover.engine_of(case.simulation))
        else:
            yield from ideas.load_changes(case.analysis, case.files)

    @cached_property
    def _import_ideas(self) -> "ImportIdeas":
        from auditor.cures.imports import ImportIdeas

        return ImportIdeas(self._imported)

    def _package_cures(self, case: Case) -> list[Cure]:
        if not case.finding.owners and not case.missing:
            return []
        from auditor.cures.packages import package_cures

        return package_cures(case, self._engine.catalog)


def _remarking(cure: Cure, remark: str) -> Cure:
    return replace(cure, text=f"{cure.text.rstrip('.:')}. {remark}")


def _with(finding: Finding, cures: list[Cure]) -> Finding:
    cures = list(dict.fromkeys(cures))
    return replace(finding, cures=tuple(cures), fix="\n".join(line for cure in cures for line in cure.lines))
