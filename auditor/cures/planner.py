"""Give each finding of a report its cures, the one that its reader should try first at the start."""

from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from auditor.cures import advice, alternatives
from auditor.cures.candidates import Candidates
from auditor.cures.case import Case
from auditor.cures.proof import Allowance, Prover
from auditor.cures.search import Search
from auditor.cures.together import plan_for
from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.engine.owners.records import Records
from auditor.engine.simulation import Simulation
from auditor.model import Cure, CureKind, Finding, Report
from auditor.repair.ideas import PRELOAD, Idea

if TYPE_CHECKING:
    from auditor.inputs.python.trials import Imported

_MOST_PLANNED = 25
"""Any further findings keep their rules' advice."""
_TRIALS_FOR_EACH_FILE = 6
"""A file costs several times more when it is first read and bound than in a later trial."""
_LEAST_ALLOWANCE = 700
"""For the time that the audit took to start."""
_FIRST_TO_LAST: tuple[CureKind, ...] = ("undo", "order", "mode", "edit", "package", "variable", "preload")
"""Taking back what the user did comes first, and what changes every process that they start comes last."""


class Planner:
    def __init__(self, engine: Engine, batch: Batch, report: Report, imported: "Imported | None") -> None:
        self._records = cache(Records)
        self._engine = engine
        self._report = report
        self._are_alternatives = imported is not None
        self._simulations = {each.scenario.name: each for each in batch.simulations}
        loaded = [each.path for simulation in batch.simulations for each in simulation.outline.files]
        allowed = max(len(loaded), _TRIALS_FOR_EACH_FILE * len(set(loaded))) + _LEAST_ALLOWANCE
        self._prover = Prover(engine, Allowance(allowed))
        self._candidates = Candidates(engine, self._prover, imported)
        self._proven: dict[Case, list[Idea]] = {}

    def cured_report(self) -> Report:
        first, rest = self._report.findings[:_MOST_PLANNED], self._report.findings[_MOST_PLANNED:]
        findings = (*map(self._cured, first), *rest)
        return replace(self._report, findings=findings, plan=plan_for(self._proven, self._prover))

    def _cured(self, finding: Finding) -> Finding:
        if finding.suppressed or (finding.severity == "note" and self._report.fail_on != "note"):
            return finding
        if not (simulation := self._simulations.get(finding.targets[0])):
            return _with(finding, [*self._order_that_works(), *finding.cures])
        case = Case(finding, simulation, self._records(simulation.machine.root))
        search = Search(case, self._prover, self._other_processes(case))
        commands = []
        # Nothing can be tried on a package that is not installed.
        if not case.scenario.package_kind:
            search.run(self._candidates)
            commands = self._package_cures(case, is_last_resort=not search.proven and not search.helpful)
        if search.proven:
            self._proven[case] = list(search.proven.values())
        first = _in_order([*search.proven, *commands])
        second = [] if search.proven else [*search.helpful[:1], *self._order_that_works()]
        rest = [advice.for_the_reader(cure, case) for cure in search.advice_left()]
        rest.sort(key=lambda cure: cure.kind == "rebuild" and not any(map(case.is_own_build, case.files)))
        return alternatives.with_hops(_with(finding, [*first, *second, *rest]), case)

    def _other_processes(self, case: Case) -> list[Simulation]:
        """Those that a change of variables or files reaches too.

        Orders of imports are alternatives to each other, and a recorded command's other processes are of its making.
        A package will be installed elsewhere.
        """
        everyone = self._simulations.values()
        others = [each for each in everyone if each is not case.simulation and each.machine.root is case.root]
        targets = set(case.finding.targets)
        sharing = [each for each in others if each.scenario.name in targets]
        if self._are_alternatives or case.scenario.recorded:
            return [] if self._are_alternatives else sharing
        rest = (each for each in others if each.scenario.name not in targets)
        return sharing + [each for each in rest if not each.scenario.package_kind]

    def _order_that_works(self) -> list[Cure]:
        """Under ``--any-order``, an order that was audited or run, and has no error or warning."""
        report = self._report
        flawed = {target for each in report.findings if each.severity != "note" for target in each.targets}
        orders = [each.modules for each in report.import_orders if each.safe and each.target not in flawed]
        return [
            Cure(text=f"Import them in the order {', '.join(order)}.", order=order, simulated=True, kind="order")
            for order in orders[:1]
        ]

    def _package_cures(self, case: Case, is_last_resort: bool) -> list[Cure]:
        if not case.finding.owners and not case.missing:
            return []
        from auditor.cures.packages import package_cures

        return package_cures(case, self._engine.catalog, is_last_resort)


def _in_order(cures: list[Cure]) -> list[Cure]:
    """A preload was probably meant, so a variable that lets it stay is better than taking it out."""
    can_stay = any(cure.kind == "variable" for cure in cures)
    return sorted(cures, key=lambda cure: (can_stay and PRELOAD in cure.env, _FIRST_TO_LAST.index(cure.kind)))


def _with(finding: Finding, cures: list[Cure]) -> Finding:
    cures = list(dict.fromkeys(cures))
    return replace(finding, cures=tuple(cures), fix="\n".join(line for cure in cures for line in cure.lines))
