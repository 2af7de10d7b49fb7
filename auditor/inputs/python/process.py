"""What Python code can do to its process: open libraries, change how modules are opened, and set variables."""

import os
from collections.abc import Sequence
from string import Template
from typing import Literal, NamedTuple

from msgspec.structs import replace

from auditor.inputs.python.environment import Environment
from auditor.inputs.python.finder import Module
from auditor.inputs.python.handlers import Handler
from auditor.inputs.python.loads import Chance, Loads, has_flag, modes_of
from auditor.inputs.python.operations import RTLD
from auditor.inputs.python.scopes import Place
from auditor.inputs.python.values import (
    HOLE,
    UNKNOWN,
    Compiled,
    Raised,
    Value,
    choices,
    either,
    is_known,
    text_of,
)
from auditor.model.scenario import Load, Mode, SetVariable, Unread

Verb = Literal["import", "try-import", "open", "set", "search"]
FLAGS: dict[Mode, int] = {"local": 0, "global": RTLD["RTLD_GLOBAL"], "deepbind": RTLD["RTLD_DEEPBIND"]}


class Act(NamedTuple):
    """Something that the user's own code, or command, does to the process."""

    verb: Verb
    """An import is only tried if it may not happen, or if the code carries on without it."""
    name: str
    """Of the module, file, variable, or folder to search for modules."""
    value: int | str | None = None
    """The flags of dlopen, or the variable's new value."""
    source: str | None = None
    """The statement, as ``path:line``."""


