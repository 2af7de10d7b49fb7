"""Files named on the command line: targets, loads and the host."""

import os
from collections.abc import Sequence
from typing import cast, get_args

from auditor.errors import TargetError, UsageError
from auditor.globs import words
from auditor.loader.machine import Machine
from auditor.options import Options
from auditor.scenario import Load, Mode, Scenario
from auditor.spelling import unknown

OUTSIDE_SYSROOT = "not inside the sysroot; name it as the shell sees it"


class NamedInputs:
    """Makes the scenarios of files, each after the ``--load`` steps and under the ``--host``."""

    def __init__(self, machine: Machine, options: Options) -> None:
        self._machine = machine
        self._given_loads = words(options.load)
        self.host = self._find_host(options.host) if options.host else None
        self.loads = tuple(map(self._load, self._given_loads))

    def of_loads(self) -> Scenario:
        """The process that takes the loads, when there is no target."""
        if not self.loads:
            raise UsageError("nothing to audit: name a library, program, folder or wheel, or use --load or --scenario")
        key = " ".join(os.path.basename(load.path) for load in self.loads)
        return Scenario(name=" ".join(self._given_loads), key=key, program=self.host, steps=self.loads)

    def of_file(self, path: str, name: str, key: str) -> Scenario:
        """The process of one target, whose ``path`` is inside the root."""
        if self._machine.read(path).is_program or not (self.host or self.loads):
            return Scenario(name=name, key=key, target=path, program=path, steps=self.loads)
        return Scenario(name=name, key=key, target=path, program=self.host, steps=(*self.loads, Load(path=path)))

    def locate(self, given: str) -> str:
        """The path inside the root of a named file, which must be a library or program that can run there."""
        try:
            path = self._machine.root.enter(given)
        except ValueError:
            raise TargetError(given, OUTSIDE_SYSROOT) from None
        try:
            self._machine.platform_of(path)
        except TargetError as error:
            raise TargetError(given, error.cause) from None
        return path

    def _load(self, given: str) -> Load:
        mode, _, path = given.partition(":")
        if mode not in get_args(Mode):
            if path and "/" not in mode and not os.path.lexists(given):
                raise UsageError(f"--load {given}: {unknown('mode', mode, get_args(Mode))}")
            mode, path = "local", given
        if not path:
            raise UsageError(f"--load {given!r}: the path is empty")
        is_for_search = "/" not in path and not os.path.lexists(path)
        return Load(path=path if is_for_search else self.locate(path), mode=cast(Mode, mode), named_in="--load")

    def _find_host(self, given: str) -> str:
        from shutil import which

        path = self.locate(given if "/" in given else which(given) or given)
        if not self._machine.read(path).is_program:
            raise TargetError(given, "a library, but --host takes a program")
        return path


def is_wheel(name: str) -> bool:
    return name.lower().endswith(".whl")


def keys_of(paths: Sequence[str]) -> list[str]:
    """Names for files that do not depend on where the tree is: their paths from the folder that holds them all."""
    absolute = list(map(os.path.abspath, paths))
    top = os.path.commonpath(list(map(os.path.dirname, absolute))) if paths else ""
    return [os.path.relpath(path, top) for path in absolute]
