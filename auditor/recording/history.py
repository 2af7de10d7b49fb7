"""Cut a process's events into stages. A scenario only ever opens files, so unloading one ends a stage."""

from collections.abc import Sequence

from msgspec import Struct

from auditor.recording.trace import Event, Open, Promotion, Unload

Call = Open | Promotion


class Stage(Struct, frozen=True):
    calls: list[Call]
    ended_by: str | None = None
    """The file that was unloaded next. None for the last stage."""


def stages(events: Sequence[Event]) -> list[Stage]:
    """The fullest states that the process was in, the last one first.

    Together they hold every file that it mapped, and no stage holds two files that were never mapped together.
    """
    last = max((index for index, event in enumerate(events) if isinstance(event, Open) and event.files), default=0)
    earlier: list[Stage] = []
    calls: list[Call] = []
    has_grown = False
    for index, event in enumerate(events):
        if not isinstance(event, Unload):
            calls.append(event)
            has_grown |= bool(_held(event))
        elif index < last and any(event.path in _held(call) for call in calls):
            if has_grown:
                earlier.append(Stage(calls, event.path))
            calls, has_grown = _without(calls, event.path), False
    return _fullest([Stage(calls), *earlier])


def _held(call: Call) -> list[str]:
    """The files that a call keeps mapped. The simulation itself undoes one that lacks a library."""
    return call.files if isinstance(call, Open) and not call.lacks_library else []


def _without(calls: list[Call], path: str) -> list[Call]:
    """The needs of an unloaded file stay until they are unloaded themselves, which may be never."""
    kept: list[Call] = []
    others: list[str] = []
    for call in calls:
        if isinstance(call, Open) and path in _held(call):
            others = [file for file in call.files if file != path]
            kept += [
                Open(name=file, caller=call.caller, files=[file], lazy=call.lazy, succeeded=True)
                for file in others[::-1]
            ]
        elif call == Promotion(path):
            kept += map(Promotion, others)
        else:
            kept.append(call)
    return kept


def _fullest(all_stages: list[Stage]) -> list[Stage]:
    """Leave out a stage that another repeats, as after a file is tried, closed and opened again."""
    kept: list[tuple[Stage, set[object]]] = []
    for stage in all_stages:
        content: set[object] = {call for call in stage.calls if isinstance(call, Promotion)}
        content.update(file for call in stage.calls for file in _held(call))
        if not any(content <= other for _, other in kept):
            kept.append((stage, content))
    return [stage for stage, _ in kept]
