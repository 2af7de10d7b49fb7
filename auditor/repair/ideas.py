"""Changes to the surroundings of a process that may rid it of a finding: its variables, preloads and loads.

An idea is only a guess until it has been simulated. ``involved`` are the files that the finding is about.
"""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from auditor.facts.analysis import Analysis, name_of
from auditor.loader.mapped import Mapped
from auditor.loader.root import Root
from auditor.model import Cure, CureKind
from auditor.model.scenario import Scenario
from auditor.runtimes.opening import openings
from auditor.text.globs import words
from auditor.text.printable import decoded

PRELOAD, SEARCH_PATH = "LD_PRELOAD", "LD_LIBRARY_PATH"
NEVER_PRELOAD = "never-preload"
"""The trait of the files that no cure may preload."""
_SEPARATORS = {PRELOAD: re.compile("[: ]"), SEARCH_PATH: re.compile("[:;]")}
_MOST_LOADS = 20
"""How many of the loads that lead to a finding are tried in another place or mode."""


class Idea(Struct, frozen=True, eq=False):
    """``cure`` says it in words. The variables that it comes to are worked out from what ``change`` does."""

    cure: Cure
    change: Callable[[Scenario], Scenario] = lambda scenario: scenario
    change_files: Callable[[Root], Root] | None = None
    edited_file: str | None = None
    """If that is all that it changes, the real path. Only the processes that load it are affected."""

    def cure_for(self, scenario: Scenario) -> Cure:
        if self.cure.kind not in ("undo", "variable", "preload"):
            return self.cure
        return with_variables(self.cure, scenario.env, self.change(scenario).env)


def with_variables(cure: Cure, before: Mapping[str, str], after: Mapping[str, str]) -> Cure:
    """A cure that turns one set of variables into another."""
    changed = (name for name in {**before, **after} if before.get(name) != after.get(name))
    env = {decoded(name): decoded(after[name]) if name in after else None for name in changed}
    unset = [name for name, value in env.items() if value is None]
    exports = [f"{shlex.quote(name)}={shlex.quote(value)}" for name, value in env.items() if value is not None]
    commands = [f"unset {shlex.join(unset)}"] * bool(unset) + [f"export {' '.join(exports)}"] * bool(exports)
    return replace(cure, env=env, command="\n".join(commands) or None)


def setting(kind: CureKind, text: str, values: Mapping[str, str | None]) -> Idea:
    """Set variables, or with None unset them. A list of files or folders gains the value at its start."""

    def change(scenario: Scenario) -> Scenario:
        env = dict(scenario.env)
        for name, value in values.items():
            if value is None:
                env.pop(name, None)
            elif name in _SEPARATORS:
                env[name] = ":".join(dict.fromkeys([*value.split(":"), *_entries(scenario, name)]))
            else:
                env[name] = value
        return replace(scenario, env=env)

    return Idea(Cure(text=decoded(text), kind=kind), change)


def _entries(scenario: Scenario, name: str) -> list[str]:
    return _SEPARATORS[name].split(scenario.env[name]) if scenario.env.get(name) else []


def _without_entries(name: str, entries: Collection[str], scenario: Scenario) -> Scenario:
    rest = ":".join(each for each in _entries(scenario, name) if each not in entries)
    env = {key: value for key, value in scenario.env.items() if key != name}
    return replace(scenario, env=env | {name: rest} if rest else env)


def undoings(analysis: Analysis, involved: Collection[Mapped]) -> Iterator[Idea]:
    """Take back each preload, and each folder of the search path that a file comes from."""
    scenario, objects = analysis.scenario, analysis.process.objects
    preloads = [each for each in objects if each.found_via == "preload"]
    used = [each for each in objects if each.found_via == "ld_library_path"]
    ranked = []
    for entry in filter(None, _entries(scenario, PRELOAD)):
        brought = [member for each in preloads if each.name == entry for member in each.closure()]
        ranked.append((brought, f"Take {os.path.basename(entry)} out of {PRELOAD}.", PRELOAD, entry))
    for entry in _entries(scenario, SEARCH_PATH):
        folder = os.path.normpath(os.path.join(scenario.cwd or analysis.process.platform.root.cwd, entry))
        if brought := [each for each in used if f"{os.path.normpath(each.origin)}/".startswith(f"{folder}/")]:
            ranked.append((brought, f"Take {entry or 'the empty entry'} off {SEARCH_PATH}.", SEARCH_PATH, entry))
    for _, text, name, entry in sorted(ranked, key=lambda each: not any(map(involved.__contains__, each[0]))):
        yield Idea(Cure(text=decoded(text), kind="undo"), partial(_without_entries, name, [entry]))
    for name in _SEPARATORS:
        if len(entries := [each[3] for each in ranked if each[2] == name]) > 1:
            cure = Cure(text=decoded(f"Take {' and '.join(entries)} out of {name}."), kind="undo")
            yield Idea(cure, partial(_without_entries, name, entries))


