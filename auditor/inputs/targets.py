"""The targets of an audit: files, folders, packages, images, cores and running processes; or loads, or a scenario."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from auditor.engine.batch import Batch, EnvironmentToAudit
from auditor.engine.engine import Engine
from auditor.engine.simulation import Simulation
from auditor.errors import UsageError
from auditor.inputs.kinds import Kind, kind_of
from auditor.inputs.named import NamedInputs, keys_of
from auditor.model import Unaudited
from auditor.text.printable import decoded


class Part(NamedTuple):
    """Targets that can be audited without the others. It can be pickled, for another machine to do."""

    simulate: Callable[[Engine], Batch]
    is_local: bool = False
    """Whether only this machine can see it."""


class Targets(NamedTuple):
    parts: list[Part]
    folders: frozenset[str] = frozenset()
    """The absolute paths of the named folders and images."""


def simulate_targets(engine: Engine, names: Sequence[str]) -> Batch:
    """Simulate every process that the targets and the engine's options stand for, as one batch."""
    return _together([part.simulate(engine) for part in sort_targets(engine, names, may_split=False).parts])


def sort_targets(engine: Engine, names: Sequence[str], may_split: bool) -> Targets:
    """Each image, core and running process is a part. If they ``may_split``, folders leave their environments over."""
    options = engine.options
    if options.scenario:
        return Targets([Part(partial(_simulate_scenario_file, options.scenario, names))])
    kinds = {name: "folder" if name == options.sysroot else kind_of(name, engine.machine.root) for name in names}

    def named(kind: Kind) -> list[str]:
        return [name for name in kinds if kinds[name] == kind]

    files, folders, packages = named("file"), named("folder"), named("package")
    if options.into and not packages and not folders:
        raise UsageError("--into takes a wheel or conda package to judge, and none is named")
    parts = []
    if files or folders or packages or not (names or options.pids):
        parts.append(Part(partial(_simulate_on_disk, files, folders, packages, may_split)))
    parts += (Part(partial(_simulate_image, name)) for name in named("image"))
    if options.pids or named("core"):
        from auditor.inputs.live.audit import simulate_core, simulate_process

        parts += (Part(partial(simulate_core, path=name)) for name in named("core"))
        parts += (Part(partial(simulate_process, pid=pid), is_local=True) for pid in options.pids)
    return Targets(parts, frozenset(map(os.path.abspath, folders + named("image"))))


def part_for(environment: EnvironmentToAudit) -> Part:
    return Part(partial(_simulate_environment, environment))


def _simulate_on_disk(
    files: list[str], folders: list[str], packages: list[str], may_split: bool, engine: Engine
) -> Batch:
    if not folders and not packages:
        if not files:
            return engine.batch([NamedInputs(engine).of_loads()])
        return Batch(engine.machine.root, _simulate_files(engine, files))

    from auditor.inputs.containers.entry_points import simulate_containers
    from auditor.inputs.containers.gathering import gather, read_folders

    starts = [(name, None) for name in folders]
    gathered = gather(engine, read_folders(engine, starts, may_split and not packages), packages)
    of_files = _simulate_files(gathered.engine, files)
    batch = simulate_containers(gathered, is_alone=not files)
    return replace(batch, simulations=[*of_files, *batch.simulations])


def _simulate_environment(environment: EnvironmentToAudit, engine: Engine) -> Batch:
    from auditor.inputs.containers.entry_points import simulate_containers
    from auditor.inputs.containers.folders import Place
    from auditor.inputs.containers.gathering import gather, read_folders

    start = environment.named_folder, Place(environment.key, environment.real_path)
    return simulate_containers(gather(engine, read_folders(engine, [start], may_split=True), []), is_alone=False)


def _simulate_files(engine: Engine, names: Sequence[str]) -> list[Simulation]:
    inputs = NamedInputs(engine)
    keys = keys_of(names)
    scenarios = [inputs.of_file(inputs.locate(name), name, key) for name, key in zip(names, keys, strict=True)]
    digests = engine.ahead(lambda scenario: engine.digest(engine.simulate(scenario)), scenarios)
    return [engine.digested(done) if done else engine.simulate(scenario) for scenario, done in digests]


def _simulate_scenario_file(path: str, names: Sequence[str], engine: Engine) -> Batch:
    from auditor.inputs.scenariofile import read_scenarios

    if names or engine.options.load or engine.options.host or engine.options.pids:
        raise UsageError(
            "--scenario describes the whole process, so it takes no TARGET, --load or --host, and no --pid"
        )
    return engine.batch(read_scenarios(path, engine.machine, engine.catalog))


def _simulate_image(name: str, engine: Engine) -> Batch:
    """The whole image as a folder, in its own root."""
    from auditor.inputs.engines import in_image
    from auditor.inputs.images.reading import open_image

    if engine.options.sysroot:
        raise UsageError(f"{name} is an image, which is its own root, so it goes with no --sysroot")
    root, other_platforms = open_image(name)
    batch = _simulate_on_disk([], [name], [], may_split=False, engine=in_image(engine, root))
    reason = "the same image for another platform; name it like this to audit it"
    others = (Unaudited(target=decoded(f"{name}:{platform}"), message=reason) for platform in other_platforms)
    return replace(batch, skipped=[*batch.skipped, *others])


def _together(batches: list[Batch]) -> Batch:
    """The processes of several, to be explained. Each is judged in its own root, so they make no report."""
    if len(batches) == 1:
        return batches[0]
    simulations = [simulation for each in batches for simulation in each.simulations]
    return Batch(batches[0].root, simulations, errors=[error for each in batches for error in each.errors])
