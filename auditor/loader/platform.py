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
_RELEASE = b" release version "
_NEWEST = (2, 99)


class NoLoader(Exception):
    """The root holds no loader for a file. The message says what was looked for."""


class Platform:
    """One installed loader. For a static program, which needs none, `loader` is the program itself."""

    def __init__(self, root: Root, path: str, loader: ElfFile, cpu: Cpu) -> None:
        self.root = root
        self.path = path
        self.loader = loader
        self.cpu = cpu
        self.architecture = loader.header.architecture
        self.is_musl = b"musl libc (" in loader.constants
        self._subfolders: dict[str, list[str]] = {}

    @cached_property
    def version(self) -> tuple[int, int]:
        """The glibc release. Before 2.33 only libc holds it."""
        libc = _elf(self.root, os.path.join(os.path.dirname(self.root.real(self.path)), "libc.so.6"))
        for file in filter(None, (self.loader, libc)):
            for text in file.constants.around(_RELEASE, 8):
                if found := re.search(rb"version (\d+)\.(\d+)", text):
                    return int(found[1]), int(found[2])
        return _NEWEST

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

    @cached_property
    def lib(self) -> str:
        """The value of ``$LIB``: the last part of the first default folder, or two parts on multiarch systems."""
        name = os.path.basename(self.default_folders[0])
        return f"lib/{name}" if "-linux-" in name else name

    @cached_property
    def _levels(self) -> tuple[str, ...]:
        # Vendors have added glibc-hwcaps to older releases, so the version does not tell.
        return self.cpu.levels if b"glibc-hwcaps" in self.loader.constants else ()

    @cached_property
    def _legacy(self) -> tuple[str, ...]:
        return ("tls", self.cpu.platform, *self.cpu.capabilities) if self.version < (2, 37) else ()

    def searched_in(self, folder: str) -> list[str]:
        """The capability subfolders that exist in ``folder``, in glibc's order, and then the folder itself."""
        if folder not in self._subfolders:
            names = [f"glibc-hwcaps/{level}" for level in self._levels]
            names += ["/".join(compress(self._legacy, bits)) for bits in product((1, 0), repeat=len(self._legacy))]
            is_folder = self.root.is_folder
            present = {top for top in ("glibc-hwcaps", *self._legacy) if is_folder(f"{folder}/{top}")}
            paths = [f"{folder}/{name}" for name in dict.fromkeys(names) if name.partition("/")[0] in present]
            self._subfolders[folder] = [*filter(is_folder, paths), folder]
        return self._subfolders[folder]

    @cached_property
    def cache(self) -> dict[str, str]:
        cpu = Cpu(self.cpu.platform, self._levels)
        return read_cache(self.root.read("/etc/ld.so.cache") or b"", self.architecture, cpu, self._legacy)

    @cached_property
    def preloads(self) -> list[str]:
        """The entries of ``/etc/ld.so.preload``."""
        text = "" if self.is_musl else os.fsdecode(self.root.read("/etc/ld.so.preload") or b"")
        return re.findall(r"[^\s:\0]+", re.sub("#.*", "", text))

    def is_system(self, path: str) -> bool:
        """Whether a real path lies directly in a default folder."""
        return os.path.dirname(path) in self._real_default_folders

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
            return Platform(self._root, path, file, cpu_for(architecture))
        paths = _loader_paths(file)
        for loader_path in paths:
            if (loader := _elf(self._root, loader_path)) and loader.header.architecture == architecture:
                if loader_path not in self._by_path:
                    self._by_path[loader_path] = Platform(self._root, loader_path, loader, cpu_for(architecture))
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
