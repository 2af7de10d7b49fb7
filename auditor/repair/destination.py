"""Put a file at its destination whole, or not at all."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from auditor.errors import TargetError
from auditor.loader.root import Root

_OWN_FILES = "/proc/self/fd"


class Destination:
    """Where the copy goes. With ``force`` it may replace a file."""

    def __init__(self, given: str, root: Root, force: bool) -> None:
        self.given = given
        self._force = force
        folder, name = os.path.split(given)
        try:
            inner_folder = root.enter(folder or ".")
        except ValueError:
            raise TargetError(given, "not inside the sysroot, so a copy there could not be audited") from None
        if not root.is_folder(inner_folder):
            raise TargetError(given, "its folder does not exist")
        self.path = os.path.join(root.real(inner_folder), name)
        """Its name inside the root."""
        self._root = root
        self._folder = root.outside(root.real(inner_folder))
        self._outside = os.path.join(self._folder, name)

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
        hidden = os.path.join(self._folder, f".linkaudit-{secrets.token_hex(8)}")
        try:
            descriptor, written = _create(hidden)
            with open(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                _copy_permissions(os.stat(like), descriptor)
                os.fsync(descriptor)
                yield written
                self._publish(written, hidden)
        except OSError as error:
            raise TargetError(self.given, f"cannot be written: {error.strerror}") from None
        finally:
            with suppress(OSError):
                os.unlink(hidden)

    def _publish(self, written: str, hidden: str) -> None:
        """Only a rename can replace a file in one step, and only a file with a name can be renamed."""
        self._refuse_to_replace()
        if written == hidden:
            os.replace(hidden, self._outside)
        elif self._force:
            _link(written, hidden)
            os.replace(hidden, self._outside)
        else:
            _link(written, self._outside)


def _create(hidden: str) -> tuple[int, str]:
    """A new file and a path to it. It has no name, and so vanishes even on a kill, if the file system allows."""
    if os.path.isdir(_OWN_FILES):
        with suppress(OSError):
            descriptor = os.open(os.path.dirname(hidden), os.O_TMPFILE | os.O_RDWR, 0o600)
            return descriptor, f"{_OWN_FILES}/{descriptor}"
    return os.open(hidden, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), hidden


def _link(nameless: str, path: str) -> None:
    """Python follows the link in /proc only if it is given a folder's descriptor."""
    folder = os.open(os.path.dirname(path), os.O_PATH | os.O_DIRECTORY)
    try:
        os.link(nameless, os.path.basename(path), dst_dir_fd=folder)
    finally:
        os.close(folder)


def _copy_permissions(original: os.stat_result, descriptor: int) -> None:
    """Like ``cp -p``, do not let a set-uid or set-gid bit pass to another owner."""
    copy = os.fstat(descriptor)
    same_owner = (copy.st_uid, copy.st_gid) == (original.st_uid, original.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(original.st_mode) & ~(0 if same_owner else stat.S_ISUID | stat.S_ISGID))