class Process:
    def __init__(self, environment: Environment, loads: Loads) -> None:
        self.loads = loads
        self.chance = Chance.CERTAIN
        """How sure it is that the code at hand runs."""
        self.is_quiet = False
        """Whether code is followed only for its values, so that it changes nothing."""
        self.is_surveying = False
        """Whether the code at hand was not seen to run, and is followed only for what it could open."""
        self.is_in_own_code = False
        """Whether a script is running, and not one of the installed modules that it imports."""
        self.acts: list[Act] = []
        self.undecided_imports: list[str] = []
        """The lines of a script whose imports may not run, and have no handler."""
        self.takes_branches = False
        """Whether those are taken to run."""
        self.unseen: dict[str, str] = {}
        """Why each of some files or lines cannot be followed, though the process cannot do without it."""
        self.plug_ins: list[Load] = []
        """The certain loads that come with a call, and not with an import."""
        self.handlers: list[Handler] = []
        """Those of every ``try`` that the code at hand runs in."""
        self.flags: Value = RTLD["RTLD_NOW"]
        self.changes = 0
        """Counts whatever code does that outlasts its statement, other than to bind that statement's own names."""
        self.opens = 0
        """Counts the calls that open a library, or try to."""
        self.certain_opens = 0
        self.opening_projects: set[Module] = set()
        self.from_profile: dict[str, int] = {}
        """The steps that only a profile has asked for so far, by path."""
        self._environment = environment
        self._variables: dict[Value, Value] = dict(environment.variables)
        self._changed: dict[str, str | None] = {}
        self._flags_set_at: Place | None = None

    def source(self, place: Place | None) -> str | None:
        if place is None or place.module.kind != "source":
            return None
        line = self._environment.names.source(place.module).line(place.offset, place.line)
        return f"{self._environment.files.root.display(place.module.path)}:{line}"

    def catches(self, error: Raised, and_carries_on: bool = False) -> bool:
        return any(each.kinds & error.kinds and each.carries_on >= and_carries_on for each in self.handlers)

    def set_flags(self, flags: Value, place: Place) -> None:
        if not self.is_quiet and not self.is_surveying:
            self.flags, self._flags_set_at = flags, place
            self.changes += 1

    def variables_for(self, names: list[Value]) -> dict[Value, Value]:
        """All the variables, for code that looks up those ``names``."""
        self._environment.tested_variables.update(each for one in names for each in choices(one) if type(each) is str)
        return self._variables

    def changed_variables(self) -> tuple[tuple[str, str | None], ...]:
        """The variables that code has set, among those that any code is known to test. An unknown value is None."""
        return tuple(each for each in self._changed.items() if each[0] in self._environment.tested_variables)

    def set_variable(self, name: Value, value: Value, override: bool = True) -> None:
        if self.is_quiet or self.is_surveying or not isinstance(name, str):
            return
        is_sure = self.chance is Chance.CERTAIN and isinstance(value, str) and is_known((name, value))
        self.changes += 1
        if override or name not in self._variables:
            self._variables[name] = value if is_sure else UNKNOWN
            self._changed[name] = value if is_sure else None
        if is_sure:
            self.loads.steps.append(SetVariable(name=name, value=value, override=override))
            self._act("set", name, self._changed.get(name, self._variables[name]))

    def unset_variable(self, name: Value) -> None:
        """A script that does not name the variable may be undoing what any import has set."""
        if self.is_quiet or self.is_surveying:
            return
        for each in [name] if isinstance(name, str) else list(self._changed) * self.is_in_own_code:
            is_sure = each is name and self.chance is Chance.CERTAIN
            if each in self._variables:
                self.set_variable(each, "" if is_sure else UNKNOWN)
            if is_sure:
                self._variables.pop(each, None)

    def add_imports(self, modules: Sequence[Module], place: Place) -> None:
        """The user's own code imports some modules, which come with their parents."""
        self.changes += 1
        is_guarded = self.catches(Raised("ImportError"), and_carries_on=True)
        verb: Verb = "import" if self.chance is Chance.CERTAIN and not is_guarded else "try-import"
        if verb == "try-import" and not is_guarded and not self._environment.names.is_standard(modules[0]):
            self.undecided_imports += filter(None, [self.source(place)])
        flags = self.flags if isinstance(self.flags, int) else None
        parents = {module.name.rpartition(".")[0] for module in modules}
        for name in (module.name for module in modules if module.name not in parents):
            if not any(act.name == name and act.verb in ("import", verb) for act in self.acts):
                self.acts.append(Act(verb, name, flags, self.source(place)))

    def note_absent(self, name: str, place: Place) -> None:
        """A script that needs a module which is not there is probably meant for another environment."""
        is_sure = self.chance is Chance.CERTAIN and not self.is_quiet
        if is_sure and self.is_in_own_code and (source := self.source(place)):
            self.unseen[source] = self._environment.finder.describe_absent(name)

    def add_to_module_path(self, folder: Value) -> None:
        if self.is_in_own_code and not self.is_quiet and HOLE not in (text := text_of(folder)):
            root = self._environment.files.root
            if root.is_folder(path := os.path.join(root.cwd, text)):
                self.acts.append(Act("search", root.real(path)))

    def _act(self, verb: Verb, name: str, value: Value) -> None:
        if self.is_in_own_code and isinstance(value, int | str):
            self.acts.append(Act(verb, name, value))

    def load_extension(self, path: str, place: Place | None) -> None:
        is_certain = self.chance is Chance.CERTAIN
        mode = self.loads.mode(self.flags, self.source(self._flags_set_at) if self._is_open(self.flags) else None)
        is_lazy = has_flag(self.flags, "RTLD_LAZY")
        if self._flags_set_at and is_certain and modes_of(self.flags) != {"local"}:
            self._outrank_profile(path, mode, place)
        self.add(Load(path=path, mode=mode, lazy=is_lazy, certain=is_certain), "ImportError", place)

    def open(self, path: Value, flags: Value, place: Place) -> Value:
        """A call of dlopen through ctypes or cffi. Where the path is not settled, each candidate is possible."""
        path = self._likeliest(path)
        texts = [text_of(each) for each in choices(path) if each not in (None, "")]
        if not texts or has_flag(flags, "RTLD_NOLOAD"):
            return UNKNOWN
        is_settled = len(choices(path)) == 1 and HOLE not in texts[0] and texts[0].isprintable()
        if self.is_quiet:
            return Compiled(self._tidy(texts[0])) if is_settled else UNKNOWN
        self.opens += 1
        self.changes += 1
        paths = [self._tidy(texts[0])] if is_settled else self._candidates(texts, place)
        is_certain = is_settled and self.chance is Chance.CERTAIN
        self.certain_opens += is_certain
        if not self.is_surveying:
            self.opening_projects.add(self._environment.finder.project(place.module))
            if not is_settled and self.chance is Chance.CERTAIN:
                self.note("path", place)
        for each in paths if is_certain else filter(self._environment.libraries.exists, paths):
            # A wrong guess in the global scope would change how everything after it binds.
            is_guess = self.is_surveying or HOLE in map(os.path.basename, texts)
            self._open_one(each, 0 if is_guess else flags, is_certain, place)
        return either(map(Compiled, paths)) if is_settled else UNKNOWN

    def note_not_found(self, name: str, place: Place, earlier_failures: int) -> None:
        """A search for a library has failed, and is to blame if its module gives up. A loop's first name will do."""
        if self.chance is not Chance.CERTAIN or self.is_quiet or self._environment.libraries.exists(name):
            return
        self.changes += 1
        loads, source = self.loads, self.source(place)
        failed = (loads.steps[position] for position in loads.failed[earlier_failures:])
        if not any(isinstance(each, Load) and each.source == source for each in failed):
            loads.add_failed(Load(path=name, caller=self._ctypes(), source=source), is_absent=True)

    def open_plug_ins(self, module: Module, function: str | None = None) -> None:
        """Those that a profile gives for a call of one function of a module, or of any."""
        files = self._environment.files
        for plug_in in () if self.is_quiet else self._environment.profiles.plug_ins(module):
            template = Template(plug_in.open)
            variables = plug_in.defaults | self.variables_for(list(template.get_identifiers()))
            path = template.safe_substitute({name: text_of(value) for name, value in variables.items()})
            openers = files.glob(module.folder, plug_in.by)
            if function in (None, plug_in.on_call) and openers and files.is_file(path):
                caller, is_certain = files.root.real(openers[0]), self.chance is Chance.CERTAIN
                self.changes += 1
                self.add(load := Load(path=path, lazy=True, caller=caller, certain=is_certain), "OSError", None)
                self.plug_ins += [replace(load, label=self.loads.label)] * is_certain

    def note(self, what: Value, place: Place) -> None:
        self.changes += 1
        if source := self.source(place):
            self.loads.unread[Unread(source=source, what=what, label=self.loads.label)] = None

    def add(self, load: Load, error: str, place: Place | None, is_absent: bool = False) -> None:
        failure = Raised(error)
        if self.handlers and self._environment.libraries.exists(load.path):
            self.loads.installed.add(load.path)
        if load.certain and not self.catches(failure, and_carries_on=True):
            self.loads.required.add(load.path)
        if not self.loads.is_needless(load.path, load.mode, load.certain):
            self.loads.add(replace(load, source=self.source(place)), error, self.catches(failure), is_absent)

    def _open_one(self, path: str, flags: Value, is_certain: bool, place: Place) -> None:
        mode = self.loads.mode(flags, self.source(place) if self._is_open(flags) else None)
        if is_certain and len(modes_of(flags)) == 1:
            self._outrank_profile(path, mode, place)
        load = Load(path=path, mode=mode, certain=is_certain, caller=None if "/" in path else self._ctypes())
        self.add(load, "OSError", place, is_absent="/" in path and not self._environment.files.is_file(path))
        if is_certain:
            self._act("open", path, FLAGS[mode])

    def _is_open(self, flags: Value) -> bool:
        return len(modes_of(flags)) > 1 and self.chance is Chance.CERTAIN

    def _outrank_profile(self, path: str, mode: Mode, place: Place | None) -> None:
        """What the source plainly says counts, and not the profile."""
        if (position := self.from_profile.pop(path, None)) is not None:
            self.loads.correct(position, mode=mode, source=self.source(place))

    def _likeliest(self, path: Value) -> Value:
        """One file that exists is preferred to files of its name in unknown folders, as those of editable installs."""
        texts = list(map(text_of, choices(path)))
        known = [text for text in texts if HOLE not in text]
        is_one_file = len(texts) > len(known) == 1 and len(set(map(os.path.basename, texts))) == 1
        return known[0] if is_one_file and "/" in known[0] and self._environment.files.is_file(known[0]) else path

    def _candidates(self, texts: list[str], place: Place) -> list[str]:
        environment = self._environment
        if self.is_surveying and environment.finder.project(place.module) in self.opening_projects:
            texts = [text for text in texts if os.path.basename(text) != HOLE]
        libraries = environment.libraries
        found = (libraries.candidates(place.module, text) if HOLE in text else [self._tidy(text)] for text in texts)
        return list(dict.fromkeys(path for paths in found for path in paths if path.isprintable()))

    def _tidy(self, path: str) -> str:
        """A path without ``..`` and the like, unless that would make it another file."""
        root = self._environment.files.root
        if "/" not in path or not path.isprintable():
            return path
        whole = os.path.join(root.cwd, path)
        short = os.path.normpath(whole)
        return short if short == whole or root.real(short) == root.real(whole) else whole

    def _ctypes(self) -> str | None:
        """The file that calls dlopen for ctypes, unless that is the interpreter itself."""
        module = self._environment.finder.find("_ctypes")
        return self._environment.files.root.real(module.path) if module and module.path in self.loads.by_path else None
