"""Write down what traced processes did, as scenarios."""

import os
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from auditor.loader.machine import Machine
from auditor.printable import decoded
from auditor.recording.history import Call, stages
from auditor.recording.setting import Setting, is_loadable
from auditor.recording.trace import Image, Open
from auditor.runtimes.recognition import Recogniser
from auditor.scenario import Load, Scenario, SetVariable


class Transcript:
    """The scenarios of one run, and the files that they must do without."""

    def __init__(self, settings: list[Setting], has_failed: bool, machine: Machine, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._machine = machine
        self._has_failed = has_failed
        self.lost: dict[str, None] = {}
        """Programs and libraries that were mapped, and cannot be found now."""
        self.scenarios = _distinct([scenario for setting in settings for scenario in self._scenarios(setting)])

    def _scenarios(self, setting: Setting) -> Iterator[Scenario]:
        image = setting.image
        if not setting.program:
            self.lost[image.program] = None
        title = f"fork of {setting.name}" if image.is_fork else setting.name
        changes = [SetVariable(name=name, value=value) for name, value in sorted(setting.changed.items())]
        fatal = _last_failure(image) if self._has_failed else None
        for stage in stages(image.events):
            loads = self._loads([call for call in stage.calls if not self._is_probe(call, setting)], setting, fatal)
            if setting.program or any(load.certain for load in loads):
                yield Scenario(
                    name=f"{title}, until it unloads {os.path.basename(stage.ended_by)}" if stage.ended_by else title,
                    key=setting.name,
                    program=setting.program,
                    steps=(*changes, *loads),
                    env=setting.env,
                    inherits_env=False,
                    recorded=True,
                    cwd=setting.folders[0],
                )

    def _is_probe(self, call: Call, setting: Setting) -> bool:
        """Runtimes look for many files that they can do without. Only a failed command's last miss may matter."""
        if not isinstance(call, Open) or call.files:
            return False
        if self._has_failed and call is next(each for each in reversed(setting.image.events) if isinstance(each, Open)):
            return False
        caller = setting.locate(call.caller)
        return is_loadable(caller, self._machine) and bool(self._recogniser.as_runtime(self._machine.read(caller)))

    def _loads(self, calls: list[Call], setting: Setting, fatal: Open | None) -> list[Load]:
        loads: list[Load] = []
        just_opened = None
        for call in calls:
            if isinstance(call, Open):
                load = self._load(call, setting, certain=call.succeeded or call is fatal)
                loads += [load] if load else []
                just_opened = call.files[0] if load and call.files and not call.deepbind else None
            elif call.path == just_opened:
                loads[-1] = replace(loads[-1], mode="global")
            elif is_loadable(path := setting.locate(call.path), self._machine):
                loads.append(Load(path=path, mode="global"))
                just_opened = None
        # A repeat can only be a failure that was tried again.
        return list(dict.fromkeys(loads))

    def _load(self, call: Open, setting: Setting, certain: bool) -> Load | None:
        def is_there(name: str) -> bool:
            return is_loadable(setting.locate(name), self._machine)

        has_token = "$" in call.name
        if call.files and not has_token and not is_there(call.files[0]):
            self.lost[call.files[0]] = None
            return None
        if not call.files and any(map(is_there, call.tried or [call.name])):
            return None  # RTLD_NOLOAD, or another name of a loaded file.
        has_caller = call.caller != setting.image.program and is_there(call.caller)
        return Load(
            path=setting.locate(call.name) if "/" in call.name and not has_token else call.name,
            mode="deepbind" if call.deepbind else "local",
            lazy=call.lazy,
            caller=self._machine.root.real(setting.locate(call.caller)) if has_caller else None,
            certain=certain,
        )


def _last_failure(image: Image) -> Open | None:
    """The dlopen that a failed command probably died of: its last one, if that found a file and could not load it."""
    last = next((event for event in reversed(image.events) if isinstance(event, Open) and event.files), None)
    return last if last and not last.succeeded else None


def _distinct(scenarios: list[Scenario]) -> list[Scenario]:
    """Identical workers count once, and the others are numbered. The name is the key, as it is in a replay."""
    firsts: dict[object, Scenario] = {}
    for each in scenarios:
        firsts.setdefault((each.program, each.steps, each.cwd, *each.env.items()), each)
    counts: Counter[str] = Counter()
    numbered = []
    for each in firsts.values():
        counts[each.name] += 1
        name = decoded(each.name if counts[each.name] == 1 else f"{each.name} #{counts[each.name]}")
        numbered.append(replace(each, name=name, key=name))
    return numbered
