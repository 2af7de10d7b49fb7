"""The loads of one process, as the code that is followed makes them."""

from collections.abc import Container
from enum import IntEnum

from msgspec.structs import replace

from auditor.inputs.python.operations import RTLD
from auditor.inputs.python.values import Raised, Value, choices
from auditor.model.scenario import FirstUse, Load, Mode, Step, Unread

Attempt = tuple[str, int]
"""A path, and how many libraries the code has opened by hand so far. A second try may work once there are more."""


class Chance(IntEnum):
    """How sure it is that some code runs."""

    REMOTE = -1
    """In a branch that a function's arguments choose, as when it dispatches on the type of an array."""
    POSSIBLE = 0
    CERTAIN = 1


def modes_of(flags: Value) -> set[Mode]:
    """The modes that some flags of dlopen may ask for."""
    if not all(isinstance(each, int) for each in choices(flags)):
        return {"local", "global"}
    return {
        "global" if each & RTLD["RTLD_GLOBAL"] else "deepbind" if each & RTLD["RTLD_DEEPBIND"] else "local"
        for each in choices(flags)
    }


def has_flag(flags: Value, name: str) -> bool:
    return all(isinstance(each, int) and each & RTLD[name] for each in choices(flags))


class Loads:
    """Each attempt works unless it is listed in ``failing``. An unknown mode is local, or else global."""

    def __init__(self, failing: Container[Attempt], unknown_is_global: bool) -> None:
        self.steps: list[Step] = []
        self.by_path: dict[str, Load] = {}
        self.caught: dict[int, Attempt] = {}
        """The steps that were taken to work, where the code has a handler for their failure."""
        self.required: set[str] = set()
        """The paths that are sure to be loaded at some point where no handler would carry on."""
        self.failed: list[int] = []
        """The steps that failed."""
        self.installed: set[str] = set()
        """Those of the guarded loads that exist, though the loader may not find or accept them."""
        self.unread: dict[Unread, None] = {}
        self.label = ""
        self.first_use: FirstUse = "unknown"
        self._failing = failing
        self._absent: set[int] = set()
        self._unknown_is_global = unknown_is_global
        self._opened = 0

    def mode(self, flags: Value, source: str | None) -> Mode:
        """The mode of a load. If the flags leave it open, the line at ``source`` is noted."""
        if len(modes := modes_of(flags)) == 1:
            return modes.pop()
        if source:
            self.unread[Unread(source=source, what="mode", label=self.label)] = None
        return "global" if self._unknown_is_global and "global" in modes else "local"

    def is_needless(self, path: str, mode: Mode, certain: bool) -> bool:
        before = self.by_path.get(path)
        return before is not None and mode in (before.mode, "local") and (before.certain or not certain)

    def add(self, load: Load, error: str, is_guarded: bool, is_absent: bool = False) -> None:
        """Raises ``error`` in the audited code if the load is certain and fails, and the code has a handler."""
        if self.is_needless(load.path, load.mode, load.certain):
            return
        load = replace(load, label=self.label, first_use=self.first_use)
        attempt, position = (load.path, self._opened), len(self.steps)
        if load.certain and is_guarded:
            self.caught[position] = attempt
            if is_absent or attempt in self._failing:
                self.add_failed(load, is_absent)
                raise Raised(error, causes=[position])
        self._opened += load.certain and (error == "OSError" or load.mode == "global")
        self.by_path[load.path] = load
        self.steps.append(load)

    def add_failed(self, load: Load, is_absent: bool) -> None:
        """It is only possible, unless it is blamed later."""
        self.failed.append(position := len(self.steps))
        self._absent.update([position] * is_absent)
        self.steps.append(replace(load, label=self.label, certain=False))

    def correct(self, position: int, **changes: Value) -> None:
        if isinstance(old := self.steps[position], Load):
            self.steps[position] = new = replace(old, **changes)
            if self.by_path.get(old.path) is old:
                self.by_path[old.path] = new

    def blame(self, positions: list[int]) -> None:
        """Some failures have proved fatal. Of several alternatives, those that exist say most about why."""
        loads = {position: step for position in positions if isinstance(step := self.steps[position], Load)}
        ranks = {position: (position in self._absent, loads[position].path not in self.installed) for position in loads}
        for position in sorted(ranks, key=ranks.__getitem__)[:1]:
            self.correct(position, certain=True)
            self.required.add(loads[position].path)

    def use(self, path: str) -> None:
        """The code calls into a library. Opening it again changes nothing, and marks the moment."""
        if (load := self.by_path.get(path)) and load.first_use != "now":
            self.by_path[path] = replace(load, first_use="now")
            self.steps.append(replace(load, first_use="now", certain=False))
