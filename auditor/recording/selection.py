"""Choose the processes of a run that are worth a report. Wrapper scripts run dozens of shells and small tools."""

from auditor.loader.machine import SHELL, Machine
from auditor.recording.setting import Setting, is_loadable
from auditor.runtimes.recognition import Recogniser

_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "fish")


def worth_auditing(settings: list[Setting], machine: Machine, recogniser: Recogniser) -> list[Setting]:
    """The command itself and the processes that matter, or failing those the one that loaded most."""
    others = [setting for setting in settings if setting.name not in _SHELLS] or settings
    chosen = [setting for setting in others if setting.is_command or _matters(setting, machine, recogniser)]
    return chosen or sorted(others, key=lambda setting: len(setting.image.files))[-1:]


def _matters(setting: Setting, machine: Machine, recogniser: Recogniser) -> bool:
    """Whether it failed to start, or has a runtime or any library that is not the system's."""
    if not setting.image.started:
        return True
    root, platform = machine.root, machine.platform_of(setting.program or SHELL)
    folders = tuple(f"{root.real(folder)}/" for folder in platform.default_folders if root.is_folder(folder))
    paths = list(map(setting.locate, setting.image.files))
    if any(not root.real(path).startswith(folders) for path in paths):
        return True
    files = (machine.read(path) for path in (setting.program, *paths) if path and is_loadable(path, machine))
    return any(map(recogniser.identities, files))
