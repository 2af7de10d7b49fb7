"""Find the loader that a file will get, and read its built-in settings from its own bytes."""

import os
import re
from functools import cached_property
from itertools import compress, product

from auditor.elf.file import ElfFile
from auditor.elf.header import Architecture
from auditor.elf.image import ElfError
from auditor.loader.cache import read_cache
from auditor.loader.cpu import Cpu, cpu_for
from auditor.loader.release import Release
from auditor.loader.root import Root

_GLIBC_LOADERS = {
    "x86_64": ("/lib64/ld-linux-x86-64.so.2", "/libx32/ld-linux-x32.so.2"),
    "386": ("/lib/ld-linux.so.2",),
    "aarch64": ("/lib/ld-linux-aarch64.so.1", "/lib/ld-linux-aarch64_be.so.1"),
    "arm": ("/lib/ld-linux-armhf.so.3", "/lib/ld-linux.so.3"),
    "ppc64": ("/lib64/ld64.so.2", "/lib64/ld64.so.1"),
    "ppc": ("/lib/ld.so.1",),
    "s390": ("/lib/ld64.so.1", "/lib/ld.so.1"),
    "riscv": ("/lib/ld-linux-riscv64-lp64d.so.1",),
    "loongarch": ("/lib64/ld-linux-loongarch-lp64d.so.1",),
}
_MUSL_NAMES = {"386": "i386", "arm": "armhf", "ppc64": "powerpc64le", "s390": "s390x", "riscv": "riscv64"}


class NoLoader(Exception):
    """The root holds no loader for a file. The message says what was looked for."""


class Platform:
    """One installed loader. For a static program, which needs none, `loader` is the program itself."""

    def __init__(self, root: Root, path: str, loader: ElfFile) -> None:
        self.root = root
        self.path = path
        self.loader = loader
        self.architecture = loader.header.architecture
        self.is_musl = b"musl libc (" in loader.constants
        self._subfolders: dict[str, list[str]] = {}

    @cached_property
    def release(self) -> Release:
        folder = os.path.dirname(self.root.real(self.path))
        return Release(self.loader, _elf(self.root, os.path.join(folder, "libc.so.6")))

    @cached_property
    def cpu(self) -> Cpu:
        return cpu_for(self.architecture, self.release)

    @cached_property
    def default_folders(self) -> tuple[str, ...]:
        """The folders searched last."""
        if self.is_musl:
            prefix, _, name = self.path.rpartition("/")
            listed = self.root.read(f"{os.path.dirname(prefix)}/etc/{name.partition('.')[0]}.path")
            text = "/lib:/usr/local/lib:/usr/lib" if listed is None else os.fsdecode(listed)
            return tuple(filter(None, re.split("[:\n]", text)))
        # glibc keeps them as one run of strings that each start and end with a slash.
        for offset in self.loader.constants.offsets(b"/\0/"):
            nearby = self.loader.image.data[max(offset - 256, 0) : offset + 1024]
            if found := re.search(rb"(?:(?:/[\w.+-]+)*/lib[\w.+/-]*/\0){2,}", nearby):
                return tuple(os.fsdecode(found[0]).split("/\0")[:-1])
        return (os.path.dirname(self.root.real(self.path)),)

    @property
    def is_multiarch(self) -> bool:
        """Whether this is Debian's build of glibc or one derived from it."""
        return "-linux-" in os.path.basename(self.default_folders[0])

    @property
    def lib(self) -> str:
        """The value of ``$LIB``: the last part of the first default folder, or two parts on multiarch systems."""
        name = os.path.basename(self.default_folders[0])
        return f"lib/{name}" if self.is_multiarch else name

    def searched_in(self, folder: str) -> list[str]:
        """The capability subfolders that exist in ``folder``, in glibc's order, and then the folder itself."""
        if folder not in self._subfolders:
            legacy = self.cpu.legacy
            names = [f"glibc-hwcaps/{level}" for level in self.cpu.levels]
            names += ["/".join(compress(legacy, bits)) for bits in product((1, 0), repeat=len(legacy))]
            is_folder = self.root.is_folder
            present = {top for top in ("glibc-hwcaps", *legacy) if is_folder(f"{folder}/{top}")}
            paths = [f"{folder}/{name}" for name in dict.fromkeys(names) if name.partition("/")[0] in present]
            self._subfolders[folder] = [*filter(is_folder, paths), folder]
        return self._subfolders[folder]

    @cached_property
    def cache(self) -> dict[str, str]:
        # A glibc built for its own prefix, as on many clusters, has its cache there.
        texts = self.loader.constants.around(b"/ld.so.cache\0", 512)
        paths = (path for text in texts for path in re.findall(rb"\0(/[^\0]*/ld\.so\.cache)\0", text))
        return read_cache(
            self.root.read(os.fsdecode(next(paths, b"/etc/ld.so.cache"))) or b"", self.architecture, self.cpu
        )

    @cached_property
    def preloads(self) -> list[str]:
        """The entries of ``/etc/ld.so.preload``."""
        text = "" if self.is_musl else os.fsdecode(self.root.read("/etc/ld.so.preload") or b"")
        return re.findall(r"[^\s:\0]+", re.sub("#.*", "", text))

    def is_system(self, path: str) -> bool:
        """Whether a real path lies directly in a default folder."""
        return path.rpartition("/")[0] in self._real_default_folders

    @cached_property
    def _real_default_folders(self) -> frozenset[str]:
        return frozenset(self.root.real(folder) for folder in self.default_folders if self.root.is_folder(folder))


class Platforms:
    """The loaders of one root, each read once."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._by_path: dict[str, Platform] = {}

    def of(self, file: ElfFile, path: str) -> Platform:
        """The loader of a program, or the one that would open a library."""
        architecture = file.header.architecture
        if file.is_program and not file.interpreter:
            return Platform(self._root, path, file)
        paths = _loader_paths(file)
        for loader_path in paths:
            if (loader := _elf(self._root, loader_path)) and loader.header.architecture == architecture:
                if loader_path not in self._by_path:
                    self._by_path[loader_path] = Platform(self._root, loader_path, loader)
                return self._by_path[loader_path]
        raise NoLoader(
            f"built for {architecture}, and its loader {paths[0] if paths else 'is unknown and'} is not here"
        )


def _loader_paths(file: ElfFile) -> tuple[str, ...]:
    if file.is_program and file.interpreter:
        return (file.interpreter,)
    architecture = file.header.architecture
    glibc = _GLIBC_LOADERS.get(architecture.machine, ())
    if any(name == "libc.so" or name.startswith(("libc.musl-", "ld-musl-")) for name in file.needed):
        return (_musl_loader(architecture),)
    return glibc if "libc.so.6" in file.needed else (*glibc, _musl_loader(architecture))


def _musl_loader(architecture: Architecture) -> str:
    return f"/lib/ld-musl-{_MUSL_NAMES.get(architecture.machine, architecture.machine)}.so.1"


def _elf(root: Root, path: str) -> ElfFile | None:
    try:
        return root.open(path).file
    except (OSError, ElfError):
        return None
