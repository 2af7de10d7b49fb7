"""Read the folders and wheels that are audited together."""

import os
from typing import TYPE_CHECKING

from auditor.errors import TargetError
from auditor.inputs.bundle import Bundle, Member
from auditor.inputs.folders import read_folder
from auditor.inputs.named import OUTSIDE_SYSROOT, is_wheel
from auditor.loader.machine import Machine
from auditor.options import Progress

if TYPE_CHECKING:
    from auditor.inputs.wheels import Wheel


def read_bundles(
    machine: Machine, folders: list[str], wheel_paths: list[str], progress: Progress
) -> tuple[list[Bundle], Machine]:
    """The bundles, and the machine with the wheels laid out on it. A folder such as dist/ stands for its wheels."""
    bundles = [_read_folder(name, machine, progress) for name in folders]
    for bundle in bundles:
        bundle.wheels = [] if bundle.files else _wheels_in(bundle.name)
    if not wheel_paths and not any(bundle.wheels for bundle in bundles):
        return bundles, machine
    from auditor.inputs.installation import Installation

    wheels = _open_wheels(wheel_paths, bundles)
    installation = Installation(machine.root, wheels)
    machine = Machine(installation)
    return bundles + [installation.bundle(wheel, machine) for wheel in wheels], machine


def _read_folder(name: str, machine: Machine, progress: Progress) -> Bundle:
    try:
        path = machine.root.enter(name)
    except ValueError:
        if not _wheels_in(name):
            raise TargetError(name, OUTSIDE_SYSROOT) from None
        return Bundle(name=name, is_wheel=False)
    return read_folder(path, name, machine, progress)


def _wheels_in(folder: str) -> list[str]:
    try:
        return sorted(each.path for each in os.scandir(folder) if is_wheel(each.name))
    except OSError:
        return []


def _open_wheels(named: list[str], folders: list[Bundle]) -> "list[Wheel]":
    """A bad wheel that is named ends the audit. One in a folder is a damaged file of that folder."""
    from auditor.inputs.wheels import Wheel

    wheels = list(map(Wheel, named))
    for folder in folders:
        for path in folder.wheels:
            try:
                wheels.append(Wheel(path))
            except TargetError as error:
                folder.damaged[Member(os.path.abspath(path), path, os.path.basename(path))] = error.cause
    return wheels
