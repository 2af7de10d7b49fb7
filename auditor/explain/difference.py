"""Work out what changed between two reports."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from auditor.model import FailOn, Finding, Occurrence, Report, Summary, file_name
from auditor.model.difference import Change, Difference
from auditor.policy.baselines import Baseline
from auditor.policy.fingerprints import without_minor_versions, without_versions

_Entries = Iterable[tuple[str, str]]
"""Things, each with one way in which it is there."""

_TARGET = "the target"
_LABEL = re.compile(r".*? in (?P<target>.*?)(?:: (?P<causes>.*?))?(?: \((?P<detail>.*)\))?")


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
            inventory=(),
            columns=(),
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
        names = (self._target.name, file_name(self._target.path), self._target.soname or "") if self._target else ()
        self._target_names = {
            form(name) for name in names if name for form in (without_versions, without_minor_versions)
        }

    def _name(self, path: str) -> str:
        return _TARGET if self._target and path == self._target.path else without_versions(file_name(path))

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
            yield from ((without_versions(missing.name), "not found") for missing in process.missing)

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

    def findings_not_in(self, other: "_Side") -> tuple[Finding, ...]:
        """The other side's faults serve as a baseline, so each of them accounts for one fault of this side."""
        findings = self._report.findings
        only_labels = not all(
            each.target for finding in findings + other._report.findings for each in finding.occurrences
        )
        theirs = Baseline(fault for finding in other._report.findings for fault in other._faults(finding, only_labels))
        ours = {
            (index, place): (fault, fault.folder)
            for index, finding in enumerate(findings)
            for place, fault in enumerate(self._faults(finding, only_labels))
        }
        shared, _ = theirs.spend_on(ours)
        new = {index for index, _ in ours.keys() - shared}
        explained = {symbol for finding in other._report.findings for symbol in finding.explains or ()}
        return tuple(
            finding
            for index, finding in enumerate(findings)
            if index in new or not (only_labels or explained.issuperset(finding.explains or ()))
        )

    def _faults(self, finding: Finding, only_labels: bool) -> Iterator[Occurrence]:
        """A finding's occurrences, in a form that does not depend on what the target is called."""
        for each in map(_from_label, finding.occurrences) if only_labels else finding.occurrences:
            target = self._anonymous(each.target)
            causes = tuple(sorted(map(self._anonymous, each.causes)))
            detail = " ".join(map(self._anonymous, each.detail.split()))
            kind = f"{finding.severity} {finding.rule}"
            if only_labels:
                yield Occurrence(fingerprint=repr((kind, target, causes, detail)), label=each.label)
            else:
                yield replace(each, fingerprint=kind, target=target, causes=causes, detail=detail)

    def _anonymous(self, name: str) -> str:
        return _TARGET if name in self._target_names else name


def _from_label(occurrence: Occurrence) -> Occurrence:
    """A report that 0.1.0 saved has only labels, so both sides are then compared by what their labels hold."""
    parts = found.groupdict("") if (found := _LABEL.fullmatch(occurrence.label)) else {"target": occurrence.label}
    causes = tuple(filter(None, parts.pop("causes", "").split(", ")))
    return replace(occurrence, causes=causes, **parts)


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
