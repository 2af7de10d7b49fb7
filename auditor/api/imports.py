"""Audit the process that some Python imports would make."""

import os
from collections.abc import Iterable, Sequence
from itertools import combinations, islice

from msgspec.structs import replace

from auditor.api.collector import collector_paused
from auditor.api.prediction import Predictor
from auditor.api.session import Session, Work
from auditor.errors import UsageError
from auditor.model import ImportOrder, Report

MAX_ORDERS = 720


@collector_paused()
def audit_imports(
    *modules: str | Iterable[str],
    python: str | os.PathLike[str] | None = None,
    any_order: bool = False,
    **options: object,
) -> Report:
    """Audit one interpreter that imports ``modules`` in order or, with ``any_order``, in each order that can differ.

    ``python`` is an interpreter or an environment's folder, and by default the active environment. Nothing is run.
    The other keywords are those of `auditor.audit`.
    """
    names = list(dict.fromkeys(name for each in modules for name in ([each] if isinstance(each, str) else each)))
    if not names:
        raise UsageError("nothing to audit: name at least one module")
    session = Session.of(options)
    if session.options.scenario:
        raise UsageError("a scenario and a list of imports each describe the whole process; give one of them")
    predictor = Predictor(session, None if python is None else os.fsdecode(python))
    for name in names:
        predictor.require(name)
    return _every_order(session, predictor, names) if any_order else session.conclude(Work([predictor.simulate(names)]))


def _every_order(session: Session, predictor: Predictor, names: list[str]) -> Report:
    from auditor.python.orders import Footprint, distinct_orders, interacting

    footprints = {}
    for name in names:
        subject = predictor.simulate([name]).subject
        footprints[name] = Footprint(subject.process, subject.scenario.steps, session.recogniser)
    pairs = interacting(footprints)
    orders = list(islice(distinct_orders(names, pairs), MAX_ORDERS + 1))
    if len(orders) > MAX_ORDERS:
        raise UsageError(f"these modules have more than the limit of {MAX_ORDERS} orders that can differ; name fewer")
    report = session.conclude(Work(list(map(predictor.simulate, orders))))
    verdicts = (
        _verdict(order, process.target, pairs, report) for order, process in zip(orders, report.processes, strict=True)
    )
    return replace(report, import_orders=tuple(verdicts))


def _verdict(order: Sequence[str], target: str, pairs: list[tuple[str, str]], report: Report) -> ImportOrder:
    rules = tuple(dict.fromkeys(finding.rule for finding in report.failing if target in finding.targets))
    kept = tuple(pair for pair in combinations(order, 2) if pair in pairs or pair[::-1] in pairs)
    return ImportOrder(modules=tuple(order), target=target, pairs=kept, safe=not rules, rules=rules)