def unsettings(names: Iterable[str]) -> Iterator[Idea]:
    """Do without each of some variables, other than those lists."""
    return (setting("undo", f"Run without {name}.", {name: None}) for name in names if name not in _SEPARATORS)


def layer_choices(analysis: Analysis, openers: Collection[Mapped]) -> Iterator[Idea]:
    """Give each value to the variables by which runtimes choose their layers."""
    for mapped in openers:
        for opening in openings(analysis.recogniser, mapped):
            # A layer that comes with an OpenMP runtime obeys the usual thread variables, so it is tried first.
            choices = sorted(opening.choices, key=lambda choice: -len(words(choice.open)))
            for value in (value for choice in choices for value in words(choice.values)[:1]):
                if opening.variable:
                    text = f"Have {name_of(mapped)} choose its {value} layer."
                    yield setting("variable", text, {opening.variable: value})


def preloads(analysis: Analysis, involved: Collection[Mapped]) -> Iterator[Idea]:
    """Put a runtime ahead of everything: its main file, or all its files but the threading layer that wins."""
    for runtime in analysis.inventory.runtimes:
        if runtime.linkage == "shared" and any(map(involved.__contains__, runtime.members)):
            layers = [mapped for mapped in runtime.members if mapped is not runtime.threading_part]
            for files in filter(None, ([runtime.main], layers)):
                yield from preloading(analysis, runtime.signature.name, files)


def preloading(analysis: Analysis, title: str, files: list[Mapped]) -> Iterator[Idea]:
    """A file that starts before the rest cannot borrow from it, so the libraries that it uses unlinked come too."""
    process = analysis.process
    there = {member for each in files for member in each.closure()}
    there.update(process.main.closure() if analysis.has_known_host else ())
    used = (process.by_file[file] for each in files for file in each.bindings.providers)
    unlinked = [each for each in dict.fromkeys(used) if each not in there and _is_plain_library(analysis, each)]
    if all(may_preload(analysis, each) for each in (*files, *unlinked)):
        yield setting("preload", f"Preload {title}.", {PRELOAD: ":".join(each.path for each in (*files, *unlinked))})


def _is_plain_library(analysis: Analysis, mapped: Mapped) -> bool:
    """One of the system, or a thread pool. Any other provider has only got in ahead of the file's own."""
    runtime = analysis.recogniser.as_runtime(mapped.file)
    is_pool = runtime is not None and runtime.signature.kind in analysis.catalog.thread_pools
    return is_pool or (runtime is None and analysis.process.platform.is_system(mapped.path))


def may_preload(analysis: Analysis, mapped: Mapped) -> bool:
    """The variable has no way to quote its separators."""
    is_library = not mapped.file.is_program and not _SEPARATORS[PRELOAD].search(mapped.path)
    return is_library and NEVER_PRELOAD not in analysis.traits(mapped)


def load_changes(analysis: Analysis, involved: Collection[Mapped]) -> Iterator[Idea]:
    """Make a load that leads to the files first, or last, or in the other mode."""
    steps = analysis.scenario.steps
    groups = (group for group in analysis.process.groups if any(map(involved.__contains__, group.members)))
    loads = [group.load for group in groups if group.load and group.load in steps]
    for load in loads[::-1][:_MOST_LOADS]:
        name = decoded(load.label or os.path.basename(load.path))
        others = tuple(step for step in steps if step is not load)
        for place, moved in {"before": (load, *others), "after": (*others, load)}.items():
            if moved != steps:
                cure = Cure(text=f"Load {name} {place} the other libraries.", kind="order")
                yield Idea(cure, partial(replace, steps=moved))
        mode = "local" if load.mode != "local" else "global"
        changed = tuple(replace(step, mode=mode) if step is load else step for step in steps)
        yield Idea(Cure(text=f"Open {name} with RTLD_{mode.upper()}.", kind="mode"), partial(replace, steps=changed))
