"""What a case installs. Each distinct install is fetched once, whichever cases share it."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import msgspec

from tests.support import real, roots  # noqa: F401 (roots adds the recipes of other C libraries)

UV = "uv==0.14.0"
PROGRAMS = Path(__file__).parent / "programs"
INSTALL_SECONDS = 3600


def kept(name, recipe):
    """The folder of a recipe that only this suite uses."""
    real.RECIPES.setdefault(f"field/{name}", recipe)
    return real.fetched(f"field/{name}")


def digest(value):
    """A folder name that changes with the value, and that holds no word which a finding could be credited for."""
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:10]


def _run(*command, env, cwd=None):
    subprocess.run(
        command, env=os.environ | env, cwd=cwd, check=True, stdin=subprocess.DEVNULL, timeout=INSTALL_SECONDS
    )


def uv_variables():
    """Its cache lies beside the environments, so that they share each wheel's files as hard links."""
    path = f"{kept('uv', real.prefix(UV))}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    return [f"PATH={path}", f"UV_CACHE_DIR={real.ROOT}/field/cache", "UV_NO_CONFIG=1"]


def _uv(*arguments):
    _run("env", *uv_variables(), "uv", "--quiet", *arguments, env={})


class Install(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One folder of third-party files."""

    conda: str = ""
    """Packages of conda-forge. With `pip`, the wheels go into this prefix."""
    python: str = ""
    """The conda-forge version of Python that a virtual environment is made from, if not this one."""
    pip: str = ""
    forced: tuple[str, ...] = ()
    """Wheels that are installed afterwards, one entry at a time, whatever they require."""
    wheels: str = ""
    """Wheel files, as downloaded."""
    platform: str = ""
    """The platform that `pip`'s wheels are for, if not this one. They are then unpacked, with no environment."""
    recipe: str = ""
    """The name of a folder that other tests fetch too, such as debian/PACKAGE."""
    copy: str = ""
    """Any name gives a folder of its own, which a test may change."""

    def folder(self):
        return real.fetched(self.recipe) if self.recipe else kept(digest(self), self._fetch)

    def _fetch(self, to):
        if self.wheels:
            real.wheels(self.wheels)(to)
        elif self.platform:
            real.unpacked(self.pip, f"--platform={self.platform}")(to)
        else:
            self._make_environment(to)

    def _make_environment(self, to):
        if self.conda:
            real.conda(self.conda)(to)
        else:
            base = Install(conda=f"python={self.python}").folder() / "bin/python" if self.python else sys.executable
            _uv("venv", "--python", base, to)
        install = ("pip", "install", "--only-binary=:all:", "--python", to / "bin/python")
        if self.pip:
            _uv(*install, *self.pip.split())
        for requirements in self.forced:
            _uv(*install, "--no-deps", *requirements.split())


def built(script, variables):
    """The folder in which a shell script has run, with the variables set."""

    def build(to):
        to.mkdir()
        _run("bash", "-ec", f"ulimit -c 0\n{script}", env=variables | {"built": str(to)}, cwd=to)

    sources = [path.read_text() for path in sorted(PROGRAMS.glob("*.c*")) if path.name in script]
    folders = {name: Path(folder).name for name, folder in variables.items()}
    return kept(digest([script, folders, sources]), build)
