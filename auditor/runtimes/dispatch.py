"""The back ends that a dispatcher, such as FlexiBLAS or libblastrampoline, opens as it is loaded."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from auditor.catalog.signatures import BackEndSettings, Dispatch
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.model.scenario import Load
from auditor.runtimes.evidence import passes
from auditor.runtimes.recognition import Recogniser

_TOP = "\0"
"""Stands for the keys that come before the first section."""


def open_back_ends(process: SimulatedProcess, recogniser: Recogniser, mapped: Mapped) -> None:
    """Simulate the constructor of a file, if it is a dispatcher."""
    for identity in recogniser.identities(mapped.file).values():
        if dispatch := next((each for each in identity.part.dispatches if passes(each.if_, mapped.file)), None):
            for path in _back_ends(process, dispatch, mapped):
                load = Load(path=path, mode=dispatch.mode, lazy=True, caller=mapped.path, certain=mapped.certain)
                process.dlopen(load, mapped)


def _back_ends(process: SimulatedProcess, dispatch: Dispatch, dispatcher: Mapped) -> Iterator[str]:
    env, root = process.env, process.platform.root
    own_folder = os.path.dirname(dispatcher.path)
    listed = filter(None, env.get(dispatch.folders_variable or "", "").split(":"))
    folders = [*map(process.map.search.absolute, listed), *(f"{own_folder}/{each}" for each in dispatch.folders)]

    def located(name: str) -> str | None:
        paths = [process.map.search.absolute(name)] if "/" in name else [f"{each}/{name}" for each in folders]
        return next(filter(root.is_file, paths), None)

    names = [found[found.lastindex or 0] for found in re.finditer(dispatch.pattern, env.get(dispatch.variable, ""))]
    if dispatch.settings and not (names and located(names[0])):
        names = _configured(process, dispatch.settings, own_folder, names)
    for name in names:
        yield located(name) or (os.path.join(folders[-1], name) if folders else name)


def _configured(process: SimulatedProcess, settings: BackEndSettings, folder: str, wanted: list[str]) -> list[str]:
    """The file of the back end that is wanted or, if the settings do not know that, of the default one."""
    import configparser

    parser = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
    for path in _settings_files(process, settings, folder):
        lines = os.fsdecode(process.platform.root.read(path) or b"").splitlines()
        with suppress(configparser.Error):
            parser.read_string("\n".join([f"[{_TOP}]", *map(str.strip, lines)]))
    files = {name.upper(): parser.get(name, settings.file_key, fallback="") for name in parser.sections()}
    choices = (*wanted, parser.get(_TOP, settings.default_key, fallback="") or "")
    return [file for name in choices if (file := files.get(name.upper())) and file.isprintable()][:1]


def _settings_files(process: SimulatedProcess, settings: BackEndSettings, start: str) -> Iterator[str]:
    root = process.platform.root
    for pattern in settings.files:
        folder, name = os.path.split(os.path.join(start, os.path.expanduser(pattern)))
        yield from (f"{folder}/{each}" for each in sorted(root.listing(folder).files) if fnmatchcase(each, name))
    if path := process.env.get(settings.variable or ""):
        yield process.map.search.absolute(path)
