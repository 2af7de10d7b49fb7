"""For findings that no edit removes: the variable, preload or load order that does, in the simulation."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from auditor.loader.mapped import Mapped
from auditor.model import CureKind
from auditor.model.repair import Workaround, WorkaroundKind
from auditor.model.scenario import Load
from auditor.repair import ideas
from auditor.repair.acceptance import Goal
from auditor.repair.outcome import Outcome
from auditor.repair.planning import Plan, with_plain_stack
from auditor.repair.trials import Trials

_KINDS: dict[CureKind, WorkaroundKind] = {
    "undo": "variable",
    "variable": "variable",
    "preload": "preload",
    "order": "order",
    "mode": "mode",
}
_CLEAR_EXECSTACK = Workaround(kind="option", advice="Add --clear-execstack, if no code in the file runs on the stack.")


def find_workarounds(trials: Trials, goal: Goal, plan: Plan) -> tuple[Workaround, ...]:
    """The best of each kind for each finding that the plan leaves."""
    if not (faults := goal.remaining(plan.outcome)):
        return ()
    involved = {path for fault in faults for path in fault.objects}
    attempts = _trials(trials, plan, involved)
    working = [(idea, start, end) for idea, start, end in attempts if end and goal.is_improved(start, end)]
    working.sort(key=lambda trial: (goal.distance(trial[2]), len(trial[2].analysis.inventory.runtimes)))
    best: dict[tuple[str, str], Workaround] = {}
    for idea, start, end in working:
        removed = goal.removed(start, end)
        rules = tuple(dict.fromkeys(fault.rule for fault in removed))
        for fault in removed:
            best.setdefault((idea.kind, fault.fingerprint), replace(idea, removes=rules))
    return tuple(dict.fromkeys(best.values()))


def _trials(trials: Trials, plan: Plan, involved: set[str]) -> Iterator[tuple[Workaround, Outcome, Outcome | None]]:
    """Each idea, with the process before and after it."""

    def files(outcome: Outcome) -> list[Mapped]:
        return [each for each in outcome.process.objects if outcome.analysis.path(each) in involved]

    planned, analysis = plan.outcome, plan.outcome.analysis
    starts = {
        planned: chain(
            ideas.undoings(analysis, files(planned)),
            ideas.unsettings(analysis.scenario.env),
            ideas.layer_choices(analysis, planned.process.objects),
            ideas.preloads(analysis, files(planned)),
        )
    }
    if opened := _as_load(trials, plan):
        loads = ideas.load_changes(opened.analysis, [opened.target, *files(opened)])
        starts[opened] = chain(starts.get(opened, ()), loads)
    for start, options in starts.items():
        for idea in options:
            cure, scenario = idea.cure_for(start.analysis.scenario), idea.change(start.analysis.scenario)
            workaround = Workaround(kind=_KINDS[cure.kind], advice=cure.text, command=cure.command)
            yield workaround, start, trials.attempt(plan.revision, scenario)
    if cleared := with_plain_stack(trials, plan):
        yield _CLEAR_EXECSTACK, planned, cleared.outcome


def _as_load(trials: Trials, plan: Plan) -> Outcome | None:
    """A library that is audited alone has no mode to change until something opens it."""
    if not plan.outcome.analysis.is_library_alone:
        return plan.outcome
    load = Load(path=plan.outcome.target.opened_as)
    return trials.attempt(plan.revision, replace(trials.scenario, program=None, steps=(load,)))
