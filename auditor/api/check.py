"""Audit libraries, programs, folders, wheels and scenario files."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from auditor.api.session import Session, Work
from auditor.errors import TargetError, UsageError
from auditor.inputs.named import NamedInputs, keys_of
from auditor.loader.machine import Machine
from auditor.model import Report
from auditor.options import checked_text

if TYPE_CHECKING:
    from auditor.inputs.bundle import Bundle

Path = str | os.PathLike[str]


def audit(*targets: Path | Iterable[Path], **options: object) -> Report:
    """Audit each target, or else the process that ``load`` or ``scenario`` describes.

    The keywords are the command's options, as `auditor.options.Options` lists them, and ``settings``, a file to take
    more from. Raises `AuditError` if the audit cannot be done.
    """
    session = Session.of(options)
    return session.conclude(simulate_targets(session, names_of(targets)))


def names_of(targets: Iterable[Path | Iterable[Path]]) -> list[str]:
    groups = ([target] if isinstance(target, str | os.PathLike) else target for target in targets)
    return list(dict.fromkeys(checked_text(path) for group in groups for path in group))


def simulate_targets(session: Session, names: Sequence[str]) -> Work:
    """Simulate every process that the targets and the session's options stand for."""
    if session.options.scenario:
        return _simulate_scenario_file(session, session.options.scenario, names)
    wheels = [name for name in names if name.lower().endswith(".whl") and not os.path.isdir(name)]
    folders = [name for name in names if name not in wheels and _is_folder(session.machine, name)]
    files = [name for name in names if name not in {*wheels, *folders}] if wheels or folders else names
    bundles = _read_bundles(session, folders, wheels) if wheels or folders else []
    inputs = NamedInputs(session.machine, session.options)
    scenarios = [
        inputs.of_file(inputs.locate(name), name, key) for name, key in zip(files, keys_of(files), strict=True)
    ]
    work = Work(list(map(session.simulate, session.progress(scenarios if names else [inputs.of_loads()]))))
    if bundles:
        from auditor.api.bundles import simulate_bundles

        simulate_bundles(bundles, session, inputs, work)
    if not work.simulations and not work.errors:
        raise TargetError(", ".join(names), "nothing to audit: no ELF library or program was found")
    return work


def _simulate_scenario_file(session: Session, path: str, names: Sequence[str]) -> Work:
    from auditor.inputs.scenariofile import read_scenarios

    if names or session.options.load or session.options.host:
        raise UsageError("--scenario describes the whole process, so it takes no TARGET, --load or --host")
    return Work(list(map(session.simulate, read_scenarios(path, session.machine, session.catalog))))


def _is_folder(machine: Machine, name: str) -> bool:
    try:
        return bool(name) and machine.root.is_folder(machine.root.enter(name))
    except ValueError:
        return False


def _read_bundles(session: Session, folders: list[str], wheel_paths: list[str]) -> "list[Bundle]":
    from auditor.inputs.folders import read_folder

    machine = session.machine
    bundles = [read_folder(machine.root.enter(name), name, machine) for name in folders]
    # A folder such as dist/ stands for the wheels in it.
    for name in (bundle.name for bundle in bundles if not bundle.files and os.access(bundle.name, os.R_OK)):
        wheel_paths = wheel_paths + sorted(each.path for each in os.scandir(name) if each.name.endswith(".whl"))
    if wheel_paths:
        from auditor.inputs.installation import Installation
        from auditor.inputs.wheels import Wheel

        wheels = list(map(Wheel, wheel_paths))
        installation = Installation(machine.root, wheels)
        session.machine = Machine(installation)
        bundles += [installation.bundle(wheel, session.machine) for wheel in wheels]
    return bundles
