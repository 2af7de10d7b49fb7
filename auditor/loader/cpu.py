"""What the processor adds to the loader's search."""

import re
from itertools import takewhile

from msgspec import Struct

from auditor.elf.header import Architecture
from auditor.loader.release import Release

_X86_LEVELS = {
    "x86-64-v2": "cx16 lahf_lm popcnt pni ssse3 sse4_1 sse4_2",
    "x86-64-v3": "avx avx2 bmi1 bmi2 f16c fma abm movbe",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
"""The x86-64 psABI's levels, in the kernel's names for the features. Each includes the one before."""
_HASWELL = "avx2 fma bmi1 bmi2 abm movbe popcnt"
_AVX512_1 = "avx512cd avx512bw avx512dq avx512vl"
_PLATFORMS = {"386": "i686", "arm": "v7l"}


class Cpu(Struct, frozen=True):
    """A processor, as one build of the loader sees it."""

    platform: str
    """The value of ``$PLATFORM``."""
    levels: tuple[str, ...]
    """The subfolders of ``glibc-hwcaps`` that are searched, best first."""
    capabilities: tuple[str, ...]
    has_legacy_folders: bool

    @property
    def legacy(self) -> tuple[str, ...]:
        """The names that make up the older subfolders, outermost first."""
        return ("tls", self.platform, *self.capabilities) if self.has_legacy_folders else ()


def cpu_for(architecture: Architecture, release: Release) -> Cpu:
    """This machine's processor if it runs x86-64 code; otherwise the plainest processor of the architecture."""
    is_x86_64 = architecture.machine == "x86_64"
    description = _describe_this_processor() if is_x86_64 else ""
    flags = set(" ".join(re.findall(r"(?m)^flags\s*:(.*)", description)).split())
    platform, capabilities = _PLATFORMS.get(architecture.machine, architecture.machine), []
    if is_x86_64 and release.names_x86_models:
        # glibc gives the first two names to Intel's processors only.
        intel = flags if "GenuineIntel" in description else set()
        platform = "haswell" if intel.issuperset(_HASWELL.split()) else platform
        capabilities = ["avx512_1", "x86_64"] if intel.issuperset(_AVX512_1.split()) else ["x86_64"]
    supported = list(takewhile(lambda level: flags.issuperset(_X86_LEVELS[level].split()), _X86_LEVELS))
    levels = supported[::-1] if release.has_hwcaps_folders else []
    return Cpu(platform, tuple(levels), tuple(capabilities), release.has_legacy_folders)


def _describe_this_processor() -> str:
    try:
        with open("/proc/cpuinfo") as file:
            return file.read(4096)
    except OSError:
        return ""
