"""Simulate a running process or a core dump, and hold the simulation to what the real process shows."""

import errno
import os
import signal
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from auditor.config.variables import only, parse_variables
from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.errors import TargetError, UsageError
from auditor.facts.analysis import Analysis
from auditor.facts.base import Evidence, Fact
from auditor.facts.snapshots import ChangedFileFact, RealAnalysis, SnapshotFact
from auditor.inputs.live.bindings import RealBindings
from auditor.inputs.live.loaded import LoadedFiles, read_loaded_files
from auditor.inputs.live.snapshot import Snapshot
from auditor.inputs.live.steps import loads_of
from auditor.inputs.recording.memory import pointers, string, word
from auditor.inputs.recording.rdebug import address_of
from auditor.inputs.recording.stack import CodeMap
from auditor.loader.machine import Machine
from auditor.loader.process import SimulatedProcess
from auditor.loader.restored import Restored, RestoredRoot
from auditor.model import Unaudited
from auditor.model.scenario import Observations, Scenario, SetVariable
from auditor.text.printable import decoded

_ATTEMPTS = 30
"""A running process can unload a file while it is being read."""
_CHECKS_OF_A_DOUBT = 5


def simulate_process(engine: Engine, pid: int) -> Batch:
    from auditor.inputs.live.running import look_at_process

    if engine.options.sysroot:
        raise UsageError("--pid uses the process's own root, so it takes no --sysroot")
    for _ in range(_ATTEMPTS):
        with suppress(OSError):
            return _simulate(engine, look_at_process(pid, engine.machine.root))
    raise TargetError(f"pid {pid}", "its list of files cannot be read: it keeps changing, or its memory is damaged")


def simulate_core(engine: Engine, path: str) -> Batch:
    from auditor.inputs.live.cores import look_at_core

    try:
        return _simulate(engine, look_at_core(path, engine.machine.root))
    except OSError as error:
        raise TargetError(path, f"the loader's list and tables cannot be read from it: {error.strerror}") from None


def _simulate(engine: Engine, snapshot: Snapshot) -> Batch:
    if engine.options.load or engine.options.host:
        raise UsageError(f"{snapshot.name} is a whole process, so it takes no --load or --host")
    loaded = read_loaded_files(snapshot)
    bindings = RealBindings(loaded.files, snapshot.read)
    # A file that is just being loaded can look like one that is not on the list, so that is checked more often.
    readings = (_CHECKS_OF_A_DOUBT if loaded.unseen else 1) if snapshot.is_running else 0
    if not all(loaded.is_still_in(read_loaded_files(snapshot)) for _ in range(readings)):
        raise OSError(errno.EAGAIN, "it unloaded a file meanwhile")
    engine = replace(engine.without_variables(), machine=_machine(snapshot, loaded))
    scenario = _scenario(engine, snapshot, loaded, bindings)
    played = engine.simulate(scenario).analysis
    process = played.process
    bindings.correct(process)
    positions = {each.file: position for position, each in enumerate(loaded.files)}
    process.objects.sort(key=lambda mapped: positions.get(mapped.file, len(positions)))
    analysis = RealAnalysis(played.scenario, process, played.recogniser)
    analysis.seen = list(_facts(snapshot, loaded, analysis))
    unseen = loaded.unseen or list(_differences(loaded, process))
    errors = [Unaudited(target=played.scenario.name, message=decoded(sentence)) for sentence in unseen]
    return Batch(snapshot.root, [Simulation(analysis, {}, engine.machine)], errors)


def _machine(snapshot: Snapshot, loaded: LoadedFiles) -> Machine:
    """One on which every name leads to the file that the process really has, whatever a search would find today."""
    interpreter = loaded.files[0].file.interpreter or ""
    root = RestoredRoot(
        snapshot.root,
        (
            Restored(each.real, (each.name, interpreter if each is loaded.loader else ""), each.candidate)
            for each in loaded.files
        ),
    )
    return Machine(root, seen=[each.name for each in loaded.files[1:]])


def _scenario(engine: Engine, snapshot: Snapshot, loaded: LoadedFiles, bindings: RealBindings) -> Scenario:
    program = loaded.files[0].real
    initial, current = _variables(engine, snapshot, loaded)
    # The loader does not read its own variables again. When the others were set is not known.
    changes = [
        SetVariable(name=name, value=value)
        for name, value in current.items()
        if value != initial.get(name) and not name.startswith("LD_")
    ]
    started = engine.machine.start(program, initial, snapshot.cwd)
    crash, code = snapshot.crash, CodeMap((each.real, each.bias, each.file.segments) for each in loaded.files)
    return Scenario(
        name=f"{os.path.basename(program)} ({snapshot.name})",
        key=os.path.basename(program),
        program=program,
        steps=(*changes, *loads_of(loaded, started, bindings, engine.recogniser)),
        env=initial,
        inherits_env=False,
        cwd=snapshot.cwd,
        recorded=True,
        observed=Observations(
            status=-crash.signal if crash else 0,  # A process that is running has not failed so far.
            crashed_in=code.files_at(crash.addresses) if crash else (),
            threads=snapshot.threads,
        ),
        cores=snapshot.cores,
    )


def _variables(engine: Engine, snapshot: Snapshot, loaded: LoadedFiles) -> tuple[dict[str, str], dict[str, str]]:
    """Those that it started with, and those that it has now. Any that is not known by name is dropped here."""
    read, entries, current = snapshot.read, [], {}
    # A program that refers to the variable has the copy that is in use, and comes before the C library.
    places = (address_of(each.file, each.bias, "__environ") for each in loaded.files if each.is_original)
    with suppress(OSError):
        entries = list(pointers(read, word(read, place))) if (place := next(filter(None, places), 0)) else []
        current = parse_variables(string(read, entry) for entry in entries)
    known = engine.catalog.variables
    return only(known, snapshot.initial_variables(entries)), only(known, current)


def _facts(snapshot: Snapshot, loaded: LoadedFiles, analysis: Analysis) -> Iterator[Fact]:
    by_file, on_stack = analysis.process.by_file, analysis.scenario.observed.crashed_in
    yield SnapshotFact(
        evidence=Evidence(cause=(analysis.process.main,)),
        target=analysis.scenario.name,
        running=snapshot.is_running,
        threads=snapshot.threads,
        busy_threads=snapshot.busy_threads,
        cores=snapshot.cores or 0,
        oversubscribed=snapshot.busy_threads > (snapshot.cores or 0),
        signal=signal.Signals(snapshot.crash.signal).name if snapshot.crash else "",
        on_stack=tuple(decoded(os.path.basename(path)) for path in on_stack),
    )
    for each in loaded.files:
        if each.change and each.file in by_file:
            yield ChangedFileFact(
                evidence=Evidence(cause=(by_file[each.file],)),
                name=decoded(os.path.basename(each.name)),
                path=decoded(os.path.normpath(each.name)),
                change=each.change,
            )


def _differences(loaded: LoadedFiles, process: SimulatedProcess) -> Iterator[str]:
    """The findings are about the simulated process, so it must have just the files of the real one."""
    real, simulated = {each.file: each.real for each in loaded.files}, process.by_file
    for file in (*real, *simulated):
        if (file in real) != (file in simulated) and file is not process.platform.loader:
            yield (
                f"It has loaded {real[file]}, which the audit could not."
                if file in real
                else f"The audit loads {simulated[file].path}, which the process has not."
            )
