"""What the processor adds to the loader's search."""

import os
import re

from msgspec import Struct

from auditor.elf.header import Architecture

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
    platform: str
    """The value of ``$PLATFORM``."""
    levels: tuple[str, ...] = ()
    """The supported subfolders of ``glibc-hwcaps``, best first."""
    capabilities: tuple[str, ...] = ()
    """The hardware capabilities that name subfolders before glibc 2.37, outermost first."""


def cpu_for(architecture: Architecture) -> Cpu:
    """This machine's processor if it runs x86-64 code; otherwise the plainest processor of the architecture."""
    if architecture.machine != "x86_64" or os.uname().machine != "x86_64":
        return Cpu(_PLATFORMS.get(architecture.machine, architecture.machine))
    try:
        with open("/proc/cpuinfo") as file:
            description = file.read(4096)
    except OSError:
        description = ""
    flags = set(" ".join(re.findall(r"(?m)^flags\s*:(.*)", description)).split())
    levels: list[str] = []
    for level, features in _X86_LEVELS.items():
        if not flags.issuperset(features.split()):
            break
        levels.insert(0, level)
    # glibc gives these two names to Intel's processors only.
    intel = flags if "GenuineIntel" in description else set()
    platform = "haswell" if intel.issuperset(_HASWELL.split()) else "x86_64"
    return Cpu(platform, tuple(levels), ("avx512_1", "x86_64") if intel.issuperset(_AVX512_1.split()) else ("x86_64",))
