"""An unpacked container or a cross root."""

import errno
import os
import stat

from auditor.loader.root import Root

_MAX_LINKS = 40


class Sysroot(Root):
    """Absolute links and ``..`` stay inside the folder, as after chroot."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = os.path.realpath(folder).rstrip("/")

    @property
    def cwd(self) -> str:
        """The working folder if that lies inside, and otherwise the top."""
        here = os.getcwd()
        return here.removeprefix(self._folder) if here.startswith(self._folder + "/") else "/"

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

    def _resolve(self, path: str) -> str:
        resolved, pending, links = "", path.split("/")[::-1], 0
        while pending:
            name = pending.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                outside = f"{self._folder}{resolved}/{name}"
                mode = os.lstat(outside).st_mode
                if stat.S_ISLNK(mode):
                    if (links := links + 1) > _MAX_LINKS:
                        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                    destination = os.readlink(outside)
                    pending.extend(destination.split("/")[::-1])
                    resolved = "" if destination.startswith("/") else resolved
                elif pending and not stat.S_ISDIR(mode):
                    raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
                else:
                    resolved += f"/{name}"
        return resolved or "/"
