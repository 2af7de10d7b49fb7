"""Work out where a traced image ran: its program, working folder and environment."""

import os
from collections.abc import Callable
from shutil import which

from msgspec import Struct

from auditor.errors import TargetError
from auditor.loader.machine import Machine
from auditor.recording.command import Outcome, Traced
from auditor.recording.procfs import kept_variables
from auditor.recording.trace import Image


class Setting(Struct, frozen=True, kw_only=True):
    image: Image
    is_command: bool
    program: str | None
    """None if it cannot be found, or is gone."""
    folders: list[str]
    """The working folders that it may have had, starting with its first."""
    env: dict[str, str]
    changed: dict[str, str]
    """The variables that it set itself."""

    @property
    def name(self) -> str:
        return os.path.basename(self.image.program)

    def locate(self, name: str) -> str:
        """The absolute path of a file that the process named."""
        paths = [_joined(folder, name) for folder in self.folders]
        return next(filter(os.path.exists, paths), paths[0])


def settings_of(outcome: Outcome, launch_env: dict[str, str], machine: Machine) -> list[Setting]:
    """Of the images that ran or tried to. Under ldd the loader only lists files."""
    ran = [each for each in outcome.traced if each.image.started or not each.image.by_loader]
    folders = list(dict.fromkeys([os.getcwd(), *(sighting.cwd for each in ran for sighting in each.sightings)]))
    return [_setting(traced, launch_env, folders, machine) for traced in ran]


def _setting(traced: Traced, launch_env: dict[str, str], all_folders: list[str], machine: Machine) -> Setting:
    """From sightings if there are any. Otherwise it is as the command was started, unless the trace differs."""
    image, seen = traced.image, traced.sightings
    likely = sorted(all_folders, key=lambda folder: not os.path.isfile(_joined(folder, image.program)))
    folders = list(dict.fromkeys([*(sighting.cwd for sighting in seen), *likely]))
    named = (
        _joined(folders[0], image.program)
        if "/" in image.program
        else which(image.program, path=launch_env.get("PATH"))
    )
    candidates = [sighting.executable for sighting in seen[:1] if not image.by_loader]
    if named:
        candidates.append(_joined(folders[0], named))
    program = next((machine.root.real(path) for path in candidates if is_loadable(path, machine)), None)
    env = dict(seen[0].env) if seen else kept_variables(launch_env)
    if image.by_loader or not seen:
        if image.library_path is not None:
            _correct(env, "LD_LIBRARY_PATH", image.library_path, lambda each: _existing(each, folders[0]))
        if program:
            _correct(env, "LD_PRELOAD", _preloads(image, program, machine), lambda each: " ".join(each).split())
    changed = {name: value for sighting in seen for name, value in sighting.changed.items()}
    return Setting(
        image=image, is_command=traced.is_command, program=program, folders=folders, env=env, changed=changed
    )


def is_loadable(path: str, machine: Machine) -> bool:
    """A path into /proc named a descriptor of a process that is gone."""
    try:
        return not path.startswith(("/proc/", "/dev/fd/")) and bool(machine.platform_of(path))
    except TargetError:
        return False


def _joined(folder: str, name: str) -> str:
    return os.path.join(folder, name.removeprefix("./"))


def _correct(env: dict[str, str], name: str, traced: list[str], effective: Callable[[list[str]], list[str]]) -> None:
    """Keep the variable's own text if it has the effect that the trace shows."""
    assumed = env[name].split(":") if env.get(name) else []
    if effective(traced) != effective(assumed):
        env.pop(name, None)
        if effective(traced):
            env[name] = ":".join(effective(traced))


def _existing(folders: list[str], cwd: str) -> list[str]:
    """This drops the hwcaps subfolders too, except those that are there to be searched."""
    distinct = dict.fromkeys(folder.rstrip("/") or folder or "." for folder in folders)
    return [folder for folder in distinct if os.path.isdir(os.path.join(cwd, folder))]


def _preloads(image: Image, program: str, machine: Machine) -> list[str]:
    """The trace does not mark preloads, but the program's own needs come after them, in their order."""
    needs = machine.read(program).needed
    requests = list(image.requests)
    while requests and requests[-1] in needs:
        del needs[needs.index(requests.pop()) :]
    for_all = machine.platform_of(program).preloads
    return [name for name in requests if name not in for_all]
