"""Watch running processes for what the loader's trace leaves out: their program, working folder and environment."""

import os
from contextlib import suppress

from msgspec import Struct

from auditor.loader.root import Root
from auditor.recording import procfs


class Sighting(Struct, kw_only=True):
    argv0: str
    executable: str
    cwd: str
    env: dict[str, str]
    """As the process started."""
    trace_size: int
    changed: dict[str, str] = {}
    """The variables of runtimes that it has set since."""


class Watcher:
    """Finds the processes by their trace files. One that lives for only a moment may be missed."""

    def __init__(self, output: str) -> None:
        self._output = output
        self._root = Root()
        self._ended: set[int] = set()
        self._sizes: dict[int, int] = {}
        self.sightings: dict[int, list[Sighting]] = {}

    def traces(self) -> dict[int, str]:
        """The trace file of each process so far."""
        folder, stem = os.path.split(self._output)
        with suppress(FileNotFoundError):
            suffixes = (name.removeprefix(f"{stem}.") for name in os.listdir(folder))
            return {int(suffix): f"{self._output}.{suffix}" for suffix in suffixes if suffix.isdecimal()}
        return {}

    def look(self) -> bool:
        """Note each process whose trace has grown, and say whether any has."""
        has_grown = False
        for pid, path in self.traces().items():
            if pid in self._ended:
                continue
            try:
                if (size := os.path.getsize(path)) != self._sizes.get(pid, 0):
                    has_grown, self._sizes[pid] = True, size
                    self._note(pid, size)
                else:
                    self._note_changes(pid)
            except OSError:
                pass
            if not os.path.exists(f"/proc/{pid}"):
                self._ended.add(pid)
        return has_grown

    def _note(self, pid: int, size: int) -> None:
        arguments, env = procfs.arguments(pid), procfs.initial_environment(pid)
        executable, cwd = os.readlink(f"/proc/{pid}/exe"), os.readlink(f"/proc/{pid}/cwd")
        # The id may be from another namespace, or the process may have gone on to another program meanwhile.
        if env.get("LD_DEBUG_OUTPUT") == self._output and arguments == procfs.arguments(pid):
            kept = procfs.kept_variables(env)
            sighting = Sighting(argv0=arguments[0], executable=executable, cwd=cwd, env=kept, trace_size=size)
            self.sightings.setdefault(pid, []).append(sighting)

    def _note_changes(self, pid: int) -> None:
        if pid in self.sightings:
            last, current = self.sightings[pid][-1], procfs.current_environment(pid, self._root)
            if os.readlink(f"/proc/{pid}/exe") == last.executable:
                last.changed |= {
                    name: value
                    for name, value in procfs.kept_variables(current).items()
                    if value != last.env.get(name) and not name.startswith("LD_")
                }
