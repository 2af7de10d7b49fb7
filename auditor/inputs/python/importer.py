"""The imports of one process, from the start of the interpreter to what its packages may load later."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from auditor.elf.file import ElfFile
from auditor.inputs.containers.base import is_named_as_library
from auditor.inputs.python.finder import Module
from auditor.inputs.python.handlers import Handler
from auditor.inputs.python.loads import Chance
from auditor.inputs.python.modules import Modules
from auditor.inputs.python.process import Act
from auditor.inputs.python.values import UNKNOWN, Function, Object, Raised
from auditor.model.scenario import Load

_STEPS_FOR_A_SURVEY = 600


class Importer(Modules):
    """Call `start_up`, then `import_module` or `run_script` for each name that the user gave, then `finish`."""

    def start_up(self) -> None:
        """Import the modules that ``site`` imports at start-up. Python carries on if any of them fails."""
        self._loads.label, self.process.handlers = "start-up", [Handler(frozenset({"Exception"}))]
        for name in self.environment.finder.path.start_up:
            with suppress(Raised):
                self.run_modules(self.environment.finder.lineage(name))
        self.process.handlers = []

    def import_module(self, name: str) -> None:
        self._run_for_user(self.environment.finder.lineage(name), f"import {name}")
        self.process.acts.append(Act("import", name))

    def use_modules(self, names: Iterable[str]) -> None:
        """Whoever names a module means to use it, and so to open the plug-ins that it needs."""
        for module in filter(None, map(self.environment.finder.find, names)):
            self._loads.label = f"first use of {module.name}"
            with suppress(Raised):
                self.process.open_plug_ins(module)

    def run_script(self, script: Module) -> None:
        self.process.is_in_own_code = True
        self._run_for_user([script], os.path.basename(script.path))
        self.process.is_in_own_code = False

    def _run_for_user(self, modules: list[Module], label: str) -> None:
        self._loads.label = label
        try:
            self.run_modules(modules)
        except Raised as error:
            self._loads.blame(error.causes)

    def finish(self, is_runtime: Callable[[ElfFile], bool]) -> dict[int, Module]:
        """Add what the imported packages may load once they are used, or by ways that reading does not reveal.

        Returns the steps that load extension modules which no code was seen to import, each with its project.
        """
        environment, loads = self.environment, self._loads
        loads.first_use = "later"
        for module, step in self._at_first_use:
            with self._possibly(f"first use of {module.name}"):
                self._run(self._profile_step(module, step))
        loads.first_use = "unknown"
        for label, modules in self._by_label().items():
            for project, members in environment.projects(modules).items():
                extensions = tuple(each for each in members if each.kind == "extension")
                for required in environment.hidden_imports(project, extensions):
                    with self._possibly(label):
                        self.run_modules([required])
                for member in (each for each in members if environment.names.source(each).has_openers):
                    self._survey(member, label)
        return dict(self._add_unreached(is_runtime))

    def certain_projects(self) -> dict[Module, list[Module]]:
        """The modules that are sure to be imported, by project."""
        certain = (module for module, (sureness, _) in self._reached.items() if sureness >= Chance.CERTAIN)
        return self.environment.projects(certain)

    def modules_for_other_pythons(self) -> Iterator[tuple[Module, list[str]]]:
        """The projects that are sure to be imported, and have extension modules only for another version of Python."""
        finder = self.environment.finder
        for project, members in self.certain_projects().items():
            if not any(each.kind == "extension" for each in members):
                paths = [path for each in project.folders for path in finder.files.below(each, is_named_as_library)]
                if not any(".cpython-" in path and finder.extension_name(os.path.basename(path)) for path in paths):
                    yield project, [path for path in paths if finder.is_for_another_python(os.path.basename(path))]

    def _survey(self, module: Module, label: str) -> None:
        """Follow the functions that may open a library, with unknown arguments, in case they run unseen."""
        home = self.globals_of(module)
        self.process.is_surveying = True
        for offset in home.source.opening_definitions():
            if offset not in home.bound:
                self.catch_up(home, offset)
            for function in _functions(home.bound[offset].values()):
                if function.node not in self.followed and self.environment.reader.opens(function.code):
                    self.steps_left = _STEPS_FOR_A_SURVEY
                    with self._possibly(label):
                        self.follow(function, [], {"": UNKNOWN}, function.outer)
        self.process.is_surveying = False

    def _add_unreached(self, is_runtime: Callable[[ElfFile], bool]) -> Iterator[tuple[int, Module]]:
        """Of the extension modules that were not reached, only those that would bring something new matter."""
        environment, loads = self.environment, self._loads
        tried = {step.path for step in loads.steps if isinstance(step, Load)}
        files = filter(None, map(environment.files.elf, loads.by_path))
        needed = {name for file in files for name in file.needed}
        for label, modules in self._by_label().items():
            for project in environment.projects(modules):
                for path, file in environment.extensions([project], without=tried):
                    if not needed.issuperset(file.needed) or is_runtime(file):
                        needed.update(file.needed)
                        yield len(loads.steps), project
                        with self._possibly(label):
                            self.process.load_extension(path, None)

    def _by_label(self) -> dict[str, list[Module]]:
        modules: dict[str, list[Module]] = {}
        for module, (_, label) in self._reached.items():
            modules.setdefault(label, []).append(module)
        return modules


def _functions(values: Iterable[object]) -> Iterator[Function]:
    """Those among some values, and the methods of the classes among them."""
    for value in list(values):
        if isinstance(value, Function):
            yield value
        elif isinstance(value, Object):
            methods = [each for each in value.attributes.values() if isinstance(each, Function)]
            instance = (Object({}, (value,)),)
            yield from (
                Function(each.node, each.outer, () if each.is_decorated("staticmethod") else instance)
                for each in methods
            )
