"""What the evaluator keeps track of, and how it follows code that can go several ways.

The evaluator is one object, built in layers: `State`, `Expressions`, `StandardCalls`, `Calls`, `Statements` and
`Importer`. It never runs the audited code. It walks the syntax tree, and computes only with the plain data that it
finds there.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from auditor.inputs.python.environment import Environment
from auditor.inputs.python.finder import Module
from auditor.inputs.python.loads import Chance
from auditor.inputs.python.process import Process
from auditor.inputs.python.reader import Effects
from auditor.inputs.python.scopes import Frame, Globals, Leaving, Outcome
from auditor.inputs.python.values import UNBOUND, Exhausted, Raised, Value, either

STEPS_PER_STATEMENT = 8000
"""How many statements, calls and items one top-level statement may take, apart from the modules that it imports."""

Way = Callable[[], Leaving | None]


class Running(NamedTuple):
    """The module whose top level is running."""

    earlier_failures: int = 0
    """How many loads had failed when it started."""
    handling: Raised | None = None
    """The exception that it is handling."""


class State(ABC):
    def __init__(self, environment: Environment, process: Process) -> None:
        self.environment = environment
        self.process = process
        self.running = Running()
        self.steps_left = STEPS_PER_STATEMENT
        self.depth = 0
        """How many calls are being followed."""
        self.doubts = 0
        """How many undecided branches the code stands in, within its module."""
        self.unknowns = 0
        """Counts the calls that were not followed, any of which might raise an exception."""
        self.followed: set[ast.AST] = set()
        """The functions that were seen to run, in the modules that open libraries."""
        self._globals: dict[Module, Globals] = {}

    @abstractmethod
    def run_block(self, body: Sequence[ast.stmt], frame: Frame) -> Leaving | None:
        """Follow statements, and say how they leave the block, if they do."""

    @abstractmethod
    def import_modules(self, modules: Sequence[Module], frame: Frame) -> None:
        """Run those modules that have not run."""

    @abstractmethod
    def matters(self, effects: Effects) -> bool:
        """Whether such code may still import or open anything. This test spares most code from being parsed."""

    @abstractmethod
    def look_up(self, name: str, frame: Frame) -> Value:
        """The value of a variable, or `UNBOUND`."""

    def step(self) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise Exhausted

    def globals_of(self, module: Module, afresh: bool = False) -> Globals:
        if afresh or module not in self._globals:
            self._globals[module] = Globals(module, self.environment.names.source(module))
        return self._globals[module]

    def run_top_level(self, home: Globals, offset: int) -> bool:
        """Follow one top-level statement. False if it cannot be parsed, or is too long or deep to follow."""
        statement, body = home.source.tree(offset)
        frame = Frame(home, statement)
        frame.variables = home.bound.setdefault(offset, {})
        saved = home.position, self.steps_left, self.depth, self.doubts, self.unknowns, self.process.chance
        home.position, self.steps_left, self.depth, self.doubts = offset, STEPS_PER_STATEMENT, 0, 0
        try:
            self.run_block(body or (), frame)
        except (Exhausted, RecursionError):
            return False
        finally:
            home.position, self.steps_left, self.depth, self.doubts, self.unknowns, self.process.chance = saved
        return body is not None

    def catch_up(self, home: Globals, offset: int) -> None:
        """Follow a statement that was passed over, for the names that it binds."""
        was_quiet, self.process.is_quiet = self.process.is_quiet, True
        try:
            self.run_top_level(home, offset)
        except Raised:
            pass
        finally:
            self.process.is_quiet = was_quiet

    def error(self, *kinds: str) -> Raised:
        """An exception that the code raises by itself. The loads that have failed in its module are to blame."""
        return Raised(*kinds, causes=self.process.loads.failed[self.running.earlier_failures :])

    @contextmanager
    def perhaps(self, chance: Chance = Chance.POSSIBLE) -> Iterator[None]:
        saved = self.process.chance, self.doubts
        self.process.chance, self.doubts = min(chance, self.process.chance), self.doubts + 1
        try:
            yield
        finally:
            self.process.chance, self.doubts = saved

    def fork(self, ways: Sequence[Way], frame: Frame, chance: Chance = Chance.POSSIBLE) -> Leaving | None:
        """Follow each of several ways from the same start, and go on with what any of them may have left.

        A way that ends in an exception is taken not to happen, unless they all do.
        """
        start, outcomes, errors = self._outcome(None, frame), [], []
        pending = len(frame.left)
        for way in ways:
            self._restore(start, frame)
            try:
                with self.perhaps(chance):
                    outcomes.append(self._outcome(way(), frame))
            except Raised as error:
                errors.append(error)
        if not outcomes:
            raise errors[0]
        last = next((each.how for each in outcomes if each.how is None), outcomes[-1].how)
        frame.left += [each for each in outcomes if each.how != last]
        self._restore(start, frame)
        self._merge([each for each in outcomes if each.how == last], frame)
        if len(frame.left) > pending or (errors and frame.tries):
            self.process.chance, self.doubts = min(chance, self.process.chance), self.doubts + 1
        return last

    def rejoin(self, how: Leaving, frame: Frame, since: int, before: tuple[Chance, int]) -> None:
        """The ways that left early, as by ``break``, arrive here. If no others are away, all is as sure as before."""
        if arriving := [each for each in frame.left[since:] if each.how == how]:
            frame.left[since:] = [each for each in frame.left[since:] if each.how != how]
            self._merge([self._outcome(None, frame), *arriving], frame)
        if len(frame.left) == since:
            self.process.chance, self.doubts = before

    def _outcome(self, how: Leaving | None, frame: Frame) -> Outcome:
        return Outcome(how, dict(frame.variables), self.process.flags)

    def _restore(self, outcome: Outcome, frame: Frame) -> None:
        frame.variables.clear()
        frame.variables.update(outcome.variables)
        self.process.flags = outcome.flags

    def _merge(self, outcomes: list[Outcome], frame: Frame) -> None:
        merged = {}
        for name in {name: None for each in outcomes for name in each.variables}:
            values = [each.variables.get(name, UNBOUND) for each in outcomes]
            if all(value is values[0] for value in values):
                values = values[:1]
            elif not frame.outer and any(value is UNBOUND for value in values):
                frame.variables.pop(name, None)
                values.append(self.look_up(name, frame))
            merged[name] = either(values)
        self._restore(Outcome(None, merged, either(each.flags for each in outcomes)), frame)
