"""Give a report its inventory: a row for each target that was named, and for each environment in a named folder."""

import os
from collections.abc import Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from auditor.catalog.loading import Catalog
from auditor.engine.batch import Overlaps
from auditor.engine.engine import Engine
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
    overlaps: Sequence[Overlaps] = (),
) -> Report:
    """The last step of an audit. With no ``names`` there is one row, which is named after the first process."""
    audited = [process.target for process in report.processes] or [error.target for error in report.errors]
    rows = _Rows(names or audited[:1], scenarios, environments)
    if len(rows.names) > 1:
        rows.share(overlaps)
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
        self, named: Sequence[str], scenarios: Iterable[Scenario], environments: Sequence[Environment]
    ) -> None:
        self.names = dict.fromkeys([*map(decoded, named), *(environment.name for environment in environments)])
        folders = {os.path.abspath(name): decoded(name) for name in named}
        self._packages = {os.path.basename(name): name for name in self.names}
        """The name of each package, by the bare name under which reports list its files."""
        self._places: dict[str, set[str]] = {}
        """Where each process was found, which its name need not show. An environment is where its processes are."""
        self._second_names: dict[str, list[str]] = {}
        """The other names of a file, package or environment."""
        self._borrowers: dict[str, set[str]] = {}
        """For a process, the rows that hold a file which it loads and their own processes do not."""
        self._rows_of = cache(self._find_rows_of)
        for scenario in scenarios:
            places = self._places.setdefault(scenario.name, set())
            if folder := folders.get(scenario.folder):
                places.add(folder)
                self._packages |= {decoded(scenario.container): folder} if scenario.package_kind else {}
            if (environment := scenario.environment) and environment.name in self.names:
                places.add(environment.name)
            elif environment:
                self._places.setdefault(environment.name, set()).add(folder or scenario.name)

    def share(self, overlaps: Sequence[Overlaps]) -> None:
        """A row must not pass because its files were judged under another name, or in another row's process."""
        for second, first in (pair for each in overlaps for pair in each.first_names.items()):
            self._second_names.setdefault(first, []).append(second)
        for file, processes in (pair for each in overlaps for pair in each.loaded_by.items()):
            if left_out := self._rows_of(file).difference(*map(self._rows_of, processes)):
                for process in processes:
                    self._borrowers.setdefault(process, set()).update(left_out)

    def covering(self, target: str) -> set[str]:
        """What belongs to no row in particular, such as a fault in the settings, counts for all of them."""
        return (self._rows_of(target) or set(self.names)) | self._borrowers.get(target, set())

    def around(self, name: str) -> str | None:
        """The nearest other row that covers this one."""
        return next((row for row in _at_or_above(name) if row in self.names and len(row) < len(name)), None)

    def _find_rows_of(self, target: str) -> set[str]:
        name = split_package(target)[0] or target
        paths = {path for place in (name, *self._places.get(target, ())) for path in _at_or_above(place)}
        if self.names.keys().isdisjoint(paths):
            # A running process or a core dump is called "PROGRAM (NAME)".
            paths.update(_at_or_above(self._packages.get(name) or target.partition(" (")[2].removesuffix(")")))
        for first in self._second_names.keys() & paths:
            paths.update(*map(_at_or_above, self._second_names[first]))
        return self.names.keys() & paths


def _at_or_above(path: str) -> list[str]:
    """A path and each folder on it, nearest first, with and without a slash at the end."""
    paths: list[str] = []
    separator = "/"
    while separator:
        paths += f"{path}/", path
        path, separator, _ = path.rpartition("/")
    return paths
