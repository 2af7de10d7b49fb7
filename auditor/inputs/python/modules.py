"""Run modules in the order in which Python would: their profiles, their source and their compiled code."""

from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from auditor.catalog.profiles import ProfileStep
from auditor.inputs.python.environment import Environment
from auditor.inputs.python.finder import Module
from auditor.inputs.python.loads import Attempt, Chance, Loads
from auditor.inputs.python.names import Code
from auditor.inputs.python.process import Process
from auditor.inputs.python.reader import Effects
from auditor.inputs.python.scopes import Frame, Globals, Place
from auditor.inputs.python.source import plain_import
from auditor.inputs.python.state import Running
from auditor.inputs.python.statements import Statements
from auditor.inputs.python.values import Exhausted, Raised
from auditor.model.scenario import Load, Step

_Wanted = Iterator[tuple[Module, Place | None]]
"""The modules that a running module imports next, each with the statement that does so."""
_UNREACHED = (Chance.REMOTE, "")


class Modules(Statements):
    """Runs each module once.

    A module that was only possible is imported again once it becomes certain, which makes its loads certain too. A load
    works unless it is listed in ``failing``. ``global_names`` gives the names of the files that some steps leave in the
    global scope. If it ``repeats_guarded``, a module that ran under a handler runs again once it has none.
    """

    def __init__(
        self,
        environment: Environment,
        failing: Container[Attempt] = (),
        global_names: Callable[[list[Step]], Iterable[str]] = lambda _: (),
        unknown_is_global: bool = False,
        repeats_guarded: bool = False,
    ) -> None:
        super().__init__(environment, Process(environment, Loads(failing, unknown_is_global)))
        self._loads = self.process.loads
        self._global_names = global_names
        self._repeats_guarded = repeats_guarded
        self._reached: dict[Module, tuple[int, str]] = {}
        self._lacking: dict[Module, Raised] = {}
        """The modules that cannot be imported, for want of another."""
        self._relied_on: dict[tuple[Module, int], None] = {}
        """The modules that the running statement has found to be imported already, and how surely."""
        self._at_first_use: list[tuple[Module, ProfileStep]] = []

    def import_modules(self, modules: Sequence[Module], frame: Frame) -> None:
        environment, process = self.environment, self.process
        if process.is_quiet or process.is_surveying or process.chance is Chance.REMOTE or not modules:
            return
        is_own_import = process.is_in_own_code and environment.is_users_own(frame.home.module)
        if not is_own_import or any(map(environment.is_users_own, modules)):
            self.run_modules(modules, frame.place)
            return
        process.add_imports(modules, frame.place)
        saved = self._loads.label, process.is_in_own_code, process.chance
        self._loads.label, process.is_in_own_code = f"import {modules[-1].name}", False
        is_assumed = process.takes_branches and not process.catches(Raised("ImportError"), and_carries_on=True)
        process.chance = Chance.CERTAIN if is_assumed else process.chance
        try:
            self.run_modules(modules, frame.place)
        except Raised as error:
            self._loads.blame(error.causes * is_assumed)
            raise
        finally:
            self._loads.label, process.is_in_own_code, process.chance = saved

    def run_modules(self, modules: Iterable[Module], place: Place | None = None) -> None:
        self._run(_each(modules, place))

    def _run(self, wanted: _Wanted) -> None:
        """Keeps a stack of its own, since plain imports nest more deeply than Python's recursion allows."""
        stack = [wanted]
        try:
            while stack:
                for module, place in stack[-1]:
                    if self._is_new(module):
                        self.process.changes += 1
                        lack = self._lacking.get(module)
                        if lack and self.process.catches(lack, and_carries_on=True):
                            raise lack
                        stack.append(self._module(module, place))
                        break
                else:
                    stack.pop()
        except BaseException as error:
            for running in reversed(stack):
                if isinstance(running, Generator):
                    with suppress(type(error), StopIteration):
                        running.throw(error)
            raise

    def matters(self, effects: Effects) -> bool:
        process = self.process
        if effects.may_do_anything or process.is_quiet or process.is_surveying:
            return effects.may_do_anything or bool(effects.imports)
        return process.chance is not Chance.REMOTE and any(map(self._is_new, effects.imports))

    def _is_new(self, module: Module) -> bool:
        sureness = self._sureness()
        if module in self._reached and self._reached[module][0] >= sureness:
            self._relied_on[module, sureness] = None
            return False
        return True

    def _sureness(self) -> int:
        process = self.process
        if self._repeats_guarded and process.chance is Chance.CERTAIN:
            return process.chance + (not process.catches(Raised("ImportError"), and_carries_on=True))
        return process.chance

    def _module(self, module: Module, place: Place | None) -> _Wanted:
        loads, profile = self._loads, self.environment.profiles.get(module.name)
        saved, earlier = (self.running, loads.first_use), len(loads.failed)
        self._reached[module] = self._sureness(), loads.label
        self.running = Running(earlier)
        if profile and profile.calls_at_import:
            loads.first_use = "now"
        try:
            for step in profile.steps if profile else ():
                if step.at == "use":
                    self._at_first_use.append((module, step))
                else:
                    yield from self._profile_step(module, step)
            yield from self._extension(module, place) if module.kind == "extension" else self._source(module)
        except Raised as error:
            self._reached.pop(module, None)
            if not error.causes:
                self._lacking[module] = error
            raise
        finally:
            self.running, loads.first_use = saved
        if len(loads.failed) > earlier:
            self._insist_on_main_libraries(module, loads.failed[earlier:])

    def _source(self, module: Module) -> _Wanted:
        home = self.globals_of(module, afresh=True)
        for offset, modules, effects in self.environment.reader.actions(module):
            home.position = offset
            if modules is None:
                if self.matters(effects):
                    self._evaluate_unless_idle(home, offset)
                continue
            for each in modules:
                if self._is_new(each):
                    yield each, Place(module, offset)
        home.position = len(home.source.text)

    def _evaluate_unless_idle(self, home: Globals, offset: int) -> None:
        """A statement that changed nothing in another order of imports does nothing here, if the same holds."""
        process, idle = self.process, self.environment.idle_statements
        key = home.module, offset, process.chance, process.catches(Raised("ImportError"), and_carries_on=True)
        needs = idle.get((key, process.changed_variables()))
        if needs is not None and all(self._reached.get(each, _UNREACHED)[0] >= sureness for each, sureness in needs):
            return
        self._relied_on, changes = {}, process.changes
        self._evaluate(home, offset)
        if process.changes == changes:
            idle[key, process.changed_variables()] = self._relied_on
        self._relied_on = {}

    def _evaluate(self, home: Globals, offset: int) -> None:
        """An exception that no failed load explains and no handler expects is taken for a misreading."""
        try:
            if self.run_top_level(home, offset):
                return
        except Raised as error:
            if error.causes or self.process.catches(error, and_carries_on=True):
                raise
            self.process.changes += 1  # Under another handler it would be raised.
            return
        place, reader = Place(home.module, offset), self.environment.reader
        code = Code(home.module, home.source.tree(offset)[0].text)
        if self.process.chance is Chance.CERTAIN and reader.leads_to_opener(code):
            self.process.note("code", place)
        self._possibly_import(code, place)

    def _extension(self, module: Module, place: Place | None) -> _Wanted:
        for path in module.opened_first:
            self.process.add(Load(path=path, certain=self.process.chance is Chance.CERTAIN), "OSError", place)
        self.process.load_extension(module.path, place)
        yield from self._cython_source(module)
        for found, is_certain in self.environment.compiled_imports(module):
            if is_certain:
                yield found, place
            elif found not in self._reached:
                with self._possibly():
                    self.run_modules([found], place)

    def _cython_source(self, module: Module) -> _Wanted:
        """Many packages ship the source beside a Cython module. Its top-level imports are written as in Python."""
        reader, names = self.environment.reader, self.environment.names
        for source in names.cython_sources(module):
            home = Globals(module, source)
            for offset, text in source.statements:
                if " cimport " in text:
                    continue
                if found := plain_import(text):
                    yield from _each(reader.imported_by(module, found), None)
                elif text.startswith("try:"):
                    self._evaluate(home, offset)
                elif text.startswith("if ") and "TYPE_CHECKING" not in text:
                    self._possibly_import(Code(module, text))
        # A Python file of the same name may be what was compiled, or only a slower stand-in.
        for _, text in names.beside(f"{module.stem}.py").statements:
            self._possibly_import(Code(module, text))

    def _possibly_import(self, code: Code, place: Place | None = None) -> None:
        with self._possibly():
            self.run_modules(self.environment.reader.imported_anywhere(code), place)

    @contextmanager
    def _possibly(self, label: str | None = None) -> Iterator[None]:
        """Follow code that may never run. Whatever it raises, and whatever flags it leaves, count for nothing."""
        saved = self.process.flags, self._loads.label
        self._loads.label = label or self._loads.label
        with self.perhaps(), suppress(Raised, Exhausted, RecursionError):
            yield
        self.process.flags, self._loads.label = saved

    def _insist_on_main_libraries(self, module: Module, failed: list[int]) -> None:
        loads = self._loads
        for position in failed:
            path = step.path if isinstance(step := loads.steps[position], Load) else ""
            if self.environment.is_main_library(module, path) and not loads.is_needless(path, "local", True):
                loads.blame([position])

    def _profile_step(self, module: Module, step: ProfileStep) -> _Wanted:
        if step.if_set and not self.environment.variables.get(step.if_set):
            return
        if step.if_global and not any(
            fnmatchcase(each, step.if_global) for each in self._global_names(self._loads.steps)
        ):
            return
        if step.set is not None:
            for value in self.environment.files.glob(module.folder, step.to_path) if step.to_path else [step.to]:
                self.process.set_variable(step.set, value, step.override)
        elif step.open is not None:
            self.process.opening_projects.add(self.environment.finder.project(module))
            for path in self.environment.files.glob(module.folder, step.open) if "/" in step.open else [step.open]:
                self._load_by_profile(path, step, "OSError")
        elif step.import_ is not None:
            lineage = self.environment.finder.lineage(step.import_)
            if lineage and lineage[-1].kind == "extension" and step.mode != "local":
                self._load_by_profile(lineage[-1].path, step, "ImportError")
            yield from _each(lineage, None)

    def _load_by_profile(self, path: str, step: ProfileStep, error: str) -> None:
        position, is_certain = len(self._loads.steps), self.process.chance is Chance.CERTAIN
        self.process.add(Load(path=path, mode=step.mode, lazy=step.lazy, certain=is_certain), error, None)
        if len(self._loads.steps) > position:
            self.process.from_profile[path] = position


def _each(modules: Iterable[Module], place: Place | None) -> _Wanted:
    return ((module, place) for module in modules)
