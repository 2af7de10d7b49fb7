"""The targets of an audit: files, folders, packages, images, cores and running processes; or loads, or a scenario."""

from collections.abc import Sequence

from msgspec.structs import replace

from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.errors import UsageError
from auditor.inputs.kinds import Kind, kind_of
from auditor.inputs.named import NamedInputs, keys_of
from auditor.loader.root import Root
from auditor.model import Unaudited
from auditor.text.printable import decoded


def simulate_targets(engine: Engine, names: Sequence[str]) -> Batch:
    """Simulate every process that the targets and the engine's options stand for."""
    options = engine.options
    if options.scenario:
        return _simulate_scenario_file(engine, options.scenario, names)
    kinds = {name: "folder" if name == options.sysroot else kind_of(name, engine.machine.root) for name in names}

    def named(kind: Kind) -> list[str]:
        return [name for name in kinds if kinds[name] == kind]

    files, folders, packages = named("file"), named("folder"), named("package")
    if options.into and not packages and not folders:
        raise UsageError("--into takes a wheel or conda package to judge, and none is named")
    batches = []
    if files or folders or packages or not (names or options.pids):
        batches.append(_simulate_on_disk(engine, files, folders, packages))
    batches += (_simulate_image(engine, name) for name in named("image"))
    if options.pids or named("core"):
        from auditor.inputs.live.audit import simulate_core, simulate_process

        batches += (simulate_core(engine, name) for name in named("core"))
        batches += (simulate_process(engine, pid) for pid in options.pids)
    return _together(batches)


def _simulate_on_disk(engine: Engine, files: list[str], folders: list[str], packages: list[str]) -> Batch:
    if not folders and not packages:
        return _simulate_files(engine, files) if files else engine.batch([NamedInputs(engine).of_loads()])

    from auditor.inputs.containers.entry_points import simulate_containers
    from auditor.inputs.containers.gathering import gather

    gathered = gather(engine, folders, packages)
    of_files = _simulate_files(gathered.engine, files)
    batch = simulate_containers(gathered, is_alone=not files)
    return replace(batch, simulations=[*of_files.simulations, *batch.simulations])


def _simulate_files(engine: Engine, names: Sequence[str]) -> Batch:
    inputs = NamedInputs(engine)
    keys = keys_of(names)
    scenarios = [inputs.of_file(inputs.locate(name), name, key) for name, key in zip(names, keys, strict=True)]
    return engine.batch(engine.progress(scenarios))


def _simulate_scenario_file(engine: Engine, path: str, names: Sequence[str]) -> Batch:
    from auditor.inputs.scenariofile import read_scenarios

    if names or engine.options.load or engine.options.host or engine.options.pids:
        raise UsageError(
            "--scenario describes the whole process, so it takes no TARGET, --load or --host, and no --pid"
        )
    return engine.batch(read_scenarios(path, engine.machine, engine.catalog))


def _simulate_image(engine: Engine, name: str) -> Batch:
    """The whole image as a folder, in its own root."""
    from auditor.inputs.engines import in_image
    from auditor.inputs.images.reading import open_image

    if engine.options.sysroot:
        raise UsageError(f"{name} is an image, which is its own root, so it goes with no --sysroot")
    root, other_platforms = open_image(name)
    batch = _simulate_on_disk(in_image(engine, root), [], [name], [])
    reason = "the same image for another platform; name it like this to audit it"
    others = (Unaudited(target=decoded(f"{name}:{platform}"), message=reason) for platform in other_platforms)
    return replace(batch, skipped=[*batch.skipped, *others])


def _together(batches: list[Batch]) -> Batch:
    """One report for several. Only the first can hold packages."""
    first = batches[0]
    if len(batches) == 1:
        return first
    return replace(
        first,
        root=first.root if all(each.root is first.root for each in batches) else _SeveralRoots(first.root),
        simulations=[simulation for each in batches for simulation in each.simulations],
        errors=[error for each in batches for error in each.errors],
        skipped=[skipped for each in batches for skipped in each.skipped],
        environments=[environment for each in batches for environment in each.environments],
        container_facts={name: facts for each in batches for name, facts in each.container_facts.items()},
    )


class _SeveralRoots(Root):
    """One path may be another file in each root, so this holds no package manager's records, and names no owner."""

    def __init__(self, first: Root) -> None:
        super().__init__()
        self._first = first

    def display(self, path: str) -> str:
        return self._first.display(path)

    def outside(self, path: str) -> str:
        raise FileNotFoundError(path)
