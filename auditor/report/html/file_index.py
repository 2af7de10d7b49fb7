"""The files of all processes, each once."""

from collections import Counter
from collections.abc import Iterator

from auditor.model import LoadedObject, MissingLibrary, Report
from auditor.report.phrases import runtime_title
from auditor.text.paths import top_python_package

Link = tuple[str, str]
"""A file and one that it needs, by their keys."""


def key_of(missing: MissingLibrary) -> str:
    """What stands for the path of a library that has none."""
    return f"\0{missing.name}"


class FileIndex:
    """Files are keyed by path. Where processes differ, a load that is certain counts before one that is possible."""

    def __init__(self, report: Report) -> None:
        objects = [each for process in report.processes for each in process.objects]
        missing = [each for process in report.processes for each in process.missing]
        self.files: dict[str, LoadedObject] = {}
        for each in sorted(objects, key=lambda each: not each.certain):
            self.files.setdefault(each.path, each)
        self.missing = {key_of(each): each for each in sorted(missing, key=lambda each: each.certain)}
        self.uses = Counter(each.path for each in objects)
        self.runtimes: dict[str, dict[str, None]] = {}
        for runtime in (runtime for process in report.processes for runtime in process.runtimes):
            for path in runtime.paths:
                title = runtime_title(runtime) + " inside" * (runtime.linkage == "static")
                self.runtimes.setdefault(path, {})[title] = None
        self.loads: dict[Link, None] = {(each.needed_by, each.path): None for each in objects if each.needed_by}
        """The links by which a file first came into some process, or failed to."""
        self.loads |= {(each.needed_by, key_of(each)): None for each in missing if each.needed_by}
        self.links = self.loads | {(each.path, need): None for each in objects for need in each.needs}
        self._owners: dict[str, set[str]] = {}
        for path, owner in _known_owners(report):
            self._owners.setdefault(_package_folder(path), set()).update([owner] if owner else [])

    def owners_near(self, path: str) -> list[str]:
        """For the search. A report names only some files' owners, so those of a Python package stand for the rest."""
        return sorted(self._owners.get(_package_folder(path), ()))


def _known_owners(report: Report) -> Iterator[tuple[str, str | None]]:
    for process in report.processes:
        yield from ((path, runtime.owner) for runtime in process.runtimes for path in runtime.paths)
        yield from ((calls.consumer, calls.owner) for calls in process.calls)
    yield from ((owner.path, owner.package) for finding in report.findings for owner in finding.owners)


def _package_folder(path: str) -> str:
    return top_python_package(path) or path
