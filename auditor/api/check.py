"""Audit libraries and programs."""

import os
from collections.abc import Iterable

from auditor.api.session import Session
from auditor.inputs.named import NamedInputs, keys_of
from auditor.model import Report
from auditor.options import Options

Path = str | os.PathLike[str]


def audit(*targets: Path | Iterable[Path], **options: object) -> Report:
    """Audit each target as its own process, or else the one process that ``load`` describes.

    The keywords are the command's options, as `auditor.options.Options` lists them. Raises `AuditError` if the
    audit cannot be done.
    """
    session = Session(Options.from_keywords(options))
    inputs = NamedInputs(session.machine, session.options)
    names = list(dict.fromkeys(os.fsdecode(path) for each in targets for path in _several(each)))
    scenarios = [
        inputs.of_file(inputs.locate(name), name, key) for name, key in zip(names, keys_of(names), strict=True)
    ]
    return session.report(scenarios or [inputs.of_loads()])


def _several(target: Path | Iterable[Path]) -> Iterable[Path]:
    return [target] if isinstance(target, str | os.PathLike) else target
