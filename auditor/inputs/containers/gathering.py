"""Read the folders and packages that are audited together."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from auditor.config.variables import without_loader_variables
from auditor.engine.batch import Batch, EnvironmentToAudit
from auditor.engine.engine import Engine
from auditor.errors import TargetError
from auditor.inputs.containers.base import Container
from auditor.inputs.containers.contents import NOTHING_TO_AUDIT, Contents
from auditor.inputs.containers.folders import Folder, Place
from auditor.inputs.containers.formats import format_of
from auditor.inputs.containers.ledger import Ledger
from auditor.inputs.environments.discovery import Environments
from auditor.inputs.environments.nested_root import NestedRoot
from auditor.model.scenario import Environment
from auditor.text.printable import decoded

if TYPE_CHECKING:
    from auditor.inputs.containers.packages import Package


class RootContents(Struct, frozen=True):
    """The containers whose files resolve in one root."""

    engine: Engine
    environments: Environments
    contents: Contents
    tops: list[str]
    """The real paths of the folders among them."""
    found: list[Environment]
    """The environments in those folders."""


class Gathered(Struct, frozen=True):
    engine: Engine
    """On a file system in which the packages are installed."""
    batch: Batch
    """What the engine needs to know of the containers. It has no process yet."""
    systems: list[RootContents]
    """The engine's own, and then each that was found in a folder."""
    ledger: Ledger
    if_alone: TargetError | None
    """The error to end with if these are the only inputs, since they hold nothing to audit."""


def read_folders(engine: Engine, starts: Sequence[tuple[str, Place | None]], may_split: bool) -> list[Folder]:
    """Each start is a named folder and perhaps a place in it. If the audit ``may_split``, environments are set apart.

    Loose files may load an environment's libraries, or be loaded by them, so beside any of those none is set apart.
    """
    root, environments = engine.machine.root, Environments(engine)
    # An image is one part, and so must be the same root when it is unpacked.
    if may_split and not engine.options.sysroot:
        tops = {place.real if place else root.real(root.enter(name)) for name, place in starts}

        def sets_apart(real: str) -> bool:
            # An expectation is met for a whole named folder at once.
            return len(starts) > 1 if real in tops else not engine.expect

        folders = [Folder(name, environments, engine.progress, place, sets_apart) for name, place in starts]
        if not any(each.set_apart for each in folders) or not any(each.has_loose_files for each in folders):
            return folders
    return [Folder(name, environments, engine.progress, place) for name, place in starts]


def gather(engine: Engine, folders: list[Folder], package_paths: list[str]) -> Gathered:
    set_apart = [EnvironmentToAudit(folder.name, *place) for folder in folders for place in folder.set_apart]
    ledger = Ledger()
    batch = Batch(engine.machine.root, (), set_apart=set_apart, overlaps=ledger.overlaps)
    nested = list(_nested_systems(engine, folders))
    every_folder = [*folders, *(folder for _, folder in nested)]
    containers: list[Container] = [*folders]
    if package_paths or any(folder.packages for folder in every_folder):
        from auditor.inputs.containers.installation import install

        packages = _open_packages(package_paths, every_folder, ledger)
        containers += packages
        engine = engine.on(installation := install(engine, packages))
        owners = {decoded(package.name): owner for package in packages if (owner := package.owner)}
        batch = replace(batch, root=installation, package_owners=owners, is_beside=installation.is_beside)
    systems = [_read_system(engine, containers, ledger)]
    systems += [_read_system(inner, [folder], ledger) for inner, folder in nested]
    found = [environment for system in systems for environment in system.found]
    empty = {container: cause for system in systems for container, cause in system.contents.empty.items()}
    is_empty = len(empty) == len(containers) + len(nested) and not ledger.errors
    return Gathered(engine, replace(batch, environments=found), systems, ledger, _settle_empty(empty, is_empty, ledger))


def _nested_systems(engine: Engine, folders: list[Folder]) -> Iterator[tuple[Engine, Folder]]:
    """Each system at any depth, with an engine that resolves in it as if it had been given as the sysroot."""
    for outer in folders:
        for place in outer.systems:
            inner = engine.on(NestedRoot(engine.machine.root, place.real))
            inner = replace(inner, inherited=without_loader_variables(engine.inherited))
            yield inner, (folder := Folder(outer.name, Environments(inner), engine.progress, place))
            yield from _nested_systems(inner, [folder])


def _read_system(engine: Engine, containers: Sequence[Container], ledger: Ledger) -> RootContents:
    environments, folders = Environments(engine), [each for each in containers if isinstance(each, Folder)]
    found: list[Environment] = []
    for path, name in (each for folder in folders for each in folder.environments.items()):
        if not (environment := environments.at(path, name)):
            continue
        if environment in found:
            ledger.note_second_name(name, environment.name)
            continue
        found.append(environment)
        if link := environments.dangling_interpreter(environment):
            ledger.note_error(name, f"its interpreter is gone: {link} is a link that leads nowhere")
    return RootContents(
        engine, environments, Contents(containers, engine.machine, ledger), [each.top for each in folders], found
    )


def _settle_empty(empty: dict[Container, str | None], are_all: bool, ledger: Ledger) -> TargetError | None:
    """List the containers that have nothing to judge. If they ``are_all`` that there is, blame one of them."""
    for container, foreign_because in empty.items():
        if foreign_because:
            ledger.note_error(container.label, foreign_because)
        elif container.package_kind:
            ledger.note_skipped(container.name, NOTHING_TO_AUDIT)
        elif isinstance(container, Folder) and container.must_hold_binaries:
            ledger.note_error(container.name, NOTHING_TO_AUDIT)
    blamed = max(empty, key=lambda each: bool(empty[each])) if are_all else None
    return TargetError(blamed.name, empty[blamed] or NOTHING_TO_AUDIT) if blamed else None


def _open_packages(named: list[str], folders: list[Folder], ledger: Ledger) -> "list[Package]":
    """A bad package that is named ends the audit. One that is found in a folder leaves it incomplete."""
    from auditor.inputs.containers.scratch import Scratch

    found = [(path, path, "") for path in named]
    found += [(name, path, folder.folder) for folder in folders for name, path in folder.packages.items()]
    copies: dict[str, list[tuple[str, str, str]]] = {}
    for name, path, folder in found:
        copies.setdefault(os.path.realpath(path), []).append((name, path, folder))
    namesakes = Counter(os.path.basename(name) for (name, _, _), *_ in copies.values())
    by_whole_path = any(folder.place for folder in folders)  # Another part may hold a namesake.
    scratch = Scratch()
    packages: list[Package] = []
    for (name, path, folder), *links in copies.values():
        shown = name if namesakes[os.path.basename(name)] > 1 or by_whole_path else os.path.basename(name)
        try:
            packages.append(format_of(name)(path, shown, folder, len(packages), scratch))
        except TargetError as error:
            if not folder:
                raise
            ledger.note_error(shown := name, error.cause)
        for link, _, _ in links:
            ledger.note_second_name(link, shown)
    return packages
