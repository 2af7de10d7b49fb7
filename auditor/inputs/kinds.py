"""Tell what a name on the command line stands for. Images and cores have no fixed names, so content decides."""

import os
import re
import shlex
from contextlib import suppress
from typing import Literal

from auditor.elf.header import MAGIC
from auditor.errors import TargetError
from auditor.inputs.containers.formats import is_named_as_package, is_package
from auditor.loader.root import Root

Kind = Literal["file", "folder", "package", "image", "core"]

_PROCESS = re.compile(r"/+proc/+(\d+)/*")
_CORE = re.compile(re.escape(MAGIC) + rb"(?:.\x01.{10}\x04\0|.\x02.{10}\0\x04)", re.DOTALL)
"""``ET_CORE``, in either byte order."""
_AS_ROOT = "then audit it with `linkaudit --sysroot DIR DIR`"
_NOT_READ = (
    (0, b"!<arch>\ndebian-binary", "a Debian package", "`dpkg-deb -x {} DIR`, then audit DIR"),
    (0, b"\xed\xab\xee\xdb", "an RPM package", "`rpm2cpio {} | cpio -idm -D DIR`, then audit DIR"),
    (32, b"SIF_MAGIC", "a SIF image", f"`apptainer build --sandbox DIR {{}}`, {_AS_ROOT}"),
    (0, b"hsqs", "a squashfs image", f"`unsquashfs -d DIR {{}}`, {_AS_ROOT}"),
)
"""The offset and the bytes that mark each format, its name, and how to unpack it."""


def kind_of(name: str, root: Root) -> Kind:
    """Raises `TargetError`, with what to do, for a process's folder and for a format that is not read."""
    if process := _PROCESS.fullmatch(name):
        raise TargetError(name, f"a running process; audit it with `linkaudit --pid {process[1]}`")
    start = _start_of(name)
    if is_named_as_package(name) and not _is_folder(name, root) and is_package(os.path.abspath(name), Root()):
        return "package"
    if _CORE.match(start):
        return "core"
    if not start.startswith(MAGIC) and is_image(name):
        return "image"
    return "folder" if _is_folder(name, root) else "file"


def is_image(name: str) -> bool:
    """Whether it is a layout, or an archive that may hold an image. Raises `TargetError` as `kind_of` does."""
    path, _ = split_tag(name)
    if not (start := _start_of(path)):
        return os.path.isfile(os.path.join(path, "oci-layout"))
    for offset, magic, what, how in _NOT_READ:
        if start.startswith(magic, offset):
            raise TargetError(name, f"{what}, which is not read; unpack it with {how.format(shlex.quote(path))}")
    from auditor.inputs.containers.compression import compression_of, is_tar

    return is_tar(start) or compression_of(start) is not None


def split_tag(name: str) -> tuple[str, str]:
    """The path and the tag of ``PATH:TAG``. Either may hold colons of its own."""
    colons = (index for index in reversed(range(len(name))) if name[index] == ":" and os.path.exists(name[:index]))
    index = len(name) if os.path.exists(name) else next(colons, len(name))
    return name[:index], name[index + 1 :]


def _start_of(path: str) -> bytes:
    """Empty for what is not a readable file."""
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path):
            return Root().start_of(path, 512)
    return b""


def _is_folder(name: str, root: Root) -> bool:
    try:
        return root.is_folder(root.enter(name))
    except ValueError:
        return os.path.isdir(name)  # Outside the sysroot, it may still hold packages.
