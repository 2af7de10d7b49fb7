"""Audit Python imports: one order of them, every order that can differ, or every pair in an environment."""

import os
from collections.abc import Iterable, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.errors import UsageError
from auditor.inputs.python.simulator import ImportSimulator
from auditor.inputs.python.trials import Imported, Method, Order, Reading, Running, Trial, name_of_order
from auditor.inputs.python.verdicts import batch_of, import_rules, pair_findings
from auditor.model import ImportOrder, ImportRule, Report

MAX_ORDERS = 720
_FEW_MODULES = 3
"""A real run can show what no linkage predicts, so every order of this many is run."""


class ImportRequest(Struct, frozen=True, kw_only=True):
    modules: Sequence[str]
    """Modules, distributions and scripts."""
    python: str | None = None
    any_order: bool = False
    whole_environment: bool = False
    run: bool = False
    time_limit: float = 120


class AuditedImports(NamedTuple):
    batch: Batch
    report: Report
    imported: Imported


def audit_modules(engine: Engine, request: ImportRequest) -> AuditedImports:
    simulator, names = _checked(engine, request)
    audited = _audit(engine, request, simulator, names)
    if request.python or not (run := audited.report.run):
        return audited
    chosen = engine.machine.root.display(simulator.program)
    return audited._replace(report=replace(audited.report, run=replace(run, python=chosen)))


def _audit(engine: Engine, request: ImportRequest, simulator: ImportSimulator, names: Order) -> AuditedImports:
    method: Method = Reading(simulator)
    if request.run:
        folder = next((os.path.dirname(os.path.abspath(name)) for name in names if simulator.is_script(name)), "")
        method = Running(engine, simulator, folder, request.time_limit)
    if request.any_order or request.whole_environment:
        names = _unique(each for name in names for each in _imports_of(simulator, name))
    if request.whole_environment:
        trials, rules = _every_pair(engine, method, _unique([*names, *simulator.distributions.native_modules()]))
        audited = _audited(engine, simulator, trials)
        return audited._replace(report=replace(audited.report, import_rules=rules))
    if request.any_order:
        return _every_order(engine, simulator, method, names)
    return _audited(engine, simulator, [method.attempt(names)])


def _audited(engine: Engine, simulator: ImportSimulator, trials: Sequence[Trial]) -> AuditedImports:
    batch = batch_of(engine, trials)
    batch = replace(batch, errors=[*batch.errors, *simulator.unseen])
    orders = {name_of_order(trial.order): trial.order for trial in trials}
    return AuditedImports(batch, engine.report(batch), Imported(simulator, orders))


def simulate_modules(engine: Engine, request: ImportRequest) -> Batch:
    """The one process of the imports, by reading."""
    simulator, names = _checked(engine, request)
    return Batch(engine.machine.root, [simulator.simulate(names)])


def _checked(engine: Engine, request: ImportRequest) -> tuple[ImportSimulator, Order]:
    given, options = request.modules, engine.options
    if not given and not request.whole_environment:
        raise UsageError("nothing to audit: name at least one module, or use --all")
    if options.scenario:
        raise UsageError("a scenario and a list of imports each describe the whole process; give one of them")
    if request.run and (options.load or options.host or options.sysroot):
        raise UsageError("--run starts the environment's own interpreter, so it takes no --load, --host or --sysroot")
    if not request.time_limit > 0:
        raise UsageError("the time limit must be more than 0 seconds")
    simulator = ImportSimulator(engine, request.python)
    return simulator, _unique(module for name in given for module in _modules_named(simulator, name))


def _modules_named(simulator: ImportSimulator, name: str) -> Sequence[str]:
    """A name that is no module or script may be that of a distribution, such as scikit-learn."""
    try:
        simulator.require(name)
    except UsageError:
        if not (modules := simulator.distributions.modules_of(name)):
            raise
        return modules
    return [name]


def _imports_of(simulator: ImportSimulator, name: str) -> Sequence[str]:
    """A script has no orders. Its imports stand for it."""
    return simulator.imports_of_script(name) if simulator.is_script(name) else [name]


def _unique(names: Iterable[str]) -> Order:
    return tuple(dict.fromkeys(names))


def _every_order(engine: Engine, simulator: ImportSimulator, method: Method, names: Order) -> AuditedImports:
    from auditor.inputs.python.orders import distinct_orders, footprints_of, interacting

    alone = [method.attempt((name,)) for name in engine.progress(names)]
    is_exhaustive = method.is_real and len(names) <= _FEW_MODULES
    pairs = list(combinations(names, 2)) if is_exhaustive else interacting(footprints_of(alone), method.is_real)
    orders = list(islice(distinct_orders(names, pairs), MAX_ORDERS + 1))
    if len(orders) > MAX_ORDERS:
        limit = f"more than the limit of {MAX_ORDERS} orders that can differ"
        raise UsageError(f"these modules have {limit}; name fewer, or use --all, which works from pairs")
    trials = alone if len(names) == 1 else method.attempt_each(orders)
    audited = _audited(engine, simulator, [*trials, *alone] if method.is_real and len(names) > 1 else trials)
    verdicts = tuple(_verdict(trial, pairs, audited.report, method) for trial in trials)
    return audited._replace(report=replace(audited.report, import_orders=verdicts))


def _verdict(trial: Trial, pairs: list[tuple[str, str]], report: Report, method: Method) -> ImportOrder:
    failing = (finding for finding in report.failing if not set(finding.targets).isdisjoint(trial.targets))
    rules = tuple(dict.fromkeys(finding.rule for finding in failing))
    return ImportOrder(
        modules=trial.order,
        target=name_of_order(trial.order),
        pairs=tuple(pair for pair in combinations(trial.order, 2) if pair in pairs or pair[::-1] in pairs),
        safe=not rules and not trial.failure,
        rules=rules,
        really_fails=bool(trial.failure) if method.is_real else None,
    )


def _every_pair(engine: Engine, method: Method, names: Order) -> tuple[list[Trial], tuple[ImportRule, ...]]:
    """Each module is judged alone, and a pair is listed only if it has a finding that neither has by itself."""
    from auditor.inputs.python.orders import footprints_of, may_conflict

    if not names:
        raise UsageError("nothing to audit: the environment has no installed package with native code")
    alone = [method.attempt((name,)) for name in engine.progress(names)]
    working = [trial for trial in alone if not trial.failure]
    pairs = list(may_conflict(footprints_of(working), method.is_real))
    together = method.attempt_each(pairs)
    found = pair_findings(engine, alone, together)
    rules = import_rules(found)
    trials = [*alone, *(trial for trial in together if found[trial.order])]
    if method.is_real and len(working) > 1 and not any(trial.failure for trial in together):
        # Some faults, such as two modules that register one C++ type, leave no trace in the linkage.
        everything = method.attempt(tuple(trial.order[0] for trial in working))
        trials += [everything] if everything.failure else []
    return trials, rules
