"""Small environments whose files are built from C, with the records that their package managers would keep."""

import json
import os
import subprocess

from tests.inputs.python.environments import Venv
from tests.support.build import Builder

OWN_LIBRARIES = "$ORIGIN/../lib"
OPENER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
    while (*++words) if (!dlopen(*words, RTLD_NOW)) return puts(dlerror()), 1;
}
"""


class Prefix(Builder):
    """A conda prefix."""

    def __init__(self, folder):
        super().__init__(folder)
        self.write("conda-meta/history", "")

    def package(self, name, *files, depends=()):
        paths = [str(file.relative_to(self.root)) for file in files]
        self.write(f"conda-meta/{name}-1.0-0.json", json.dumps({"name": name, "files": paths, "depends": depends}))

    def opener(self, name, **options):
        """A program that opens each of its arguments, and exports what it defines."""
        return self.program(f"bin/{name}", OPENER, rpath=OWN_LIBRARIES, flags=["-rdynamic"], **options)

    def on_activation(self, script, name="app.sh"):
        return self.write(f"etc/conda/activate.d/{name}", script)


class RecordedVenv(Venv):
    def distribution(self, name, *files, requires=()):
        folder = f"{name}-1.0.dist-info"
        self.write(f"{folder}/METADATA", f"Name: {name}\n" + "".join(f"Requires-Dist: {each}\n" for each in requires))
        self.write(f"{folder}/RECORD", "".join(f"{os.path.relpath(file, self.root)},,\n" for file in files))


def works(*command, **env):
    return subprocess.run(command, capture_output=True, env=os.environ | env).returncode == 0


def levels(report):
    assert not report.errors
    return [(finding.rule, finding.severity) for finding in report.findings]
