"""What the dependency graph shows: one picture of all processes, small enough to read.

A few files are all drawn, but for the system's. Of many, only those on the way to a finding, a runtime or a missing
library are, and those that stand in the same place share a box.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from auditor.model import Finding, MissingLibrary, Report, file_name
from auditor.report.html.file_index import FileIndex, Link, key_of
from auditor.report.phrases import count, folder

_FEW_FILES = 25
_MOST_BOXES = 80
_MOST_ARROWS = 200
_MOST_TRACED = 500
"""Findings, worst first. Tracing one can take a walk through its whole process."""

_Tree = tuple[dict[str, str | None], tuple[MissingLibrary, ...]]
"""What brought each file into one process, and what it lacks."""


class Box(Struct, frozen=True, kw_only=True):
    """One file, several that are alike, or a missing library."""

    name: str
    caption: str
    paths: list[str]
    traits: list[str]
    """Any of ``runtime``, ``missing`` and ``possible``."""
    findings: list[int]
    """The findings whose paths pass through it, as places in the report: worst first."""


class Graph:
    """Boxes, and the arrows between them with the findings that each lies on."""

    def __init__(self, report: Report, index: FileIndex) -> None:
        self._index = index
        self._on_file: dict[str, set[int]] = {}
        self._on_link: dict[Link, set[int]] = {}
        self._mark(report)
        own = [path for path, each in index.files.items() if not each.system or each.needed_by is None]
        notable = [*self._on_file, *index.runtimes, *index.missing]
        if len(own) <= _FEW_FILES or not notable:
            notable += own
        known = [key for key in _with_ancestors(notable, index.loads) if key in index.files or key in index.missing]
        groups = self._grouped(known)[:_MOST_BOXES]
        self.boxes = list(map(self._box, groups))
        self.arrows = self._arrows({key: index for index, group in enumerate(groups) for key in group})
        self.findings = {index for box in self.boxes for index in box.findings}
        """The findings that can be seen in it."""
        self.undrawn = len(index.files.keys() - {key for group in groups for key in group})

    def _mark(self, report: Report) -> None:
        trees = {
            process.target: ({each.path: each.needed_by for each in reversed(process.objects)}, process.missing)
            for process in report.processes
        }
        open_findings = [(index, finding) for index, finding in enumerate(report.findings) if not finding.suppressed]
        for index, finding in open_findings[:_MOST_TRACED]:
            for parent, key in _steps(finding, trees):
                self._on_file.setdefault(key, set()).add(index)
                if parent:
                    self._on_link.setdefault((parent, key), set()).add(index)

    def _grouped(self, keys: list[str]) -> list[list[str]]:
        if len(keys) <= _FEW_FILES:
            return [[key] for key in keys]
        index = self._index
        links: dict[str, set[tuple[str, str]]] = {key: set() for key in keys}
        for parent, child in index.links:
            if parent in links and child in links:
                links[parent].add(("to", child))
                links[child].add(("from", parent))
        groups: dict[object, list[str]] = {}
        for key in keys:
            if key in index.runtimes or key in index.missing:
                groups[key] = [key]
            else:
                place = frozenset(links[key]), frozenset(self._on_file.get(key, ())), index.files[key].certain
                groups.setdefault(place, []).append(key)
        return list(groups.values())

    def _box(self, keys: list[str]) -> Box:
        index, key = self._index, keys[0]
        findings = sorted(self._on_file.get(key, ()))
        if missing := index.missing.get(key):
            caption = ("cannot be loaded" if missing.refused else "not found") + ", optional" * (not missing.certain)
            traits = ["missing" if missing.certain else "possible"]
            return Box(name=missing.name, caption=caption, paths=[missing.name], traits=traits, findings=findings)
        file = index.files[key]
        step = file.step if len(keys) == 1 and file.needed_by is None else None
        return Box(
            name=file_name(key) if len(keys) == 1 else count(len(keys), "file"),
            caption=", ".join(index.runtimes.get(key, ())) or step or folder(*keys),
            paths=keys,
            traits=["runtime"] * (key in index.runtimes) + ["possible"] * (not file.certain),
            findings=findings,
        )

    def _arrows(self, boxes: dict[str, int]) -> dict[tuple[int, int], list[int]]:
        """If there are too many, those on a finding's path are kept first, then those that load a file."""
        arrows: dict[tuple[int, int], set[int]] = {}
        for parent, child in self._on_link | self._index.links:
            if parent in boxes and child in boxes and boxes[parent] != boxes[child]:
                arrows.setdefault((boxes[parent], boxes[child]), set()).update(self._on_link.get((parent, child), ()))
        return {ends: sorted(findings) for ends, findings in list(arrows.items())[:_MOST_ARROWS]}


def _steps(finding: Finding, trees: dict[str, _Tree]) -> Iterator[tuple[str | None, str]]:
    """Each step by which the files of a finding come into its processes. Its own chains are only a sample."""
    involved = set(finding.objects)
    for parents, lacks in (trees[target] for target in finding.targets if target in trees):
        paths = sorted(parents.keys() & involved)
        seen = set(paths)
        for path in paths:
            yield parents[path], path
            if (parent := parents[path]) and parent in parents and parent not in seen:
                seen.add(parent)
                paths.append(parent)
        for missing in lacks:
            if (missing.needed_by is None or missing.needed_by in involved) and missing.name in finding.message:
                yield missing.needed_by, key_of(missing)


def _with_ancestors(keys: Iterable[str], links: Iterable[Link]) -> list[str]:
    """``keys`` in their order, then what leads to them, nearest first."""
    parents: dict[str, list[str]] = {}
    for parent, child in links:
        parents.setdefault(child, []).append(parent)
    found = list(dict.fromkeys(keys))
    seen = set(found)
    for key in found:
        new = [parent for parent in parents.get(key, ()) if parent not in seen]
        seen.update(new)
        found += new
    return found
