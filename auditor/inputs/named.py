"""Files named on the command line: targets, loads and the host."""

import os
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from auditor.config.loads import on_path, split_mode
from auditor.engine.engine import Engine
from auditor.errors import TargetError, UsageError
from auditor.inputs.environments.discovery import Environments
from auditor.inputs.environments.hosts import Hosts, InstalledHost
from auditor.model.scenario import Load, Scenario
from auditor.text.globs import words

OUTSIDE_SYSROOT = "not inside the sysroot; name it as the shell sees it"
_PYTHON_SOURCE = "Python source, and not an ELF file; audit its imports with `linkaudit imports {}`"
_SCRIPT = "a script, and only a run shows what it starts; audit that with `linkaudit record -- {}`"


class NamedInputs:
    """Makes the scenarios of files, each after the ``--load`` steps and under the ``--host``."""

    def __init__(self, engine: Engine, environments: Environments | None = None) -> None:
        options = engine.options
        self._engine = engine
        self._machine = engine.machine
        self.environments = environments or Environments(engine)
        self.hosts = Hosts(engine, self.environments.files)
        self._given_loads = words(options.load)
        self.host, self._host_profile = self._find_host(options.host) if options.host else (None, None)
        self.loads = tuple(map(self._load, self._given_loads))

    def of_loads(self) -> Scenario:
        """The process that takes the loads, when there is no target."""
        if not self.loads:
            raise UsageError("nothing to audit: name a library, program, folder or wheel, or use --load or --scenario")
        key = " ".join(os.path.basename(load.path) for load in self.loads)
        return self._under_host(Scenario(name=" ".join(self._given_loads), key=key, steps=self.loads))

    def of_file(self, path: str, name: str, key: str) -> Scenario:
        """The process of one target, whose ``path`` is inside the root. A launcher stands for what it starts."""
        if not (host := self.hosts.started_by(path)) or self._fails_to_start(path, host):
            return self.of_binary(path, name, key)
        scenario = Scenario(name=name, key=key, target=host.program, steps=self.loads)
        return self.hosts.run_in(host, self._activated(scenario, path))

    def of_binary(self, path: str, name: str, key: str) -> Scenario:
        """The process of a library or program itself."""
        scenario = Scenario(name=name, key=key, target=path, steps=self.loads)
        if self._machine.read(path).is_program or not (self.host or self.loads):
            return self._activated(replace(scenario, program=path), path)
        return self._under_host(replace(scenario, steps=(*self.loads, Load(path=path))))

    def locate(self, given: str) -> str:
        """The path inside the root of a named file: a launcher, or a library or program that can run there."""
        try:
            path = self._machine.root.enter(given)
        except ValueError:
            raise TargetError(given, OUTSIDE_SYSROOT) from None
        try:
            self._machine.platform_of(path)
        except TargetError as error:
            if given.endswith(".py") and self._machine.root.is_file(path):
                raise TargetError(given, _PYTHON_SOURCE.format(shlex.quote(given))) from None
            if not self._is_script(path):
                raise TargetError(given, error.cause) from None
            if not self.hosts.started_by(path):
                raise TargetError(given, _SCRIPT.format(shlex.quote(given))) from None
        return path

    def _is_script(self, path: str) -> bool:
        root = self._machine.root
        return root.exists(path) and root.open(path).start.startswith(b"#!")

    def _fails_to_start(self, path: str, host: InstalledHost) -> bool:
        """A launcher that lacks a library never gets as far as its program, which may rely on it for a search path."""
        real = self._machine.root.real
        if self._is_script(path) or real(path) == real(host.program or ""):
            return False
        scenario = self._activated(Scenario(name=path, key=path, program=path), path)
        return any(failure.fatal for failure in self._engine.simulate(scenario).analysis.process.map.failures)

    def _under_host(self, scenario: Scenario) -> Scenario:
        scenario = self._activated(replace(scenario, program=self.host), self.host or scenario.target)
        return self.hosts.run_in(self._host_profile, scenario) if self._host_profile else scenario

    def _activated(self, scenario: Scenario, path: str | None) -> Scenario:
        """The scenario in the environment that ``path`` lies in."""
        environment = self.environments.around(path) if path else None
        return self.environments.activated(scenario, environment) if environment else scenario

    def _load(self, given: str) -> Load:
        try:
            mode, path = split_mode(given, os.path.lexists)
        except ValueError as error:
            raise UsageError(f"--load {given!r}: {error}") from None
        is_for_search = "/" not in path and not os.path.lexists(path)
        return Load(path=path if is_for_search else self.locate(path), mode=mode, named_in="--load")

    def _find_host(self, given: str) -> tuple[str | None, InstalledHost | None]:
        path = self.locate(on_path(given) or given)
        if host := self.hosts.started_by(path):
            return host.program, host
        self._machine.require_program(path, given, "--host")
        return path, None


def keys_of(paths: Sequence[str]) -> list[str]:
    """Names for files that do not depend on where the tree is: their paths from the folder that holds them all."""
    absolute = list(map(os.path.abspath, paths))
    top = os.path.commonpath(list(map(os.path.dirname, absolute))) if paths else ""
    return [os.path.relpath(path, top) for path in absolute]
