"""Try ideas on one finding, until there are cures enough."""

from collections.abc import Sequence

from msgspec.structs import replace

from auditor.cures import advice
from auditor.cures.candidates import Candidates
from auditor.cures.case import Case
from auditor.cures.proof import Prover, Result
from auditor.engine.simulation import Simulation
from auditor.model import Cure, CureKind
from auditor.repair.ideas import Idea

_ENOUGH = 2
"""Proven cures, each of another kind."""


class Search:
    """``others`` are the further processes that a change of variables or files must be proven on."""

    def __init__(self, case: Case, prover: Prover, others: Sequence[Simulation]) -> None:
        self.proven: dict[Cure, Idea] = {}
        self.helpful: list[Cure] = []
        """Those that remove the finding from its first process, but bring a lesser one or were not tried on all."""
        self._case = case
        self._prover = prover
        self._others = others
        self._kinds_tried: set[CureKind] = set()
        self._advice_settled: set[Cure] = set()

    def run(self, candidates: Candidates) -> None:
        for idea in candidates.before_advice(self._case):
            self._try(idea)
        for cure in self.advice_left():
            if idea_of_rule := advice.as_idea(cure):
                result = self._try(idea_of_rule)
                # Advice that has not helped in simulation may in a real run, but is no use beside a proven cure.
                if self.proven or (result and (result.removes(self._case.finding) or result.harms(self._case.finding))):
                    self._advice_settled.add(cure)
        for source in candidates.after_advice(self._case):
            for idea in source if len(self.proven) < _ENOUGH and self._prover.allowance.is_left else ():
                self._try(idea)

    def advice_left(self) -> list[Cure]:
        """The rule's own advice, without what is proven in other words, or shown to be of no use or to do harm."""
        case, proven = self._case, {cure.kind for cure in self.proven}
        done: set[CureKind] = self._kinds_tried & {"undo", "order"}
        if "edit" in proven and case.is_own_build(case.analysis.process.main):
            done.add("rebuild")
        left = (cure for cure in case.finding.cures if cure.kind not in done and cure not in self._advice_settled)
        return [cure for cure in left if not advice.is_forbidden(cure, case)]

    def _try(self, idea: Idea) -> Result | None:
        case, kind = self._case, idea.cure.kind
        if len(self.proven) >= _ENOUGH or any(cure.kind == kind for cure in self.proven):
            return None
        if result := self._prover.attempt(case.simulation, [idea]):
            self._kinds_tried.add(kind)
            if result.removes(case.finding) and not result.harms(case.finding):
                cure = advice.for_the_reader(idea.cure_for(case.scenario), case)
                others = self._reached(idea)
                results = self._everywhere(idea, result, others)
                if any(each.harms(case.finding) for each in results):
                    return results[-1]
                if doubt := self._doubt(results, is_complete=len(results) > len(others)):
                    self.helpful.append(replace(cure, text=_with_doubt(cure.text, doubt)))
                else:
                    self.proven[replace(cure, simulated=True)] = idea
        return result

    def _reached(self, idea: Idea) -> Sequence[Simulation]:
        if idea.cure.kind in ("order", "mode"):
            return ()
        if not idea.edited_file:
            return self._others
        targets = set(self._case.finding.targets)
        return [
            each
            for each in self._others
            if each.scenario.name in targets or any(file.path == idea.edited_file for file in each.outline.files)
        ]

    def _everywhere(self, idea: Idea, first: Result, others: Sequence[Simulation]) -> list[Result]:
        """The results in each process, until one goes badly or the allowance is used up."""
        results = [first]
        for other in others:
            if results[-1].gained or results[-1].is_false or not (result := self._prover.attempt(other, [idea])):
                break
            results.append(result)
        return results

    def _doubt(self, results: list[Result], is_complete: bool) -> str:
        """Why an idea that removes the finding from its first process is not proven."""
        if gained := dict.fromkeys(finding.rule for finding in results[-1].gained):
            return f"In simulation it removes this finding, but brings {' and '.join(gained)}."
        if not is_complete:
            return f"It was simulated for {self._case.scenario.name}, but not for every target."
        faults = [each.fingerprint for each in self._case.finding.occurrences]
        return "" if all(each.left.isdisjoint(faults) for each in results) else "It does not help every target."


def _with_doubt(text: str, doubt: str) -> str:
    """A last sentence that only leads up to the command stays last."""
    start, _, lead_in = text.rpartition(". ")
    return f"{start}. {doubt} {lead_in}" if start and text.endswith(":") else f"{text.rstrip('.:')}. {doubt}"
