"""The two ways to learn what an order of imports does: read the modules, or really import them."""

import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.facts.audit import FailedImportFact
from auditor.facts.base import Evidence
from auditor.inputs.python.simulator import ImportSimulator
from auditor.model import Unaudited
from auditor.text.printable import decoded

Order = tuple[str, ...]

_STARTED = "linkaudit imports "
"""Starts the line that the interpreter prints before each import."""
_PROGRAM = f"""
import os, sys
sys.path[:0] = filter(None, sys.argv[1:2])
words = sys.argv[2:]
for verb, name, value in zip(words[::3], words[1::3], words[2::3]):
    if verb == "search":
        sys.path.insert(1, name)
        continue
    if verb == "set":
        os.environ[name] = value
        continue
    os.write(2, ("\\n{_STARTED}%s\\n" % name).encode())
    if verb == "open":
        __import__("ctypes").CDLL(name, int(value))
        continue
    if value:
        sys.setdlopenflags(int(value))
    try:
        __import__(name)
    except Exception:
        if verb == "import":
            raise
"""
_MOST_OUTPUT = 1 << 16


class Trial(NamedTuple):
    """What came of one order."""

    order: Order
    simulations: Sequence[Simulation]
    """The interpreter's process first, and then any others that it started."""
    failure: FailedImportFact | None = None
    errors: Sequence[Unaudited] = ()

    @property
    def targets(self) -> list[str]:
        """What findings call its processes."""
        return [name_of_order(self.order), *(each.scenario.name for each in self.simulations)]


class Imported(NamedTuple):
    """What an audit of imports was about, so that it can be repeated in another order."""

    simulator: ImportSimulator
    orders: Mapping[str, Order]
    """By the name of each process."""


class Method(Protocol):
    is_real: bool

    def attempt(self, order: Order) -> Trial: ...

    def attempt_each(self, orders: Sequence[Order]) -> list[Trial]:
        """For orders of modules that have each been tried alone."""


def name_of_order(order: Order) -> str:
    return decoded(f"import {' '.join(order)}")


class Reading:
    is_real = False

    def __init__(self, simulator: ImportSimulator) -> None:
        self._simulator = simulator

    def attempt(self, order: Order) -> Trial:
        return Trial(order, [self._simulator.simulate(order)])

    def attempt_each(self, orders: Sequence[Order]) -> list[Trial]:
        return [Trial(order, [each]) for order, each in zip(orders, self._simulator.simulate_each(orders), strict=True)]


class Running:
    """Imports in a new interpreter for each order, under recording. ``folder`` goes first on its path."""

    is_real = True

    def __init__(self, engine: Engine, simulator: ImportSimulator, folder: str, time_limit: float) -> None:
        self._engine = engine
        self._simulator = simulator
        self._command = simulator.program, "-B", "-c", _PROGRAM, folder
        self._time_limit = time_limit

    def attempt_each(self, orders: Sequence[Order]) -> list[Trial]:
        """One at a time, since real imports may write to the same caches."""
        return list(map(self.attempt, self._engine.progress(orders)))

    def attempt(self, order: Order) -> Trial:
        from auditor.inputs.recording.audit import replay, run_command
        from auditor.inputs.recording.command import Launch

        acts, plug_ins, alternatives = self._simulator.rehearse(order)
        words = [word for act in acts for word in (act.verb, act.name, "" if act.value is None else str(act.value))]
        with tempfile.TemporaryFile() as output:
            launch = Launch(stdout=output, is_unattended=True, time_limit=self._time_limit, name=name_of_order(order))
            run = run_command(self._engine, [*self._command, *words], launch)
            output.seek(max(os.fstat(output.fileno()).st_size - _MOST_OUTPUT, 0))
            text = output.read().decode(errors="replace")
        if run.stopped_by:
            raise KeyboardInterrupt
        replayed = replay(self._engine, run)
        own = [each for each in replayed.processes if run.command in each.recorded.executions]
        children = [each for each in replayed.processes if each not in own and not each.is_plain]
        simulations = [each.simulation for each in (*own, *children)]
        if own and plug_ins and not run.status:
            scenario = simulations[0].scenario
            with_plug_ins = replace(scenario, steps=(*scenario.steps, *plug_ins))
            simulations[0] = self._engine.without_variables().simulate(with_plug_ins)
        if own and alternatives:
            simulations[0] = simulations[0].with_alternatives(alternatives)
        return Trial(order, simulations, _failure(order, run.status, run.is_overdue, text), replayed.errors)


def _failure(order: Order, status: int, is_overdue: bool, output: str) -> FailedImportFact | None:
    if not status:
        return None
    _, marker, rest = output.rpartition(f"\n{_STARTED}")
    module, *lines = rest.splitlines() if marker else ["", *output.splitlines()]
    return FailedImportFact(
        evidence=Evidence(cause=(" ".join(order),)),
        modules=tuple(map(decoded, order)),
        module=module,
        ending="time-limit" if is_overdue else "exit" if status > 0 else "signal",
        status=status if status > 0 else 0,
        signal=signal.Signals(-status).name if -status in signal.Signals.__members__.values() else "",
        last_line=next((line.strip()[:300] for line in reversed(lines) if line.strip()), ""),
    )
