"""Run a command once, and audit what it really loaded."""

import os
from collections.abc import Sequence
from functools import partial
from typing import IO, Any, NamedTuple

from msgspec.structs import replace

from auditor.config.keywords import Path
from auditor.config.variables import only
from auditor.elf.image import ElfError
from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.engine.memory import garbage_collection_paused
from auditor.engine.simulation import Simulation
from auditor.errors import TargetError, UsageError
from auditor.inputs.recording.command import CommandRun, Launch, run_traced
from auditor.inputs.recording.completeness import differences, unaudited, unexplained, unseen
from auditor.inputs.recording.holding import with_files_restored
from auditor.inputs.recording.saving import save_scenarios
from auditor.inputs.recording.selection import is_plain, worth_listing
from auditor.inputs.recording.transcript import Recorded, transcribe
from auditor.inputs.scenariofile import SCENARIO
from auditor.model import Report, Unaudited
from auditor.model.recording import Recording
from auditor.storage.writing import check_writable


class Replayed(NamedTuple):
    """One distinct process of a run."""

    recorded: Recorded
    simulation: Simulation

    @property
    def is_plain(self) -> bool:
        return is_plain(self.simulation.analysis)


class Replay(NamedTuple):
    processes: list[Replayed]
    errors: list[Unaudited]
    """What could not be seen or simulated."""


def run_command(engine: Engine, words: Sequence[str], launch: Launch) -> CommandRun:
    """Run it in this process's environment, as the engine's options change that."""
    return run_traced(words, _launch_environment(engine), launch, partial(only, engine.catalog.variables))


def replay(engine: Engine, run: CommandRun) -> Replay:
    """Simulate every distinct process. A wrapper may have changed the variables, so each has only its own."""
    engine, result = engine.without_variables(), Replay([], list(unseen(run)))
    for recorded in transcribe(run, engine.machine.root, engine.recogniser):
        if simulation := _replay(recorded, engine, result.errors):
            result.processes.append(Replayed(recorded, simulation))
    return result


def record_command(
    engine: Engine, command: Sequence[Path], save: str | None, stdout: IO[Any] | None
) -> tuple[Batch, Recording]:
    """The processes that are listed, and what came of the run."""
    run = run_command(engine, _checked(command, save, engine), Launch(stdout=stdout))
    with garbage_collection_paused():
        batch, report, listed = _audit(run, engine)
    if save is not None and listed:
        save_scenarios(save, [each.scenario for each in listed], engine.options.expect)
    lost = (file for each in listed for file in each.displaced)
    return batch, Recording(report, run.status, tuple(dict.fromkeys(file.name for file in lost)))


def _audit(run: CommandRun, engine: Engine) -> tuple[Batch, Report, list[Recorded]]:
    """Judge every distinct process. The report lists those that are worth it, which are returned too."""
    processes, errors = replay(engine, run)
    audited = [(each.recorded, each.simulation.analysis) for each in processes]
    batch = Batch(engine.machine.root, [each.simulation for each in processes], errors)
    report = engine.preview(batch)
    listed = worth_listing(audited, report, run.command)
    names = {each.scenario.name for each in listed}
    errors = [*unexplained(run, listed, report), *report.errors]
    if not listed and not errors:
        errors.append(unaudited(run.command.title, "The command ran no program, so there is nothing to audit."))
    if engine.options.write_baseline:
        report = engine.report(replace(batch, errors=errors))
        errors = list(report.errors)
    shown = tuple(process for process in report.processes if process.target in names)
    batch = replace(batch, simulations=[each.simulation for each in processes if each.recorded in listed])
    return batch, replace(report, processes=shown, errors=tuple(dict.fromkeys(errors))), listed


def _replay(recorded: Recorded, engine: Engine, errors: list[Unaudited]) -> Simulation | None:
    """Simulate a process with its files as they were when it ran. What goes wrong is added to ``errors``."""
    try:
        if overwritten := [file.path for file in recorded.displaced if file.held.is_overwritten(file.real)]:
            raise TargetError(overwritten[0], "it was overwritten after it was loaded")
        if recorded.displaced:
            engine = engine.on(with_files_restored(engine.machine.root, recorded.displaced))
        simulation = engine.simulate(recorded.scenario)
        errors += differences(recorded, simulation.analysis.process)
        return simulation
    except (TargetError, ElfError, OSError) as error:
        errors.append(unaudited(recorded.scenario.name, f"It cannot be audited: {error}."))
        return None


def _checked(command: Sequence[Path], save: str | None, engine: Engine) -> list[str]:
    """A run can take hours, so find these faults before it."""
    if isinstance(command, str) or not command:
        raise UsageError("give the command to record as a list of words")
    options = engine.options
    if options.load or options.host or options.scenario or options.sysroot:
        raise UsageError("record learns the process from the command, so it takes no load, host, scenario or sysroot")
    if save is not None:
        check_writable(save, SCENARIO)
    return list(map(os.fsdecode, command))


def _launch_environment(engine: Engine) -> dict[str, str]:
    dropped = only(engine.catalog.variables, os.environ) if engine.options.clean_env else {}
    return {name: value for name, value in os.environ.items() if name not in dropped} | engine.options.env
