"""Debian's alternatives: links by which an administrator chooses among several builds of a library."""

import os
import shlex
from collections.abc import Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from auditor.cures.case import Case
from auditor.loader.mapped import Mapped
from auditor.loader.root import Candidate, Layer, Root
from auditor.model import ALTERNATIVES, Cure, Finding
from auditor.repair.ideas import Idea
from auditor.text.printable import decoded

_DATABASE = "/var/lib/dpkg/alternatives"


class _Switched(Layer):
    """A root in which some alternatives, by name, lead to other files."""

    def __init__(self, base: Root, choices: Mapping[str, str]) -> None:
        super().__init__(base)
        self._choices = choices

    def open(self, path: str) -> Candidate:
        return self._base.open(self._in_base(path))

    def _resolve(self, path: str) -> str:
        return self._base.real(self._in_base(path))

    def _in_base(self, path: str) -> str:
        return self._choices.get(_alternative_at(self._base, path), path)


def _alternative_at(root: Root, path: str) -> str:
    """The name of the alternative that a path is a link to, if it is one."""
    folder, name = os.path.split(path)
    try:
        destination = root.look(f"{root.real(folder).rstrip('/')}/{name}")[1]
    except (OSError, ValueError):
        return ""
    return destination.removeprefix(ALTERNATIVES) if destination.startswith(ALTERNATIVES) else ""


def with_hops(finding: Finding, case: Case) -> Finding:
    """The finding with each alternative in its chains, before the file that it leads to."""
    hops = {case.analysis.path(mapped): decoded(ALTERNATIVES + name) for name, mapped in _in_use(case).items()}
    chains = (tuple(link for path in chain for link in (hops.get(path), path) if link) for chain in finding.chains)
    return replace(finding, chains=tuple(chains)) if hops else finding


def switches(case: Case) -> Iterator[Idea]:
    """Choose each other build, by priority."""
    if not (used := _in_use(case)):
        return
    first, *others = together = _moving_together(case, *next(iter(used.items())))
    options = {name: _other_choices(case.root, name) for name in together}
    for path in options[first]:
        chosen = {first: path} | {name: _nearest(options[name], path) for name in others if options[name]}
        commands = (f"sudo update-alternatives --set {shlex.join(each)}" for each in chosen.items())
        text = f"Have the system use the build in {os.path.dirname(path)}. That holds for all its users."
        cure = Cure(text=decoded(text), command=decoded("\n".join(commands)), kind="package")
        yield Idea(cure, change_files=partial(_Switched, choices=chosen))


def _moving_together(case: Case, name: str, mapped: Mapped) -> list[str]:
    """An alternative, and those that the process needs from the same folder, as it does LAPACK beside BLAS."""
    root, folder = case.root, os.path.dirname(mapped.path)
    needs = {f"{mapped.origin}/{need}" for each in case.analysis.process.objects for need in each.file.needed}
    beside = (path for path in sorted(needs) if root.is_file(path) and os.path.dirname(root.real(path)) == folder)
    return list(dict.fromkeys([name, *filter(None, (_alternative_at(root, path) for path in beside))]))


def _in_use(case: Case) -> dict[str, Mapped]:
    """By name, the alternatives through which the files of a finding come in."""
    files = dict.fromkeys(link for each in case.files for link in each.chain())
    return {name: each for each in files if (name := _alternative_at(case.root, each.opened_as))}


def _other_choices(root: Root, name: str) -> list[str]:
    """From its file in dpkg's database: the mode, the link, two lines for each slave link, and then the choices.

    Each choice is a path, a priority, and a line for each slave link.
    """
    head, _, body = os.fsdecode(root.read(f"{_DATABASE}/{name}") or b"").partition("\n\n")
    size, lines = 2 + max(head.count("\n") - 1, 0) // 2, body.split("\n")
    choices = [(path, rank) for path, rank in zip(lines[::size], lines[1::size], strict=False) if root.is_file(path)]
    choices.sort(key=lambda choice: -int(choice[1]) if choice[1].removeprefix("-").isdecimal() else 0)
    return [path for path, _ in choices if root.real(path) != root.real(ALTERNATIVES + name)]


def _nearest(paths: list[str], model: str) -> str:
    return next((path for path in paths if os.path.dirname(path) == os.path.dirname(model)), paths[0])
