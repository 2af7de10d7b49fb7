"""Simulate the process of some imports. What Python does next can depend on whether a load succeeds."""

import os
import sys
from collections.abc import Container, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from auditor.elf.file import ElfFile
from auditor.engine.engine import Engine
from auditor.engine.simulation import Digest, Digested, Simulation
from auditor.errors import UsageError
from auditor.facts.analysis import Analysis
from auditor.facts.failures import failed_loads
from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.named import NamedInputs
from auditor.inputs.python.distributions import Distributions
from auditor.inputs.python.environment import Environment
from auditor.inputs.python.files import Files
from auditor.inputs.python.finder import Module
from auditor.inputs.python.handlers import Guards
from auditor.inputs.python.importer import Importer
from auditor.inputs.python.interpreter import find_interpreter
from auditor.inputs.python.loads import Attempt
from auditor.inputs.python.process import Act, Process
from auditor.inputs.python.scripts import read_script
from auditor.inputs.python.searchpath import search_path
from auditor.model import Unaudited
from auditor.model.scenario import Load, Scenario, Step, Unread
from auditor.text.printable import decoded

_SMALLEST_RUNTIME = 1 << 19
"""No file under this size is searched for a static copy of one."""


class Rehearsal(NamedTuple):
    acts: list[Act]
    plug_ins: list[Load]
    """What is opened once the modules are used, which a run of their imports does not show."""
    alternatives: dict[str, Analysis]
    """Other ways that a script can go, as in `Simulation`."""


