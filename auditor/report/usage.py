"""The runtimes of a report, who owns them and who calls them. Two files of one name are never taken for one."""

from typing import NamedTuple

from auditor.model import Report, Runtime
from auditor.report.phrases import distinct_runtimes, runtime_title, short_names, some

CALLER_HEADER = ("caller", "calls", "answered by")

Answers = tuple[tuple[str, str], ...]
"""Families of calls, such as ``BLAS, LAPACK``, each with the runtime that answers them."""


class Callers(NamedTuple):
    """The files of one package that get the same answers."""

    package: str | None
    paths: list[str]
    answers: Answers


class Usage:
    def __init__(self, report: Report) -> None:
        self._processes = report.processes
        self._calls = list(dict.fromkeys(calls for process in report.processes for calls in process.calls))
        self.runtimes = distinct_runtimes(report)
        """Each with the number of processes that have it."""
        self._has_owners = any(runtime.owner for runtime in self.runtimes)
        called = (path for calls in self._calls for path in (calls.consumer, calls.provider))
        self._names = short_names({*called, *(runtime.paths[0] for runtime in self.runtimes)})

    @property
    def runtime_header(self) -> tuple[str, ...]:
        return "runtime", "threading", "integers", *["package"] * self._has_owners, "file"

    def runtime_row(self, runtime: Runtime) -> tuple[str, ...]:
        return (
            runtime_title(runtime) + ("" if runtime.certain else " (possible)"),
            runtime.threading if "threading" in runtime.properties else "-",
            runtime.integers if "integers" in runtime.properties else "-",
            *[runtime.owner or "-"] * self._has_owners,
            "inside " * (runtime.linkage == "static") + self._names[runtime.paths[0]],
        )

    def users_of(self, runtime: Runtime) -> dict[str | None, list[str]]:
        """The paths of the files that call a runtime, by package."""
        users: dict[str | None, dict[str, None]] = {}
        for calls in self._calls:
            if calls.provider in runtime.paths and calls.vendor == runtime.vendor:
                users.setdefault(calls.owner, {})[calls.consumer] = None
        return {package: list(paths) for package, paths in users.items()}

    def callers(self) -> list[Callers]:
        """Who does the maths, in the order of the packages' names."""
        runtimes = (runtime for process in self._processes for runtime in process.runtimes)
        titles = {(path, runtime.vendor): runtime.name for runtime in runtimes for path in runtime.paths}
        answers: dict[tuple[str | None, str], dict[str, dict[str, None]]] = {}
        for calls in self._calls:
            where = "its own" if calls.provider == calls.consumer else self._names[calls.provider]
            title = titles.get((calls.provider, calls.vendor))
            providers = answers.setdefault((calls.owner, calls.consumer), {})
            providers.setdefault(f"{title} ({where})" if title else where, {})[calls.title or calls.family] = None
        groups: dict[tuple[str | None, Answers], Callers] = {}
        for (package, consumer), providers in answers.items():
            got = tuple(sorted((", ".join(families), provider) for provider, families in providers.items()))
            groups.setdefault((package, got), Callers(package, [], got)).paths.append(consumer)
        return sorted(groups.values(), key=lambda group: (group.package or "").lower())

    def title(self, package: str | None, paths: list[str]) -> str:
        """A package and a file or two of it, as in ``scipy: _fblas.so and 20 more``."""
        names = [self._names[path] for path in paths]
        return f"{package}: " * bool(package) + some(names, 1 if len(names[0]) > 30 else 2)
