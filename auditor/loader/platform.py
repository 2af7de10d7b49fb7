"""Find the loader that a file will get, and read its built-in settings from its own bytes."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, partial
from itertools import compress, product
from typing import TYPE_CHECKING

from auditor.elf.file import ElfFile
from auditor.elf.header import Architecture
from auditor.elf.image import ElfError
from auditor.errors import TargetError
from auditor.loader.cache import CacheTooLarge, read_cache
from auditor.loader.cpu import Cpu, cpu_for
from auditor.loader.kernel import is_mounted_noexec, kernel_version, page_size
from auditor.loader.release import Release
from auditor.loader.root import Root
from auditor.loader.tunables import Tunables

if TYPE_CHECKING:
    from auditor.loader.refusals import Refusal

LIBC = "libc.so.6"
ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")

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
_MUSL_BEFORE_RELR = re.compile(rb"\x001\.(?:1\.\d+|2\.[0-3])\x00")


class NoLoader(Exception):
    """The root holds no loader for a file. The message says what was looked for."""


class Platform:
    """One installed loader. For a static program, which needs none, `loader` is the program itself."""

    def __init__(
        self, root: Root, path: str, loader: ElfFile, own_libc: str = "", hwcaps: str = "", assumed_kernel: str = ""
    ) -> None:
        self.root = root
        self.path = path
        self.loader = loader
        self.loader_start = loader.image[:64]
        self.architecture = loader.header.architecture
        self.is_musl = b"musl libc (" in loader.constants
        self.own_libc = own_libc
        """The path of the C library, if it was a library's search path that led to this loader."""
        self.page_size = page_size(self.architecture)
        self.is_mounted_noexec = cache(partial(is_mounted_noexec, root))
        self.refusals: dict[tuple[ElfFile, bool], Refusal | None] = {}
        """What `refusal_of` has found so far."""
        self._hwcaps, self._assumed_kernel = hwcaps, assumed_kernel
        self._variants = cache(lambda *settings: Platform(root, path, loader, own_libc, *settings))
        self._subfolders: dict[str, list[str]] = {}

    def under(self, env: Mapping[str, str]) -> "Platform":
        """The same loader, as the variables that change its view of the processor and the kernel leave it."""
        settings = self.tunables(env).text("glibc.cpu.hwcaps"), env.get("LD_ASSUME_KERNEL", "")
        return self._variants(*settings) if any(settings) else self

    def tunables(self, env: Mapping[str, str]) -> Tunables:
        return Tunables(env.get("GLIBC_TUNABLES", ""), self.release)

    @cached_property
    def release(self) -> Release:
        folder = os.path.dirname(self.root.real(self.path))
        return Release(self.loader, _elf(self.root, self.own_libc or os.path.join(folder, LIBC)))

    @cached_property
    def cpu(self) -> Cpu:
        return cpu_for(self.architecture, self.release, self._hwcaps)

    @cached_property
    def kernel(self) -> tuple[int, ...]:
        """The version that the loader holds ABI notes to. Empty if it reads none."""
        return kernel_version(self._assumed_kernel) if self.release.checks_kernel_version else ()

    @cached_property
    def applies_packed_relocations(self) -> bool:
        """Whether it knows ``DT_RELR``, as glibc does since 2.36 and musl since 1.2.4."""
        if "DT_RELR" in self.loader.dynamic.values:
            return True
        if self.is_musl:
            return not self.loader.constants.findall(_MUSL_BEFORE_RELR)
        return b"DT_RELR" in self.loader.constants or self.release.version >= (2, 36)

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
            nearby = self.loader.image[max(offset - 256, 0) : offset + 1024]
            if found := re.search(rb"(?:(?:/[\w.+-]+)*/lib[\w.+/-]*/\0){2,}", nearby):
                return tuple(os.fsdecode(found[0]).split("/\0")[:-1])
        return (os.path.dirname(self.root.real(self.path)),)

    @cached_property
    def is_multiarch(self) -> bool:
        """Whether this is Debian's build of glibc or one derived from it."""
        return "-linux-" in os.path.basename(self.default_folders[0])

    @cached_property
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
        path = os.fsdecode(next(paths, b"/etc/ld.so.cache"))
        try:
            return read_cache(self.root.read(path) or b"", self.architecture, self.cpu, self.kernel)
        except CacheTooLarge as error:
            raise TargetError(self.root.display(path), str(error)) from None

    @cached_property
    def preloads(self) -> list[str]:
        """The entries of ``/etc/ld.so.preload``."""
        text = "" if self.is_musl else os.fsdecode(self.root.read("/etc/ld.so.preload") or b"")
        return re.findall(r"[^\s:\0]+", re.sub("#.*", "", text))

    def is_below_default_folder(self, path: str) -> bool:
        """By its text alone, as in glibc's ``is_trusted_path_normalize``."""
        return path.startswith(tuple(f"{folder}/" for folder in self.default_folders))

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
        self._platform = cache(partial(Platform, root))

    def of(self, file: ElfFile, path: str) -> Platform:
        """The loader of a program, or the one that would open a library."""
        architecture = file.header.architecture
        if file.is_program and not file.interpreter:
            return Platform(self._root, path, file)
        paths = _loader_paths(file)
        usual = self._first_of(paths, file)
        own = None if file.is_program or _needs_musl(file) else self._own_glibc(file, path)
        if own and not (usual and usual.loader is own.loader):
            return own
        if usual:
            return usual
        raise NoLoader(
            f"built for {architecture}, and its loader {paths[0] if paths else 'is unknown and'} is not here"
        )

    def _first_of(self, paths: Iterable[str], file: ElfFile, own_libc: str = "") -> Platform | None:
        """The first of some loaders that is there and suits a file."""
        for path in paths:
            if (loader := _elf(self._root, path)) and _suits(loader, file):
                return self._platform(path, loader, own_libc)
        return None

    def _own_glibc(self, library: ElfFile, path: str) -> Platform | None:
        """The glibc that a library was built to run with, in a prefix that has one of its own.

        Only that glibc's loader can run its C library, so the programs of the prefix use it. Either the library's
        search path leads there, or the library is a part of that glibc and lies in its loader's default folder.
        """
        origin = os.path.dirname(path)
        tag = (library.rpath if library.runpath is None else library.runpath) or ""
        for folder in (ORIGIN.sub(lambda _: origin, entry) for entry in tag.split(":")):
            if folder.startswith("/") and (libc := _elf(self._root, f"{folder}/{LIBC}")) and _suits(libc, library):
                return self._loader_beside(f"{folder}/{LIBC}", library)
        beside = self._loader_beside(f"{origin}/{LIBC}", library) if _elf(self._root, f"{origin}/{LIBC}") else None
        return beside if beside and beside.is_system(self._root.real(path)) else None

    def _loader_beside(self, libc: str, library: ElfFile) -> Platform | None:
        """The loader that is installed with a C library: in its folder, or in its usual place in the same prefix."""
        folder = os.path.dirname(self._root.real(libc))
        usual = _GLIBC_LOADERS.get(library.header.architecture.machine, ())
        paths = [f"{folder}/{os.path.basename(path)}" for path in usual]
        return self._first_of([*paths, *(os.path.dirname(folder) + path for path in usual)], library, libc)


def _suits(system_file: ElfFile, file: ElfFile) -> bool:
    """Whether a loader or C library is for a file's architecture. A program names its loader, whatever its flags."""
    same_abi = file.is_program or file.header.shares_abi_with(system_file.header)
    return same_abi and system_file.header.architecture == file.header.architecture


def _loader_paths(file: ElfFile) -> tuple[str, ...]:
    if file.is_program and file.interpreter:
        return (file.interpreter,)
    architecture = file.header.architecture
    glibc = _GLIBC_LOADERS.get(architecture.machine, ())
    if _needs_musl(file):
        return (_musl_loader(architecture),)
    return glibc if LIBC in file.needed else (*glibc, _musl_loader(architecture))


def _needs_musl(file: ElfFile) -> bool:
    return any(name == "libc.so" or name.startswith(("libc.musl-", "ld-musl-")) for name in file.needed)


def _musl_loader(architecture: Architecture) -> str:
    return f"/lib/ld-musl-{_MUSL_NAMES.get(architecture.machine, architecture.machine)}.so.1"


def _elf(root: Root, path: str) -> ElfFile | None:
    try:
        return root.open(path).file
    except (OSError, ElfError):
        return None