class ImportSimulator:
    """Simulates imports in one Python environment."""

    def __init__(self, engine: Engine, python: str | None) -> None:
        self._engine = engine
        files, variables = Files(engine.machine.root), _variables(engine)
        self._interpreter = interpreter = find_interpreter(files, python, variables)
        self._other_environment = "" if python else " (--python names another environment)"
        self._inputs = NamedInputs(engine)
        libraries = list(engine.machine.platform_of(interpreter.program).cache)
        for folder in filter(None, variables.get("LD_LIBRARY_PATH", "").split(":")):
            libraries += sorted(filter(is_named_as_library, files.listing(os.path.join(files.root.cwd, folder)).files))
        path = search_path(files, interpreter, variables)
        self._new_environment = partial(
            Environment,
            files,
            interpreter=interpreter,
            profiles=engine.catalog.profiles,
            system_libraries=libraries,
            variables=variables,
        )
        self._environment = self._new_environment(path)
        self._beside = cache(self._environment_beside)
        self._script = cache(partial(read_script, files))
        self._guards = Guards(files)
        self._gone_modules = cache(self._find_gone_modules)
        self._python_path = [os.path.normpath(each) for each in variables.get("PYTHONPATH", "").split(":")]
        self._unseen: dict[str, str] = {}

    @property
    def program(self) -> str:
        """The interpreter, as the environment names it."""
        return self._interpreter.program

    @cached_property
    def distributions(self) -> Distributions:
        return Distributions(self._environment.finder)

    def is_script(self, name: str) -> bool:
        """A name such as ``blis.py`` is a module's only if there is that module, and no such file."""
        return name.endswith(".py") and (os.path.exists(name) or not self._environment.finder.find(name))

    def require(self, name: str) -> None:
        """Raise `UsageError` unless the module can be imported, or the script read. A built-in module has no file."""
        if self.is_script(name):
            self._script(name)
            return
        finder = self._environment.finder
        if not all(map(str.isidentifier, name.split("."))):
            raise UsageError(f"{name!r} is not a module's name; give the name that follows `import`, such as sklearn")
        if finder.find(name) or name == "os.path" or name in sys.stdlib_module_names:
            return
        raise UsageError(f"{self._interpreter.program}: {finder.describe_absent(name)}{self._other_environment}")

    def imports_of_script(self, path: str) -> list[str]:
        """The modules, other than Python's and its own, that a script imports, in order."""
        names = self._environment.names
        return [
            act.name
            for act in self.rehearse([path]).acts
            if act.verb.endswith("import") and not names.is_built_in(act.name)
        ]

    def rehearse(self, names: Sequence[str]) -> Rehearsal:
        """What a real run of these modules and scripts must do. Only scripts, and modules with plug-ins, are read."""
        environment = self._environment
        modules = filter(None, (environment.finder.find(name) for name in names if not self.is_script(name)))
        if not any(map(self.is_script, names)) and not any(map(environment.profiles.plug_ins, modules)):
            return Rehearsal([Act("import", name) for name in names], [], {})
        process = self._settle(names)[0].process
        return Rehearsal(process.acts, process.plug_ins, self._if_branches_are_taken(names, process))

    def simulate(self, modules: Sequence[str]) -> Simulation:
        """Simulate imports, and scripts among them. Where a mode is unknown, global is the alternative to local."""
        importer, simulation = self._settle(modules)
        alternatives = self._if_branches_are_taken(modules, importer.process)
        if lines := [each.source for each in simulation.scenario.unread if each.what == "mode"]:
            proviso = f"This happens if the flags at {lines[0]} hold RTLD_GLOBAL."
            others = self._settle(modules, unknown_is_global=True)[1].variants
            alternatives |= {f"{proviso} {more}".strip(): analysis for more, analysis in others.items()}
        return simulation.with_alternatives(alternatives)

    def simulate_each(self, orders: Sequence[Sequence[str]]) -> list[Simulation]:
        """Workers share the orders. That pays only once the modules have been read, since each would read them anew."""
        engine, simulations = self._engine, []

        def digest(order: Sequence[str]) -> tuple[Digest, dict[str, str]]:
            return engine.digest(self.simulate(order)), self._unseen

        for order, done in engine.ahead(digest, orders, fewest=2):
            simulate = partial(self.simulate, order)
            simulations.append(Digested(done[0], engine.machine, simulate) if done else simulate())
            self._unseen |= done[1] if done else {}
        return simulations

    def _if_branches_are_taken(self, names: Sequence[str], process: Process) -> dict[str, Analysis]:
        """The process in which all of a script's undecided imports run. Being only possible, it cannot fail a gate."""
        if not process.undecided_imports:
            return {}
        scenario = self._settle(names, takes_branches=True)[1].analysis.scenario
        proviso = f"This happens if the script takes its branches, as to the import at {process.undecided_imports[0]}."
        return {proviso: self._engine.simulate(replace(scenario, certain=False)).analysis}

    @property
    def unseen(self) -> list[Unaudited]:
        """What the imports that were read so far need, and Python would not find."""
        return [Unaudited(target=decoded(place), message=decoded(why)) for place, why in sorted(self._unseen.items())]

    def _settle(
        self, names: Sequence[str], unknown_is_global: bool = False, takes_branches: bool = False
    ) -> tuple[Importer, Simulation]:
        """Simulate the imports, and repeat that until the result agrees with what was assumed.

        The first attempt assumes that each load inside ``try`` succeeds, that it does not matter when a library is
        first called, and that a script leaves the module path alone.
        """
        folders = [self._script(name).folder for name in names if self.is_script(name)][:1]
        failing: set[Attempt] = set()
        while True:
            environment = self._beside(*folders) if folders else self._environment
            importer = Importer(environment, failing, self._global_names, unknown_is_global)
            importer.process.takes_branches = takes_branches
            importer.start_up()
            for name in names:
                importer.run_script(self._script(name)) if self.is_script(name) else importer.import_module(name)
            if added := {
                act.name: None for act in importer.process.acts if act.verb == "search" and act.name not in folders
            }:
                folders += added
                continue
            importer.use_modules(name for name in names if not self.is_script(name))
            unreached = importer.finish(self._holds_runtime)
            loads = importer.process.loads
            simulation = self._engine.simulate(self._scenario(names, loads.steps, tuple(loads.unread)))
            failed = failed_loads(simulation.analysis)
            attempts = (each for position, each in loads.caught.items() if loads.steps[position] in failed)
            if attempt := next((each for each in attempts if each not in failing), None):
                failing.add(attempt)
            elif not simulation.alternatives or not environment.watch_calls():
                if not takes_branches:
                    self._unseen |= importer.process.unseen | self._for_other_pythons(importer) | self._gone(importer)
                return importer, self._with_demands(simulation, loads.steps, unreached, failed)

    def _for_other_pythons(self, importer: Importer) -> dict[str, str]:
        """The packages whose compiled modules this interpreter passes over, and which cannot do without them."""
        found = {}
        for project, paths in importer.modules_for_other_pythons():
            if path := next((each for each in paths if False in self._guards.of(project, each)), None):
                folder = os.path.dirname(project.folder)
                origin = f" It comes from {folder}, on PYTHONPATH." * (folder in self._python_path)
                found[path] = f"{project.name} was installed for another Python than {self.program}.{origin}"
        return found

    def _gone(self, importer: Importer) -> dict[str, str]:
        """The compiled modules that are sure to be imported, and have been deleted since they were installed."""
        return {
            path: f"{project.name} imports this module, which is gone. Install its package again."
            for project, members in importer.certain_projects().items()
            for path, sources in self._gone_modules(project).items()
            if any(module.path in sources for module in members)
        }

    def _find_gone_modules(self, project: Module) -> dict[str, list[str]]:
        return self._guards.importers_of_gone(project, self.distributions.gone_shared_objects(project))

    def _with_demands(
        self, simulation: Simulation, steps: list[Step], unreached: dict[int, Module], failed: Container[Load]
    ) -> Simulation:
        """Mark the submodules that would fail, where their project imports them and is never ready for that."""
        scenario = simulation.scenario
        demanded = {
            step
            for position, project in unreached.items()
            for step in steps[position : position + 1]
            if isinstance(step, Load) and step in failed and self._guards.of(project, step.path) == {False}
        }
        if not demanded:
            return simulation
        marked = (
            replace(each, on_demand=True) if isinstance(each, Load) and each in demanded else each
            for each in scenario.steps
        )
        return self._engine.simulate(replace(scenario, steps=tuple(marked)))

    def _environment_beside(self, folder: str, *added: str) -> Environment:
        """That of a script in ``folder``, which has ``added`` more to the module path."""
        path = self._environment.finder.path
        return self._new_environment(path._replace(folders=[folder, *added, *path.folders]), own_folder=folder)

    def _holds_runtime(self, file: ElfFile) -> bool:
        return len(file.image) >= _SMALLEST_RUNTIME and bool(self._engine.recogniser.identities(file))

    def _scenario(self, modules: Sequence[str], steps: list[Step], unread: tuple[Unread, ...] = ()) -> Scenario:
        name = f"import {' '.join(modules)}"
        program = self._inputs.host or self._interpreter.program
        return Scenario(name=name, key=name, program=program, steps=(*self._inputs.loads, *steps), unread=unread)

    def _global_names(self, steps: list[Step]) -> list[str]:
        analysis = self._engine.simulate(self._scenario((), steps)).analysis
        return [os.path.basename(mapped.name) for mapped in analysis.process.global_scope]


def _variables(engine: Engine) -> dict[str, str]:
    """All of the process's variables, since Python code may test any. The caller's mean nothing in another root."""
    own = engine.machine.root.variables
    others = {name: own[name] for name in own.keys() - engine.catalog.variables}
    return {**others, **engine.inherited, **engine.options.env}
