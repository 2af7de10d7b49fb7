"""Write a repaired copy of a library or program."""

import os
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from auditor.elf.editing import rewritten
from auditor.elf.file import ElfFile
from auditor.elf.header import read_header
from auditor.elf.image import ElfError, Image
from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.errors import TargetError, UsageError
from auditor.inputs.named import NamedInputs
from auditor.inputs.targets import simulate_targets
from auditor.model.repair import Repair
from auditor.model.scenario import Scenario
from auditor.repair.acceptance import Goal
from auditor.repair.destination import Destination
from auditor.repair.edits import link_line, version_edits
from auditor.repair.outcome import Outcome, moved_bindings
from auditor.repair.planning import Plan, plan_repair
from auditor.repair.trials import Trials
from auditor.repair.verification import content_differences, resolution_differences
from auditor.repair.workarounds import find_workarounds
from auditor.text.printable import decoded

R = TypeVar("R", bound=Struct)


def repair(
    engine: Engine, name: str, to: str | None, dry_run: bool, force: bool, clear_execstack: bool
) -> tuple[Batch, Repair]:
    """The process that the repair's report is about, and the repair."""
    if not to and not dry_run:
        raise UsageError("name the file to write with --to, or use --dry-run")
    if engine.options.write_baseline:
        raise UsageError("--write-baseline would accept what is to be repaired; write one when you audit the copy")
    root, inputs = engine.machine.root, NamedInputs(engine)
    path = inputs.locate(name)
    scenario = (
        _only_scenario(engine) if engine.options.scenario else inputs.of_binary(path, name, os.path.basename(name))
    )
    trials = Trials(engine, scenario, path)
    destination = Destination(to, root, force) if to else None
    if destination:
        destination.check(trials.original.bindings, engine.input_documents)
    report = trials.original.report()
    goal = Goal(report.findings, report.fail_on)
    plan = plan_repair(trials, goal, clear_execstack)
    workarounds = find_workarounds(trials, goal, plan)
    is_worth_copying = bool(plan.edits) or report.passed
    if is_worth_copying and destination:
        final = _with_copy(name, trials, plan, trials.preview(plan.revision), destination)
        if not dry_run:
            final = _write(name, trials, plan, destination, like=root.outside(path))
    else:
        final = trials.attempt(plan.revision) or plan.outcome
    return final.batch, Repair(
        target=decoded(name),
        destination=decoded(destination.given) if destination else None,
        dry_run=dry_run,
        written=is_worth_copying and not dry_run,
        edits=tuple(map(_decoded, plan.edits)),
        version_edits=tuple(map(_decoded, version_edits(trials.original, plan.revision.needed))),
        link_line=tuple(map(decoded, link_line(plan.edits))),
        moved=tuple(map(_decoded, moved_bindings(trials.original, plan.outcome))),
        removed=tuple(goal.removed(trials.original, plan.outcome)),
        workarounds=workarounds,
        report=final.report(),
    )


def _decoded(record: R) -> R:
    """The same, with file names that any format can hold."""
    return replace(record, **{key: decoded(value) for key, value in asdict(record).items() if isinstance(value, str)})


def _only_scenario(engine: Engine) -> Scenario:
    first, *others = simulate_targets(engine, []).simulations
    if others:
        raise UsageError(f"{engine.options.scenario} describes several processes, and a repair is planned for one")
    return first.analysis.scenario


def _write(name: str, trials: Trials, plan: Plan, destination: Destination, like: str) -> Outcome:
    """Write the copy with the permissions of the file ``like``, and keep it if it is as planned."""
    try:
        content = rewritten(trials.file, plan.revision) if plan.edits else trials.file.image[:]
        with destination.staged(content, like) as written:
            image = Image.of_file(written)
            copy = ElfFile(image, read_header(image))
            if difference := next(content_differences(plan.outcome.target.file, copy), None):
                raise ElfError(difference)
            return _with_copy(name, trials, plan, copy, destination)
    except ElfError as error:
        raise TargetError(name, f"cannot be rewritten soundly, so no copy was kept: {error}") from None


def _with_copy(name: str, trials: Trials, plan: Plan, copy: ElfFile, destination: Destination) -> Outcome:
    outcome = trials.attempt_copy(copy, destination.path, destination.given)
    if outcome is None:
        raise TargetError(name, "only another file's need loads it, so nothing would load a copy")
    if difference := next(resolution_differences(plan.outcome, outcome), None):
        cause = f"a copy there would not load as planned: {difference}"
        raise TargetError(destination.given, f"{cause}. $ORIGIN means the copy's folder, so write it beside the target")
    return outcome
