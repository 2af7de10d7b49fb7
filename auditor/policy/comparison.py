"""Work out what changed between two reports."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from auditor.model import FailOn, Finding, Report, Summary, file_name
from auditor.model.difference import Change, Difference
from auditor.policy.fingerprints import stable

_Entries = Iterable[tuple[str, str]]
"""Things, each with one way in which it is there."""

_TARGET = "the target"


def compare(old: Report, new: Report, names: tuple[str, str], fail_on: FailOn) -> Difference:
    """Files are matched by name, without the versions and hashes that differ from build to build."""
    is_one_target = len(old.processes) == len(new.processes) == 1
    before, after = _Side(old, is_one_target), _Side(new, is_one_target)
    with_bindings = all(process.bindings is not None for process in old.processes + new.processes)
    added = after.findings_not_in(before)

    def changes(entries: Callable[[_Side], _Entries], only_shared: bool = False) -> tuple[Change, ...]:
        return tuple(_changes(entries(before), entries(after), only_shared))

    return Difference(
        old=names[0],
        new=names[1],
        runtimes=changes(_Side.runtimes),
        libraries=changes(_Side.libraries),
        providers=changes(_Side.calls) + (changes(_Side.bindings, only_shared=True) if with_bindings else ()),
        gone=before.findings_not_in(after),
        added=replace(
            new,
            fail_on=fail_on,
            summary=Summary.of(added),
            findings=added,
            processes=(),
            errors=old.errors + new.errors,
        ),
    )


class _Side:
    def __init__(self, report: Report, is_one_target: bool) -> None:
        self._report = report
        # Two builds of one library need not have the same name.
        targets = (each for process in report.processes for each in process.objects if each.found_via == "target")
        self._target = next(targets, None) if is_one_target else None

    def _name(self, path: str) -> str:
        return _TARGET if self._target and path == self._target.path else stable(file_name(path))

    def runtimes(self) -> _Entries:
        for runtime in (runtime for process in self._report.processes for runtime in process.runtimes):
            traits = runtime.version, runtime.threading, runtime.integers, runtime.linkage
            known = [trait for trait in traits if trait not in (None, "unknown", runtime.kind)]
            home = [f"in {self._name(path)}" for path in runtime.paths[:1]]
            yield f"{runtime.name} ({runtime.vendor})", " ".join(map(str, known + home))

    def libraries(self) -> _Entries:
        for process in self._report.processes:
            for each in process.objects:
                if each is not self._target:
                    yield self._name(each.path), f"{file_name(each.path)} via {each.found_via}"
            yield from ((stable(missing.name), "not found") for missing in process.missing)

    def calls(self) -> _Entries:
        for calls in (calls for process in self._report.processes for calls in process.calls):
            yield (
                f"{calls.family} calls of {self._name(calls.consumer)}",
                f"{calls.vendor} in {self._name(calls.provider)}",
            )

    def bindings(self) -> _Entries:
        names = {each.path: self._name(each.path) for process in self._report.processes for each in process.objects}
        for binding in (binding for process in self._report.processes for binding in process.bindings or ()):
            yield f"{binding.symbol} in {names.get(binding.consumer)}", names.get(binding.provider or "", "nothing")

    def _keys(self, finding: Finding) -> set[tuple[str, str]]:
        labels = [occurrence.label for occurrence in finding.occurrences]
        if self._target:
            for name in sorted(
                {stable(self._target.name), stable(file_name(self._target.path))}, key=len, reverse=True
            ):
                labels = [label.replace(name, _TARGET) for label in labels]
        return {(finding.severity, " ".join(sorted(label.replace(",", "").split()))) for label in labels}

    def findings_not_in(self, other: "_Side") -> tuple[Finding, ...]:
        theirs = {key for finding in other._report.findings for key in other._keys(finding)}
        return tuple(finding for finding in self._report.findings if not self._keys(finding) <= theirs)


def _changes(old: _Entries, new: _Entries, only_shared: bool) -> Iterator[Change]:
    before, after = _joined(old), _joined(new)
    for name in sorted(before.keys() & after.keys() if only_shared else before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield Change(name=name, old=before.get(name), new=after.get(name))


def _joined(entries: _Entries) -> dict[str, str]:
    ways: dict[str, set[str]] = {}
    for name, way in entries:
        ways.setdefault(name, set()).add(way)
    return {name: "; ".join(sorted(each)) for name, each in ways.items()}
