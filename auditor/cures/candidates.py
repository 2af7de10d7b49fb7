"""Every idea that is worth a trial for one finding, the likeliest first."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from auditor.cures import alternatives, files
from auditor.cures.case import Case
from auditor.cures.proof import Prover
from auditor.engine.engine import Engine
from auditor.facts.analysis import name_of
from auditor.facts.moves import python_package_of
from auditor.loader.mapped import Mapped
from auditor.model.scenario import Load
from auditor.repair import ideas
from auditor.repair.ideas import Idea

if TYPE_CHECKING:
    from auditor.cures.imports import ImportIdeas
    from auditor.inputs.python.trials import Imported

_CTYPES = "/_ctypes."
"""In the path of the file that calls dlopen for Python code, which then chooses the mode itself."""


class Candidates:
    def __init__(self, engine: Engine, prover: Prover, imported: "Imported | None") -> None:
        self._engine = engine
        self._prover = prover
        self._imported = imported

    def before_advice(self, case: Case) -> Iterator[Idea]:
        """What the user can take back or reorder."""
        said = f"{case.finding.message} {case.finding.consequence}"
        yield from ideas.undoings(case.analysis, case.files)
        yield from ideas.unsettings(name for name in case.scenario.env if name in said)
        if _has_own_order(case) and case.is_python:
            yield from self._import_ideas.of(case, self._prover.engine_of(case.simulation))

    def after_advice(self, case: Case) -> Iterator[Iterator[Idea]]:
        """By source, so that the later ones cost nothing once there are cures enough."""
        analysis = case.analysis
        yield alternatives.switches(case)
        yield files.plain_stacks(case, self._engine)
        yield files.edits(case, self._prover, self._engine)
        yield _load_changes(case)
        yield files.other_folders(case)
        yield ideas.layer_choices(analysis, dict.fromkeys(link for each in case.files for link in each.chain()))
        yield ideas.preloads(analysis, case.files)
        yield files.losers(case)

    @cached_property
    def _import_ideas(self) -> "ImportIdeas":
        from auditor.cures.imports import ImportIdeas

        return ImportIdeas(self._imported)


def _has_own_order(case: Case) -> bool:
    """A folder's processes are made up to load one file each, so their order is no user's."""
    return bool(case.scenario.steps) and not case.scenario.container


def _load_changes(case: Case) -> Iterator[Idea]:
    """Of the loads that the user's code makes. In Python, that is a library which no package opens."""
    analysis, said = case.analysis, f"{case.finding.consequence} {case.finding.fix}" * _has_own_order(case)
    roots = (root for each in case.files for root in (analysis.intruders.get(each), each.groups[0].root) if root)
    loads = {root: load for root in roots if (load := root.groups[0].load) and _has_own_order(case)}
    # A finding may only speak of a library, as of one that has a missing symbol in another scope.
    loads |= {each.root: each.load for each in analysis.process.groups if each.load and name_of(each.root) in said}
    own = [root for root, load in loads.items() if not load.by_host and not analysis.is_self_opened(root)]
    if not case.is_python:
        return ideas.load_changes(analysis, own)
    opened = [root for root in own if _is_opened_by_hand(root, loads[root])]
    return (idea for idea in ideas.load_changes(analysis, opened) if idea.cure.kind == "mode")


def _is_opened_by_hand(root: Mapped, load: Load) -> bool:
    if load.label:
        return not load.label.startswith(("import ", "first use"))
    is_by_hand = _CTYPES in (load.caller or "") or bool(root.needed_by and root.needed_by.file.is_program)
    return is_by_hand and not python_package_of(root) and not root.file.is_python_module(root.path)
