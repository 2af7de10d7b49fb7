"""Look at a process through its core dump."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from auditor.config.variables import parse_variables
from auditor.elf.core import Core
from auditor.elf.image import ElfError, Image
from auditor.errors import TargetError
from auditor.inputs.live.snapshot import DELETED, Crash, FileMapping, Snapshot
from auditor.inputs.recording.events import CRASH_SIGNALS
from auditor.inputs.recording.processors import PROCESSORS
from auditor.inputs.recording.procfs import AT_EXECFN, AT_RANDOM
from auditor.inputs.recording.stack import stack_words
from auditor.loader.root import Root

_LARGEST_ENVIRONMENT = 8 << 20
"""The kernel allows 6 MiB."""


def look_at_core(path: str, root: Root) -> Snapshot:
    """A core holds no code, so its files are looked for in ``root``."""
    try:
        core = Core(Image.of_file(path))
    except ElfError as error:
        hint = "; `ulimit -c` or a full disk may have cut the dump short" * str(error).startswith("truncated")
        raise TargetError(path, f"{error}{hint}") from None
    mappings = [
        FileMapping(start, end, offset, name.removesuffix(DELETED), name.endswith(DELETED), core.is_writable(start))
        for start, end, offset, name in core.files
    ]
    return Snapshot(
        name=path,
        pid=core.pid,
        is_running=False,
        root=root,
        cwd=root.cwd,
        read=core.read,
        auxiliary_vector=core.auxiliary_vector,
        mappings=lambda: mappings,
        initial_variables=partial(_initial_variables, core),
        threads=core.threads,
        crash=_crash(core),
    )


def _initial_variables(core: Core, current: list[int]) -> Mapping[str, str]:
    """They lie at the top of the stack, after the arguments. The first that is still in use shows where those end."""
    low, high = (core.auxiliary_vector.get(key, 0) for key in (AT_RANDOM, AT_EXECFN))
    start = min((address for address in current if low <= address < high), default=low)
    with suppress(OSError):
        return parse_variables(os.fsdecode(core.read(start, min(high - start, _LARGEST_ENVIRONMENT))).split("\0"))
    return {}


def _crash(core: Core) -> Crash | None:
    """None if another process asked for the dump, or a debugger took it at a breakpoint."""
    number, is_from_outside = core.signal
    if is_from_outside or number not in CRASH_SIGNALS - {signal.SIGTRAP}:
        return None
    processor = next((PROCESSORS[name] for name in PROCESSORS if name.startswith(core.architecture.machine)), None)
    if not processor:
        return Crash(number, [])
    in_registers = map(core.register, (processor.program_counter, processor.return_address))
    return Crash(number, [*in_registers, *stack_words(core.read, core.register(processor.stack_pointer))])
