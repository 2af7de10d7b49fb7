"""Find the smallest edits that repair the target, by trying them in the simulated process."""

from collections.abc import Iterator
from itertools import chain, combinations, islice

from msgspec import Struct

from auditor.elf.editing import Revision, needed_entries
from auditor.model.repair import Edit
from auditor.repair.acceptance import Goal
from auditor.repair.bench import Bench
from auditor.repair.candidates import Change, changes
from auditor.repair.edits import CLEAR_EXECSTACK, revise
from auditor.repair.outcome import Outcome

_MOST_TOGETHER = 2
"""A swap to MKL's GNU layer, say, helps only if libiomp5 is dropped as well."""
_MOST_TRIALS = 300
"""For each size of combination."""


class Plan(Struct, frozen=True):
    edits: tuple[Edit, ...]
    revision: Revision
    outcome: Outcome


def plan_repair(bench: Bench, goal: Goal, clear_execstack: bool) -> Plan:
    """Improve on the target until nothing more helps. Each round removes a finding, so this ends."""
    plan = Plan((), Revision(needed=needed_entries(bench.file)), bench.original)
    if clear_execstack:
        plan = with_plain_stack(bench, plan) or plan
    while better := _improve(bench, goal, plan):
        plan = better
    return plan


def with_plain_stack(bench: Bench, plan: Plan) -> Plan | None:
    """The plan that also clears the executable-stack flag, if there is one to clear."""
    stack = plan.outcome.target.file.segments.get("PT_GNU_STACK")
    return None if stack and not stack.executable else _extended(bench, plan, (CLEAR_EXECSTACK,))


def _improve(bench: Bench, goal: Goal, plan: Plan) -> Plan | None:
    options = changes(plan.outcome, goal.remaining(plan.outcome))
    for size in range(1, _MOST_TOGETHER + 1):
        trials = islice(_trials(bench, plan, options, size), _MOST_TRIALS)
        better = (trial for trial in trials if goal.is_improved(plan.outcome, trial.outcome))
        if best := min(better, key=lambda trial: (goal.distance(trial.outcome), _cost(plan, trial)), default=None):
            return best
    return None


def _trials(bench: Bench, plan: Plan, options: list[Change], size: int) -> Iterator[Plan]:
    for together in combinations(options, size):
        if trial := _extended(bench, plan, tuple(chain.from_iterable(together))):
            yield trial


def _extended(bench: Bench, plan: Plan, change: Change) -> Plan | None:
    edits = plan.edits + change
    revision = revise(bench.original, edits)
    outcome = revision and bench.attempt(revision)
    return Plan(edits, revision, outcome) if revision and outcome else None


def _cost(plan: Plan, trial: Plan) -> tuple[int, ...]:
    """Of plans that remove as much, the one that a careful person would have linked."""
    before, after = plan.outcome, trial.outcome
    named = {after.target, *(after.target.needs or ())}
    runtimes = after.subject.inventory.runtimes
    underlinked = [file for file in after.target.links.providers if after.process.by_file[file] not in named]
    uninvited = [each for each in runtimes if named.isdisjoint(each.members) and each.main.path not in before.bindings]
    rerouted = _answers(before) - _answers(after)
    return len(runtimes), len(after.unmet) + len(underlinked), len(uninvited), len(trial.edits), len(rerouted)


def _answers(outcome: Outcome) -> set[tuple[str, str, str]]:
    """Which vendor answers each family of calls of each file that is no runtime itself."""
    return {
        (calls.consumer.path, calls.family.name, calls.runtime.vendor)
        for calls in outcome.subject.inventory.calls
        if calls.runtime and calls.consumer.path not in outcome.shared_runtimes
    }
