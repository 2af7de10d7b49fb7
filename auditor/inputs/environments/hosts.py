"""The programs that launchers start and that open modules, as their profiles describe them."""

import os
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from auditor.catalog.environments import Host, HostLoad
from auditor.engine.engine import Engine
from auditor.engine.owners.records import folders_above
from auditor.errors import TargetError
from auditor.inputs.python.files import Files
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.loader.search import Found
from auditor.model.scenario import Load, Scenario
from auditor.runtimes.evidence import passes
from auditor.text.globs import matcher, words


class InstalledHost(NamedTuple):
    profile: Host
    home: str
    program: str | None
    """None if it is gone."""


class Hosts:
    def __init__(self, engine: Engine, files: Files) -> None:
        self._engine = engine
        self._files = files
        self._root = files.root
        self._installed = cache(self._find)
        self._start = cache(self._work_out_start)

    def started_by(self, path: str) -> InstalledHost | None:
        """The host that a launcher starts, or that a program is. Raises `TargetError` if its program is gone."""
        real = self._root.real(path)
        folder, name = os.path.split(real)
        for profile in self._engine.catalog.hosts:
            if matcher(profile.launchers)(name) and (host := self._installed(profile, os.path.dirname(folder))):
                if not host.program:
                    raise TargetError(self._root.display(path), f"it starts {profile.name}, whose program is gone")
                return host
            if matcher(os.path.basename(profile.program))(name):
                host = self._nearest(profile, real, top="/")
                if host and host.program and self._root.real(host.program) == real:
                    return host
        return None

    def opener_of(self, path: str, top: str) -> InstalledHost | None:
        """The host in the environment at ``top`` that has a file among its modules."""
        profiles = (profile for profile in self._engine.catalog.hosts if matcher(profile.modules)(path))
        hosts = (self._nearest(profile, path, top) for profile in profiles)
        return next((host for host in hosts if host and host.program), None)

    def run_in(self, host: InstalledHost, scenario: Scenario) -> Scenario:
        """The scenario, with its steps taken once the host has started."""
        inherited = self._engine.inherited if scenario.inherits_env else {}
        variables = {**inherited, **scenario.env, **self._engine.options.env}
        launcher_env, loads = self._start(host, tuple(variables.items()))
        return replace(scenario, program=host.program, launcher_env=launcher_env, steps=(*loads, *scenario.steps))

    def _nearest(self, profile: Host, path: str, top: str) -> InstalledHost | None:
        prefixes = (folder for folder in folders_above(path) if len(folder) >= len(top))
        return next(filter(None, (self._installed(profile, prefix) for prefix in prefixes)), None)

    def _find(self, profile: Host, prefix: str) -> InstalledHost | None:
        glob = self._files.glob
        if not (home := next((path for pattern in words(profile.home) for path in glob(prefix, pattern)), None)):
            return None
        in_home = profile.program.removeprefix("{home}/")
        program = next(iter(glob(prefix if in_home == profile.program else home, in_home)), None)
        file = self._files.elf(program) if program else None
        if program and not (file and file.is_program and passes(profile.if_, file)):
            return None
        return InstalledHost(profile, home, program)

    def _work_out_start(
        self, host: InstalledHost, variables: tuple[tuple[str, str], ...]
    ) -> tuple[dict[str, str], tuple[Load, ...]]:
        """The variables that its script sets, and what it then opens."""
        profile, launcher_env = host.profile, {}
        if profile.script:
            from auditor.inputs.environments.activation import read_script

            given = {profile.home_variable: host.home} if profile.home_variable else {}
            changes, _ = read_script(self._engine, f"{host.home}/{profile.script}", dict(variables), given)
            launcher_env = {each.name: each.value or "" for each in changes}
        return launcher_env, tuple(self._loads(host, dict(variables) | launcher_env))

    def _loads(self, host: InstalledHost, env: dict[str, str]) -> Iterator[Load]:
        """Each load's search depends on the earlier ones, so they are played as they are worked out."""
        assert host.program
        process = self._engine.machine.start(host.program, env, self._root.cwd)
        for step in host.profile.opens:
            is_caller = matcher(step.by or ())
            caller = next((mapped for mapped in process.objects if is_caller(os.path.basename(mapped.path))), None)
            paths = self._paths(host, step)
            path = next((path for path in paths if _is_found(process, path, caller or process.main)), None)
            if path or not step.if_present:
                load = Load(
                    path=path or paths[0],
                    mode=step.mode,
                    lazy=step.lazy,
                    caller=caller.path if caller else None,
                    label=host.profile.name,
                    by_host=True,
                )
                process.dlopen(load, caller)
                yield load

    def _paths(self, host: InstalledHost, step: HostLoad) -> list[str]:
        paths = []
        for pattern in words(step.open):
            if "/" in pattern:
                paths += self._files.glob(host.home, pattern) or [os.path.normpath(f"{host.home}/{pattern}")]
            else:
                paths.append(pattern)
        return paths


def _is_found(process: SimulatedProcess, path: str, caller: Mapped) -> bool:
    return bool(process.map.named(path)) or isinstance(process.map.search.find(path, caller), Found)
