"""Put a file at its destination whole, or not at all."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from auditor.errors import TargetError
from auditor.loader.root import Root

_OWN_FILES = "/proc/self/fd"


class Destination:
    """Where the copy goes. Making one checks all that can be known beforehand."""

    def __init__(self, given: str, root: Root, force: bool) -> None:
        self.given = given
        self._force = force
        folder, self._name = os.path.split(given)
        try:
            inner_folder = root.enter(folder or ".")
        except ValueError:
            raise TargetError(given, "not inside the sysroot, so a copy there could not be audited") from None
        if not root.is_folder(inner_folder):
            raise TargetError(given, "its folder does not exist")
        self.path = os.path.join(root.real(inner_folder), self._name)
        """Its name inside the root."""
        self._root = root
        self._folder = root.outside(root.real(inner_folder))
        self._outside = os.path.join(self._folder, self._name)

    def check(self, inputs: Iterable[str]) -> None:
        """Refuse to replace one of ``inputs``, which are paths inside the root, under any name."""
        if self._root.exists(self.path):
            existing = self._root.open(self.path)
            if not stat.S_ISREG(existing.mode):
                raise TargetError(self.given, "not a regular file; --to names the file to write")
            if any(self._root.open(path) is existing for path in inputs):
                raise TargetError(self.given, "it is the target or a file that the target loads; those never change")
        self._refuse_to_replace()

    def _refuse_to_replace(self) -> None:
        if os.path.lexists(self._outside) and not self._force:
            raise TargetError(self.given, "it exists already; add --force to replace it")

    @contextmanager
    def staged(self, content: bytes, like: str) -> Iterator[str]:
        """Yield a path by which to read the written file. It takes its place only if the block ends well.

        ``like`` is the file whose permissions it gets.
        """
        try:
            with ExitStack() as cleanup:
                folder = os.open(self._folder, os.O_PATH | os.O_DIRECTORY)
                cleanup.callback(os.close, folder)
                hidden = os.path.join(self._folder, f".linkaudit-{secrets.token_hex(8)}")
                cleanup.callback(_remove, hidden)
                nameless = _open_nameless(self._folder)
                descriptor = (
                    os.open(hidden, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600) if nameless is None else nameless
                )
                file = cleanup.enter_context(open(descriptor, "wb"))
                written = hidden if nameless is None else f"{_OWN_FILES}/{nameless}"
                file.write(content)
                file.flush()
                _copy_permissions(os.stat(like), descriptor)
                os.fsync(descriptor)
                yield written
                self._publish(written, hidden, folder)
        except OSError as error:
            raise TargetError(self.given, f"cannot be written: {error.strerror}") from None

    def _publish(self, written: str, hidden: str, folder: int) -> None:
        """A link never replaces a file that has appeared meanwhile. It follows ``written`` only with a ``folder``."""
        if written != hidden:
            os.link(written, hidden if self._force else self._name, dst_dir_fd=folder)
            if not self._force:
                return
        else:
            self._refuse_to_replace()
        os.replace(hidden, self._outside)


def _open_nameless(folder: str) -> int | None:
    """A file that vanishes with this process, even if that is killed. Some file systems, such as NFS, have none."""
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600) if os.path.isdir(_OWN_FILES) else None
    except OSError:
        return None


def _copy_permissions(original: os.stat_result, descriptor: int) -> None:
    """Like ``cp -p``, do not let a set-uid or set-gid bit pass to another owner."""
    copy = os.fstat(descriptor)
    same_owner = (copy.st_uid, copy.st_gid) == (original.st_uid, original.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(original.st_mode) & ~(0 if same_owner else stat.S_ISUID | stat.S_ISGID))


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
