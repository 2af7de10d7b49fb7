"""One sequence of dlopen calls, to run for real and to audit.

A library takes part by defining `void run(void)`, which is called once it is loaded, and by printing `NAME=NUMBER`.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import auditor

HOST = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void show(const char *path) {
    FILE *file = fopen(path, "r");
    for (int c; (c = getc(file)) != EOF;) putchar(c);
}

int main(int count, char **loads) {
    setvbuf(stdout, 0, _IOLBF, 0);
    while (*++loads) {
        int mode = !strncmp(*loads, "global:", 7) ? RTLD_GLOBAL : !strncmp(*loads, "deepbind:", 9) ? RTLD_DEEPBIND : 0;
        void *library = dlopen(mode ? strchr(*loads, ':') + 1 : *loads, RTLD_NOW | mode);
        if (!library) return fputs(dlerror(), stderr), 1;
        void (*run)(void) = dlsym(library, "run");
        if (run) run();
    }
    show("/proc/self/status");
    show("/proc/self/maps");
}
"""


class Run(NamedTuple):
    """What a real process did."""

    status: int
    output: str

    def values(self, name):
        """Each number printed under this name, in order."""
        return [float(number) for number in re.findall(rf"^{name}=(\S+)$", self.output, re.MULTILINE)]

    @property
    def threads(self):
        return int(re.search(r"^Threads:\s+(\d+)", self.output, re.MULTILINE)[1])

    @property
    def mapped(self):
        return {Path(path) for path in re.findall(r"^[0-9a-f]+-[0-9a-f]+ .* (/.*\.so.*)$", self.output, re.MULTILINE)}


class Trial:
    """Loads are written as for `--load`; keyword arguments are environment variables."""

    def __init__(self, build, *loads, **env):
        self.build = build
        self.loads = [str(load) for load in loads]
        self.env = {name: str(value) for name, value in env.items()}

    def run(self, cwd=None, **env):
        host = self.build.root / "trial-host"
        if not host.exists():
            self.build.program(host.name, HOST)
        result = subprocess.run(
            [host, *self.loads],
            env={**os.environ, **self.env, **env},
            cwd=cwd or self.build.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=120,
        )
        return Run(result.returncode, result.stdout)

    def provider(self, consumer, symbol):
        """The file that the real loader binds a reference to."""
        trace = self.run(LD_DEBUG="bindings").output
        pattern = rf"binding file \S*/{re.escape(Path(consumer).name)} \[0\] to (\S+) \[0\]: \w+ symbol `{symbol}'"
        return Path(re.search(pattern, trace)[1]).resolve()

    def audit(self, **options):
        """A lone local load is audited as users would, by naming the library."""
        if len(self.loads) == 1 and Path(self.loads[0]).is_absolute():
            return auditor.audit(*self.loads, env=self.env, **options)
        return auditor.audit(load=self.loads, env=self.env, **options)

    def verdicts(self, **options):
        return verdicts(self.audit(**options))


def verdicts(report):
    """The rule of each error and warning. One cause should give one."""
    assert not report.errors
    return sorted(finding.rule for finding in report.findings if finding.severity != "note")
