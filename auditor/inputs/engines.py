"""Make the engine for a command, on the file system that ``--sysroot`` names: a folder or an image."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from auditor.config.variables import only
from auditor.engine.engine import Engine
from auditor.errors import TargetError, UsageError
from auditor.inputs.kinds import is_image

if TYPE_CHECKING:
    from auditor.inputs.images.root import ImageRoot


Command = Literal["check", "imports", "record", "diff", "fix"]


def engine_for(keywords: Mapping[str, Any], command: Command = "check") -> Engine:
    """From the keywords of an API function. An option that the command would pass over is refused."""
    engine = Engine.of(keywords)
    if engine.options.pids and command != "check":
        raise UsageError(f"{command} takes no --pid")
    if keywords.get("into") and command not in ("check", "diff"):
        raise UsageError(f"{command} takes no --into")
    if (sysroot := engine.options.sysroot) is None:
        return engine
    if is_image(sysroot):
        if command in ("record", "fix"):
            raise TargetError(sysroot, f"an image, which {command} cannot work in; unpack it")
        from auditor.inputs.images.reading import open_image

        return in_image(engine, open_image(sysroot).root)
    if not os.path.isdir(sysroot):
        raise TargetError(sysroot, "the sysroot is not a folder or an image")
    return engine


def in_image(engine: Engine, root: "ImageRoot") -> Engine:
    """A container's processes start with the image's variables, and with none of the shell's."""
    options = replace(engine.options, sysroot=root.name)
    if options.host and "/" not in options.host:
        paths = (f"{folder}/{options.host}" for folder in root.variables.get("PATH", os.defpath).split(":"))
        options = replace(options, host=next(filter(root.is_file, paths), f"./{options.host}"))
    return replace(engine.on(root), options=options, inherited=only(engine.catalog.variables, root.variables))
