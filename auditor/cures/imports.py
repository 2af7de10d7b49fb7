"""Ideas for a Python process: import the package that suffers before the one that gets in its way."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from auditor.cures.case import Case
from auditor.engine.engine import Engine
from auditor.errors import AuditError
from auditor.facts.analysis import name_of
from auditor.facts.moves import python_package_of
from auditor.inputs.python.simulator import ImportSimulator
from auditor.inputs.python.trials import Imported
from auditor.loader.mapped import Mapped
from auditor.model import Cure
from auditor.model.scenario import Load, Scenario, Step
from auditor.repair.ideas import Idea
from auditor.text.printable import decoded

_IMPORT = "import "


class ImportIdeas:
    """``imported`` is what `linkaudit imports` was given. Any other process tells its packages by their files."""

    def __init__(self, imported: Imported | None) -> None:
        self._imported = imported
        self._simulators: dict[tuple[str, str], ImportSimulator] = {}
        self._steps_of = cache(_certain_steps)

    def of(self, case: Case, engine: Engine) -> Iterator[Idea]:
        roots = _roots_in_order(case)
        earliest = _package(roots[0]) if roots else ""
        # The load that makes the cause global is the one to name, though an earlier one may have a part in it.
        rivals = [case.analysis.intruders.get(each, each.groups[0].root) for each in case.files[:1]]
        for package in dict.fromkeys(map(_package, roots[::-1])):
            if package and package != earliest:
                needed = [root for root in roots if _package(root) == package]
                rival = next((each for each in rivals if each in roots[: roots.index(needed[0])]), roots[0])
                with suppress(AuditError):
                    yield self._import_first(case, engine, package, needed, rival)

    def _import_first(self, case: Case, engine: Engine, package: str, needed: list[Mapped], rival: Mapped) -> Idea:
        simulator = self._simulator(case, engine, needed[0])
        given = self._imported.orders.get(case.scenario.name, ()) if self._imported else ()
        scripts = [name for name in given if simulator.is_script(name)]
        acts = [act for act in simulator.rehearse(given).acts if act.verb.endswith("import")] if scripts else []
        sources = {act.name: act.source for act in reversed(acts)}
        names = list(dict.fromkeys(act.name for act in acts)) if scripts else list(given)
        sure = _named(package, names) or self._module_that_loads(simulator, package, needed[0])
        # Reading may not see how a package comes to its private module. It is no name to give to a user.
        module = package if "._" in sure and sure not in names else sure
        other = _named(_package(rival), names) or _rival_name(rival, case)
        place = names.index(other) if other in names and not scripts else 0
        order = tuple(dict.fromkeys([*names[:place], module, *(names[place:] or filter(None, [other]))]))
        text = f"Import {module} before {other or f'the load of {name_of(rival)}'}."
        if scripts:
            text += _where(scripts[0], sources.get(module), other, sources.get(other))
        cure = Cure(text=decoded(text), order=tuple(map(decoded, order)), kind="order")
        if case.scenario.recorded or not given:
            return Idea(cure, partial(self._with_import_first, simulator, sure))
        return Idea(cure, partial(_read_again, simulator, (sure, *given) if scripts or sure != module else order))

    def _simulator(self, case: Case, engine: Engine, root: Mapped) -> ImportSimulator:
        """A recording knows only the real path of the interpreter, but its packages lie in the environment."""
        if self._imported:
            return self._imported.simulator
        prefix = python_package_of(root).rpartition("/lib/python")[0]
        python = prefix if case.root.is_file(f"{prefix}/bin/python") else case.analysis.process.main.path
        if (key := (python, case.scenario.name)) not in self._simulators:
            engine = replace(engine, inherited=case.scenario.env)
            self._simulators[key] = ImportSimulator(engine, case.root.outside(python))
        return self._simulators[key]

    def _module_that_loads(self, simulator: ImportSimulator, package: str, root: Mapped) -> str:
        """The outermost one that is sure to. A private module often has a public twin."""
        inside = root.path[len(os.path.dirname(python_package_of(root))) + 1 :]
        *packages, last = inside.partition(".")[0].split("/")
        names = [".".join(packages[: depth + 1]) for depth in range(len(packages))]
        names += (".".join([*packages, each]) for each in dict.fromkeys((last.lstrip("_"), last)))
        loads = ((name, self._steps_of(simulator, name)) for name in names)
        sure = (name for name, steps in loads if any(_opens(step, root) for step in steps))
        return next(sure, package)

    def _with_import_first(self, simulator: ImportSimulator, module: str, scenario: Scenario) -> Scenario:
        return replace(scenario, steps=(*self._steps_of(simulator, module), *scenario.steps))


def _roots_in_order(case: Case) -> list[Mapped]:
    """The loads that bring in the files of a finding, or make them global."""
    process, intruders = case.analysis.process, case.analysis.intruders
    roots = {each.groups[0].root for each in case.files} | {intruders[each] for each in case.files if each in intruders}
    return list(dict.fromkeys(group.root for group in process.groups if group.load and group.root in roots))


def _package(root: Mapped) -> str:
    """The top-level package that makes a load."""
    return (os.path.basename(python_package_of(root)) or _label_of(root)).partition(".")[0]


def _label_of(root: Mapped) -> str:
    label = (root.groups[0].load and root.groups[0].load.label) or ""
    return label.removeprefix(_IMPORT) if label.startswith(_IMPORT) else ""


def _rival_name(root: Mapped, case: Case) -> str:
    """The module that makes a load, if one is known to. The standard library's `_ssl` is imported as `ssl`."""
    name = _label_of(root) or _package(root)
    owner = case.owner_of(root) if not name or name.startswith("_") else None
    if owner and owner.manager == "pip":
        return owner.package.lower()
    return name or name_of(root).partition(".")[0].lstrip("_") * root.file.is_python_module(root.path)


def _named(package: str, names: Sequence[str]) -> str | None:
    return next((name for name in names if name.partition(".")[0] == package), None)


def _where(script: str, source: str | None, other: str, other_source: str | None) -> str:
    action = f"Move its import from {os.path.basename(source)}" if source else "Add its import"
    reason = f"; {other} is imported at {os.path.basename(other_source)}" if other_source else ""
    return f" {action} to the top of {os.path.basename(script)}, below any __future__ import{reason}."


def _opens(step: Step, root: Mapped) -> bool:
    return isinstance(step, Load) and step.path in (root.path, root.opened_as)


def _certain_steps(simulator: ImportSimulator, module: str) -> list[Step]:
    steps = simulator.simulate([module]).analysis.scenario.steps
    return [step for step in steps if not isinstance(step, Load) or step.certain]


def _read_again(simulator: ImportSimulator, names: Sequence[str], scenario: Scenario) -> Scenario:
    again = simulator.simulate(names).analysis.scenario
    return replace(scenario, steps=again.steps, unread=again.unread)
