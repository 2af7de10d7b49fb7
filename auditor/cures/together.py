"""One plan for a whole process: the fewest proven cures that clear the most of its findings."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from auditor.cures.case import Case
from auditor.cures.proof import Prover
from auditor.model import Cure, Plan
from auditor.model.scenario import Scenario
from auditor.repair.ideas import Idea, with_variables

_MOST_IDEAS = 8


def plan_for(proven: Mapping[Case, Sequence[Idea]], prover: Prover) -> Plan | None:
    """For the process of the first finding that has a cure. There is none unless it clears several."""
    if len(proven) < 2:
        return None
    simulation = next(iter(proven)).simulation
    scenario = simulation.scenario
    findings = [case.finding for case in proven if scenario.name in case.finding.targets]
    offered = (idea for case, ideas in proven.items() if case.simulation is simulation for idea in ideas)
    ideas = list({idea.cure_for(scenario): idea for idea in offered}.values())[:_MOST_IDEAS]
    alone = {idea: result for idea in ideas if (result := prover.attempt(simulation, [idea]))}

    def promise(chosen: Sequence[Idea]) -> int:
        return sum(any(alone[idea].removes(each) for idea in chosen) for each in findings)

    sets = (chosen for size in range(len(alone)) for chosen in combinations(alone, size + 1))
    prover.allowance.open_reserve()
    for chosen in sorted(filter(_can_combine, sets), key=lambda chosen: (-promise(chosen), len(chosen))):
        if promise(chosen) < 2:
            break
        result = prover.attempt(simulation, chosen)
        cleared = [each.fingerprint for each in findings if result and result.removes(each)]
        if result and not result.gained and not result.is_false and len(cleared) >= promise(chosen):
            return Plan(target=scenario.name, cures=_as_cures(chosen, scenario), clears=tuple(cleared))
    return None


def _can_combine(ideas: Sequence[Idea]) -> bool:
    """Each change of the loads, and each edit, was worked out from the process as it is."""
    kinds = ["order" if idea.cure.kind == "mode" else idea.cure.kind for idea in ideas]
    return kinds.count("order") < 2 and kinds.count("edit") < 2


def _as_cures(ideas: Sequence[Idea], scenario: Scenario) -> tuple[Cure, ...]:
    """All changes of variables become one cure, since two may change the same list."""
    cures = {idea: replace(idea.cure_for(scenario), simulated=True) for idea in ideas}
    of_variables = [idea for idea, cure in cures.items() if cure.env]
    if len(of_variables) < 2:
        return tuple(cures.values())
    changed = scenario
    for idea in of_variables:
        changed = idea.change(changed)
    text = " ".join(f"{cures[idea].text.rstrip('.:')}." for idea in of_variables)
    joined = with_variables(Cure(text=text, simulated=True, kind="variable"), scenario.env, changed.env)
    return *(cure for cure in cures.values() if not cure.env), joined
