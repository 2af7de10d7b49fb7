"""The parts of a report other than its findings, as rows of text that any format can draw."""

from collections.abc import Iterable, Sequence
from math import factorial

from auditor.model import (
    ImportOrder,
    ImportRule,
    Process,
    Report,
    ThreadBudget,
    ThreadPool,
    file_name,
    split_package,
)
from auditor.report.phrases import count

POOL_HEADER = ("runtime", "threads", "set by", "pool in")
ORDER_HEADER = ("imports", "verdict", "rules broken")
IMPORT_RULE_HEADER = ("pair", "level", "rules")
NO_CONFLICTING_PAIR = "No conflict was found between any two packages."


def largest_budget(report: Report) -> ThreadBudget | None:
    """The thread budget of the process that starts most threads, if one was asked for."""
    budgets = (process.thread_budget for process in report.processes if process.thread_budget)
    return max(budgets, key=lambda budget: budget.threads, default=None)


def budget_title(budget: ThreadBudget) -> str:
    return f"Threads: {budget.threads:,} for {count(budget.workers, 'worker')} on {count(budget.cores, 'core')}"


def pool_row(pool: ThreadPool) -> tuple[str, ...]:
    setting = (pool.variable or "no variable") + (" (unset)" if pool.variable and not pool.is_set else "")
    return pool.runtime, str(pool.threads), setting, file_name(pool.path)


def order_verdict(order: ImportOrder) -> str:
    """Reading shows only that no conflict was found."""
    if order.really_fails:
        return "fails"
    return "no conflict found" if order.safe else "breaks"


def orders_covered(orders: Sequence[ImportOrder]) -> str:
    """Why the orders that are listed stand for all that there are."""
    possible = factorial(len(orders[0].modules))
    if not (pairs := "; ".join(" and ".join(pair) for pair in orders[0].pairs)):
        rest = f" It stands for all {possible:,}." if possible > 1 else ""
        return f"No way was found in which these modules affect each other, so one order was tried.{rest}"
    rest = f" So these {len(orders):,} orders stand for all {possible:,}." if len(orders) < possible else ""
    return f"Order can matter only between {pairs}.{rest}"


def import_advice(rule: ImportRule) -> str:
    if rule.order_helps:
        return f"import {rule.first} before {rule.second}"
    return f"{rule.first} and {rule.second} conflict in either order"


def import_rule_row(rule: ImportRule) -> tuple[str, ...]:
    return import_advice(rule), rule.severity + " otherwise" * rule.order_helps, ", ".join(rule.rules)


def order_row(order: ImportOrder) -> tuple[str, ...]:
    return ", ".join(order.modules), order_verdict(order), ", ".join(order.rules) or "-"


def outside_packages(processes: Iterable[Process]) -> dict[str, list[str]]:
    """The names of the libraries that packages need and do not hold, under a heading for each format."""
    names: dict[str, set[str]] = {}
    for process in processes:
        for each in process.objects if process.package_kind else ():
            if not split_package(each.path)[0]:
                names.setdefault(f"From outside the {process.package_kind}", set()).add(each.name)
    return {heading: sorted(found) for heading, found in names.items()}
