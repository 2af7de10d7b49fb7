"""A place where a real loader runs: this machine, or a root folder that holds another C library."""

import ctypes
import multiprocessing
import os
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

CLONE_NEWUSER = 0x10000000


@dataclass(frozen=True, kw_only=True)
class System:
    """Paths are those that a process of this system sees, unless a name says `outside`."""

    interpreter: str
    compiler: str = "gcc"
    root: Path | None = None
    emulator: tuple[str, ...] = ()
    glibc: tuple[int, ...] | None
    """Its version. None means musl."""

    @classmethod
    def native(cls):
        version = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
        return cls(interpreter=interpreter_of("/bin/sh"), glibc=tuple(map(int, version.split("."))))

    def outside(self, path):
        """The name by which this process reaches a path of the system."""
        return Path(f"{self.root}{path}") if self.root and os.path.isabs(path) else Path(path)

    def share(self, folder):
        """Show an outside folder at the same path inside, so that absolute paths hold in both places."""
        if self.root:
            twin = self.outside(folder)
            shutil.rmtree(twin, ignore_errors=True)
            shutil.copytree(folder, twin, symlinks=True, copy_function=os.link)

    def run(self, command, env, cwd):
        """Run a command with exactly these variables."""
        if self.root:
            # Loaders read this link for a program's $ORIGIN, and the root has no /proc.
            link = self.root / "proc/self/exe"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(*self.real_paths([str(command[0])], cwd).values())
        return subprocess.run(
            [*self.emulator, *command],
            env=env,
            preexec_fn=lambda: self._enter(cwd),
            capture_output=True,
            text=True,
            timeout=120,
        )

    def real_paths(self, paths, cwd):
        """Each path as the kernel resolves it inside the system."""
        paths = list(paths)
        absolute = [os.path.join(cwd, path) for path in paths]
        if not self.root:
            return dict(zip(paths, map(os.path.realpath, absolute), strict=True))
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), self._enter, [cwd]) as inside:
            return dict(zip(paths, inside.map(os.path.realpath, absolute), strict=True))

    def _enter(self, cwd):
        if self.root:
            if os.geteuid():
                ctypes.CDLL(None).unshare(CLONE_NEWUSER)
            os.chroot(self.root)
        os.chdir(cwd)


def interpreter_of(path):
    with open(path, "rb") as file:
        return next((segment.get_interp_name() for segment in ELFFile(file).iter_segments("PT_INTERP")), None)


_PRIVATE_SYSTEM = """
changes=$(mktemp -d) && mount -t tmpfs tmpfs $changes
for folder in usr etc var; do
    mkdir $changes/$folder $changes/$folder.work
    mount -t overlay overlay -o lowerdir=/$folder,upperdir=$changes/$folder,workdir=$changes/$folder.work /$folder
done
printf '#!/bin/sh\\nexec "$@"\\n' > /usr/local/bin/sudo && chmod +x /usr/local/bin/sudo
echo 'APT::Get::Assume-Yes "true";' > /etc/apt/apt.conf.d/99yes
exec "$@"
"""


def in_private_system(command):
    """A command that may change /usr, /etc and /var, as root, without any other process seeing that."""
    return ["unshare", "--mount", "sh", "-ec", _PRIVATE_SYSTEM, "sh", *command]
