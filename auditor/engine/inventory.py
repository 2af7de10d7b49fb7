"""Give a report its inventory: a row for each target that was named, and for each environment in a named folder."""

import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from auditor.catalog.loading import Catalog
from auditor.engine.engine import Engine
from auditor.engine.real_places import RealPlaces
from auditor.model import Finding, Process, Report, split_package
from auditor.model.inventory import summed_up
from auditor.model.scenario import Environment, Scenario
from auditor.text.printable import decoded


def with_inventory(
    engine: Engine,
    report: Report,
    names: Sequence[str],
    scenarios: Iterable[Scenario],
    environments: Sequence[Environment] = (),
) -> Report:
    """The last step of an audit. With no ``names`` there is one row, which is named after the first process."""
    audited = [process.target for process in report.processes] or [error.target for error in report.errors]
    files = set(audited)
    real = RealPlaces(engine.machine.root, (name for name in names if decoded(name) not in files))
    rows = _Rows(names or audited[:1], real, scenarios, environments)
    rows.lend_to_idle_folders(report.processes)
    processes: dict[str, list[Process]] = {name: [] for name in rows.names}
    findings: dict[str, list[Finding]] = {name: [] for name in rows.names}
    for process in report.processes:
        for name in rows.covering(process.target):
            processes[name].append(process)
    for finding in report.findings:
        for name in {name for target in finding.targets for name in rows.covering(target)}:
            findings[name].append(finding)
    incomplete = {name for error in report.errors for name in rows.covering(error.target)}
    kinds = {environment.name: environment.kind for environment in environments}
    inventory = (
        replace(
            summed_up(name, processes[name], findings[name], report.fail_on, is_complete=name not in incomplete),
            environment=kinds.get(name),
            within=rows.around(name),
        )
        for name in rows.names
    )
    return replace(report, inventory=tuple(inventory), columns=columns_of(engine.catalog))


def columns_of(catalog: Catalog) -> tuple[tuple[str, str], ...]:
    """The kinds of runtime that ask for a column, each with its heading."""
    return tuple((kind.name, kind.column) for kind in catalog.kinds.values() if kind.column)


class _Rows:
    """The names of the rows, and which of them a process, a finding or an error counts for."""

    def __init__(
        self,
        named: Sequence[str],
        real: RealPlaces,
        scenarios: Iterable[Scenario],
        environments: Sequence[Environment],
    ) -> None:
        self.names = dict.fromkeys([*map(decoded, named), *(environment.name for environment in environments)])
        folders = {os.path.abspath(name): decoded(name) for name in named}
        self._packages = {os.path.basename(name): name for name in self.names}
        """The row of each package, by the bare name under which reports list its files."""
        self._real = real
        self._borrowers: dict[str, set[str]] = {}
        """For a process, the rows that have none of their own and hold a file that it loads."""
        self._places: dict[str, set[str]] = {}
        """Where each process was found, which its name need not show. An environment is where its processes are."""
        for scenario in scenarios:
            places = self._places.setdefault(scenario.name, set())
            if folder := folders.get(scenario.folder):
                places.add(folder)
                self._packages |= {decoded(scenario.container): folder} if scenario.package_kind else {}
            if (environment := scenario.environment) and environment.name in self.names:
                places.add(environment.name)
            elif environment:
                self._places.setdefault(environment.name, set()).add(folder or scenario.name)

    def lend_to_idle_folders(self, processes: Sequence[Process]) -> None:
        """A folder whose files are all loaded from other folders has no entry point, and must not pass for that."""
        busy = {row for process in processes for row in self._rows_of(process.target)}
        for process in processes if self._real.by_name.keys() - busy else ():
            holders = {name for each in process.objects for name in self._real.holding(each.path)}
            self._borrowers[process.target] = holders - busy

    def covering(self, target: str) -> set[str]:
        """What belongs to no row in particular, such as a fault in the settings, counts for all of them."""
        return (self._rows_of(target) or set(self.names)) | self._borrowers.get(target, set())

    def _rows_of(self, target: str) -> set[str]:
        name = split_package(target)[0] or target
        places = [name, *self._places.get(target, ())]
        if not any(next(self._at_or_above(place), None) for place in places):
            # A running process or a core dump is called "PROGRAM (NAME)".
            places = [self._packages.get(name) or target.partition(" (")[2].removesuffix(")")]
        found = [(place, row) for place in places for row in self._at_or_above(place)]
        return {each for place, row in found for each in (row, *self._real.also_holding(place, row))}

    def around(self, name: str) -> str | None:
        """The nearest other row that covers this one."""
        return next((row for row in self._at_or_above(name) if len(row) < len(name)), None)

    def _at_or_above(self, path: str) -> Iterator[str]:
        """The rows that are named by a path or by a folder on it, nearest first."""
        separator = "/"
        while separator:
            yield from (name for name in (f"{path}/", path) if name in self.names)
            path, separator, _ = path.rpartition("/")
