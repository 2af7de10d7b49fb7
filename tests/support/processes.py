"""Start a program that opens libraries and then waits, so that it can be looked at or made to dump core."""

import os
import resource
import subprocess
import weakref
from pathlib import Path

import pytest

from tests.support.oracle import BINDING, HOST_FLAGS, HOST_SOURCE, VDSO

WAITING_HOST = f"""#define main take_steps
{HOST_SOURCE}
#undef main
int main(int count, char **steps) {{ take_steps(count, steps); puts("ready"); fflush(stdout); return getchar() < 0; }}
"""
"""It takes the steps of host.c."""


def waiting_host(build, name="host", flags=(), **options):
    return build.program(name, WAITING_HOST, flags=[*HOST_FLAGS, *flags], **options)


class Job:
    """A command that prints ``ready``, and ends when its input is closed. ``folder`` takes its log and its cores."""

    def __init__(self, command, folder, env=None, **options):
        self.folder = Path(folder)
        logging = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(self.folder / "log")}
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env={**os.environ, **logging, **(env or {})},
            **options,
        )
        self.pid = self.process.pid
        self.end = weakref.finalize(self, _end, self.process)
        self.output = []
        while (line := self.process.stdout.readline()) != "ready\n":
            assert line and not line.startswith("failed"), f"it did not get ready: {self.output} {line}"
            self.output.append(line.rstrip("\n"))

    def libraries(self):
        """The real paths of the files that it has mapped with code."""
        rows = (line.split(maxsplit=5) for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines())
        return {row[5] for row in rows if "x" in row[1] and row[5:] and row[5].startswith("/")}

    def bindings(self):
        """By the real path of a file, a symbol and its version, each file in which glibc's log says a lookup ended."""
        found, real = {}, {}
        for user, provider, symbol, version in BINDING.findall((self.folder / f"log.{self.pid}").read_text()):
            if not VDSO.fullmatch(user):
                for path in {user, provider} - real.keys():
                    real[path] = os.path.realpath(self.folder / path)
                found.setdefault((real[user], symbol, version or None), set()).add(real[provider])
        return found

    def dumped_by_gdb(self):
        core = self.folder / "gdb.core"
        command = ["gdb", "-nx", "-batch", "-readnever", "-iex", "set auto-solib-add off", "-p", str(self.pid)]
        subprocess.run([*command, "-ex", f"gcore {core}"], check=True, capture_output=True)
        return core

    def dumped_by_kernel(self, signal=None):
        """After a signal or, with none, after whatever the program does when it gets a line."""
        if (pattern := Path("/proc/sys/kernel/core_pattern").read_text().strip()) != "core":
            pytest.skip(f"this kernel sends cores to {pattern}")
        _, most = resource.prlimit(self.pid, resource.RLIMIT_CORE)
        resource.prlimit(self.pid, resource.RLIMIT_CORE, (most, most))
        self.process.send_signal(signal) if signal else self.process.communicate("\n")
        self.process.wait()
        return next(self.folder.glob("core*"))


def _end(process):
    process.kill()
    process.communicate() if not process.stdout.closed else process.wait()


def disagreements(job, process):
    """The bindings of a report's process that the log contradicts, and how many it confirms."""
    logged, reported = job.bindings(), {}
    for each in process.bindings:
        reported.setdefault((each.consumer, each.symbol, each.version), set()).add(each.provider)
    shared = logged.keys() & reported.keys()
    return {key: (reported[key], logged[key]) for key in shared if not reported[key] & logged[key]}, len(shared)
