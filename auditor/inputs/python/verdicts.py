"""Judge trials of imports, and say which pairs conflict and which to import first."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.inputs.python.trials import Order, Trial, name_of_order
from auditor.model import SEVERITIES, Finding, ImportRule


def batch_of(engine: Engine, trials: Sequence[Trial]) -> Batch:
    """A real failure is a finding of its own, unless another finding explains it or a module fails by itself too."""
    simulations = [simulation for trial in trials for simulation in trial.simulations]
    batch = Batch(engine.machine.root, simulations, [error for trial in trials for error in trial.errors])
    if not (failed := [trial for trial in trials if trial.failure]):
        return batch
    explained = {
        target for each in engine.preview(batch).findings if _may_explain(each, trials) for target in each.targets
    }
    broken = {trial.order[0] for trial in failed if len(trial.order) == 1}
    unexplained = {
        name_of_order(trial.order): [trial.failure]
        for trial in failed
        if trial.failure
        and explained.isdisjoint(trial.targets)
        and (len(trial.order) == 1 or broken.isdisjoint(trial.order))
    }
    return replace(batch, container_facts=unexplained)


def _may_explain(finding: Finding, trials: Sequence[Trial]) -> bool:
    """An error that an order which works has too is not why another order fails."""
    working = (trial for trial in trials if not trial.failure)
    is_error = finding.severity == "error" and not finding.suppressed
    return is_error and all(set(finding.targets).isdisjoint(trial.targets) for trial in working)


def pair_findings(engine: Engine, alone: Sequence[Trial], together: Sequence[Trial]) -> dict[Order, list[Finding]]:
    """For each order of two modules, the errors and warnings that no module has by itself."""
    findings = engine.preview(batch_of(engine, [*alone, *together])).findings
    of_one = {target for trial in alone for target in trial.targets}
    new = [
        finding
        for finding in findings
        if finding.severity != "note" and not finding.suppressed and of_one.isdisjoint(finding.targets)
    ]
    return {
        trial.order: [each for each in new if not set(each.targets).isdisjoint(trial.targets)] for trial in together
    }


def import_rules(found: Mapping[Order, list[Finding]]) -> tuple[ImportRule, ...]:
    """The worst first."""
    pairs = dict.fromkeys(tuple(sorted(order)) for order in found)
    rules = (rule for first, second in pairs for rule in _rules_of_pair(first, second, found))
    return tuple(sorted(rules, key=lambda rule: SEVERITIES.index(rule.severity)))


def _rules_of_pair(first: str, second: str, found: Mapping[Order, list[Finding]]) -> Iterator[ImportRule]:
    """An order is advised if it avoids the worst level of finding that the other has."""
    for level in SEVERITIES:
        forward, backward = (
            tuple(
                dict.fromkeys(
                    each.rule for each in found.get(order, found.get(order[::-1], ())) if each.severity == level
                )
            )
            for order in ((first, second), (second, first))
        )
        if forward or backward:
            earlier, later = (second, first) if not backward else (first, second)
            rules = tuple(dict.fromkeys(forward + backward))
            yield ImportRule(
                first=earlier, second=later, order_helps=not (forward and backward), severity=level, rules=rules
            )
            return
