"""Name the packages behind a report's runtimes and callers, and behind the files that an ignore asks about."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from auditor.engine.batch import Batch
from auditor.loader.root import Root
from auditor.model import Process, Report, split_package


class Ownership:
    """The packages of one batch's files. Each file is looked up once."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._known: dict[Root, dict[str, str | None]] = {}

    def packages_of(self, paths: Iterable[str]) -> set[str]:
        """The names of the packages that own any of some real paths in the batch's root."""
        paths = list(paths)
        known = self._look_up(self._batch.root, paths)
        return {package for path in paths if (package := known[path])}

    def named_in(self, report: Report) -> Report:
        """The report, with the owner of each runtime and caller. Each is looked up in its process's own root."""
        simulations = {each.scenario.name: each for each in self._batch.simulations}
        files = {name: simulation.outline.runtimes_and_callers for name, simulation in simulations.items()}
        wanted: dict[Root, set[str]] = {}
        for name, simulation in simulations.items():
            wanted.setdefault(simulation.machine.root, set()).update(files[name].values())
        known = {root: self._look_up(root, paths) for root, paths in wanted.items()}
        owners = {
            name: {shown: known[simulation.machine.root][real] for shown, real in files[name].items()}
            for name, simulation in simulations.items()
        }
        processes = (_with_owners(process, owners.get(process.target, {})) for process in report.processes)
        return replace(report, processes=tuple(processes))

    def _look_up(self, root: Root, paths: Iterable[str]) -> Mapping[str, str | None]:
        """All that is known of a root once ``paths`` are. Ask for many at once, since each call reads the records."""
        known, installed = self._known.setdefault(root, {}), []
        for path in sorted(set(paths) - known.keys()):
            archive = split_package(root.display(path))[0]
            owner = self._batch.package_owners.get(archive)
            known[path] = owner.package if owner else None
            installed += [] if archive else [path]
        if installed:
            from auditor.engine.owners.lookup import owners_of
            from auditor.engine.owners.records import Records

            known |= {path: owner.package for path, owner in owners_of(installed, Records(root)).items()}
        return known


def _with_owners(process: Process, owners: Mapping[str, str | None]) -> Process:
    return replace(
        process,
        runtimes=tuple(replace(each, owner=owners.get(each.paths[0])) for each in process.runtimes),
        calls=tuple(replace(each, owner=owners.get(each.consumer)) for each in process.calls),
    )
