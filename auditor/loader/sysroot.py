"""An unpacked container or a cross root."""

import errno
import os
import stat
from collections.abc import Callable, Mapping

from auditor.loader.root import Root, look_at

_MAX_LINKS = 40


class Sysroot(Root):
    """Absolute links and ``..`` stay inside the folder, as after chroot."""

    def __init__(self, folder: str, is_real: bool = False) -> None:
        """``is_real`` is for ``/proc/PID/root``, a link that leads elsewhere than its text says."""
        super().__init__()
        self._folder = (folder if is_real else os.path.realpath(folder)).rstrip("/")

    @property
    def cwd(self) -> str:
        """The working folder if that lies inside, and otherwise the top."""
        here = os.getcwd()
        return here.removeprefix(self._folder) if here.startswith(self._folder + "/") else "/"

    @property
    def variables(self) -> Mapping[str, str]:
        return {}

    def is_on_this_machine(self, path: str) -> bool:
        return False

    def enter(self, path: str) -> str:
        """Raises `ValueError` for a path that does not lead into the root."""
        parts = os.path.join(os.getcwd(), path).split("/")
        for depth in range(1, len(parts) + 1):
            reached = os.path.realpath("/".join(parts[:depth]) or "/").rstrip("/") + "/"
            rest = "/".join(parts[depth:])
            # A path that passes through the root on its way out, as ../x does from within, does not enter it.
            if reached.startswith(self._folder + "/") and not rest.startswith("../"):
                return reached.removeprefix(self._folder) + rest
        raise ValueError(path)

    def outside(self, path: str) -> str:
        return self._folder + self.real(path)

    def look(self, path: str) -> tuple[int, str]:
        return look_at(self._folder + path)

    def _resolve(self, path: str) -> str:
        return follow_links(path, self.look)


def follow_links(path: str, look: Callable[[str], tuple[int, str]]) -> str:
    """Resolve a path as the kernel does. ``look`` is as `Root.look`."""
    resolved, pending, links = "", path.split("/")[::-1], 0
    while pending:
        name = pending.pop()
        if name == "..":
            resolved = resolved.rpartition("/")[0]
        elif name not in ("", "."):
            mode, destination = look(f"{resolved}/{name}")
            if stat.S_ISLNK(mode):
                if (links := links + 1) > _MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                pending.extend(destination.split("/")[::-1])
                resolved = "" if destination.startswith("/") else resolved
            elif pending and not stat.S_ISDIR(mode):
                raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
            else:
                resolved += f"/{name}"
    return resolved or "/"
