"""Ideas about files: use another that is installed, or edit a copy as `linkaudit fix` does."""

import os
import shlex
from collections.abc import Iterator
from functools import partial

from auditor.cures.case import Case
from auditor.cures.proof import Prover
from auditor.elf.editing import Revision, needed_entries
from auditor.elf.file import ElfFile
from auditor.engine.engine import Engine
from auditor.facts.analysis import name_of
from auditor.facts.moves import python_package_of
from auditor.loader.mapped import Mapped
from auditor.loader.root import Root
from auditor.model import Cure
from auditor.repair.acceptance import Goal
from auditor.repair.edits import link_line
from auditor.repair.ideas import SEARCH_PATH, Idea, preloading, setting
from auditor.repair.planning import plan_repair
from auditor.repair.preview import Overlay, Previews
from auditor.repair.trials import Trials
from auditor.text.printable import decoded

_DEEPEST = 3
"""How far below a site-packages a library is looked for, as in nvidia/cublas/lib."""
_NOT_FOR_RUNNING = ("stubs", "tests", "__pycache__", "include")


def other_folders(case: Case) -> Iterator[Idea]:
    """Search a folder of the same installation that has a library which is not found."""
    names = [name for name in case.missing if "/" not in name]
    for folder in _folders_nearby(case) if names else ():
        if ":" not in folder and (found := case.root.listing(folder).files.intersection(names)):
            text = f"Have the loader search {folder}, which has {min(found)}."
            yield setting("variable", text, {SEARCH_PATH: folder})


def _folders_nearby(case: Case) -> list[str]:
    """Those of the loaded files, the library folders above them, and those inside their Python packages' neighbours."""
    process = case.analysis.process
    own = dict.fromkeys(
        os.path.dirname(each.path) for each in process.objects if not process.platform.is_system(each.path)
    )
    # The interpreter of a virtual environment is a link, so its real path is not in the environment.
    starts = (*own, os.path.dirname(case.scenario.program or ""))
    above = (f"{folder.rpartition(part)[0]}/lib" for folder in starts for part in ("/lib/", "/bin") if part in folder)
    folders = list(dict.fromkeys([*own, *above]))
    level = list({os.path.dirname(package): None for each in case.files if (package := python_package_of(each))})
    for _ in range(_DEEPEST):
        names = ((folder, name) for folder in level for name in sorted(case.root.listing(folder).folders))
        level = [f"{folder}/{name}" for folder, name in names if name not in _NOT_FOR_RUNNING and "-info" not in name]
        folders += (folder for folder in level if os.path.basename(folder).endswith(("lib", "libs", "lib64")))
    return folders


def losers(case: Case) -> Iterator[Idea]:
    """Preload a library of the finding, other than a runtime, so that it wins its name and its symbols."""
    analysis = case.analysis
    for mapped in case.files[:2]:
        is_needed = mapped.file.soname and not analysis.process.is_at_start(mapped)
        if (
            is_needed
            and not analysis.recogniser.identities(mapped.file)
            and not mapped.file.is_python_module(mapped.path)
        ):
            yield from preloading(analysis, name_of(mapped), [mapped])


def edits(case: Case, prover: Prover, engine: Engine) -> Iterator[Idea]:
    """What `linkaudit fix` would do to the user's own target. ``engine`` is that of the audit."""
    process, scenario = case.analysis.process, case.scenario
    target = next((each for each in process.objects if each.opened_as == scenario.target), process.main)
    is_audited = target.found_via != "host" or scenario.recorded
    # An edit chooses among the libraries that the target loads, so it helps only where two are at odds.
    if case.missing or len(case.files) < 2 or not is_audited or not case.is_own_build(target):
        return
    trials = Trials(prover.engine_of(case.simulation), scenario, target.opened_as, prover.allowance.up_to_half())
    plan = plan_repair(trials, Goal([case.finding], case.finding.severity), clear_execstack=False)
    if plan.edits:
        text = f"On the link line of {name_of(target)}: {' '.join(link_line(plan.edits))}"
        command = _fix_command(case, target, engine)
        yield _editing(target, plan.revision, f"{text} To do the same without relinking:" if command else text, command)


def plain_stacks(case: Case, engine: Engine) -> Iterator[Idea]:
    """Clear the flag of a library that asks for an executable stack."""
    for mapped in case.files[:1]:
        stack = mapped.file.segments.get("PT_GNU_STACK")
        only_that = "--clear-execstack", f"--select={case.finding.rule}"
        if (not stack or stack.executable) and (command := _fix_command(case, mapped, engine, *only_that)):
            revision = Revision(needed=needed_entries(mapped.file), clear_execstack=True)
            text = f"Clear the flag in {name_of(mapped)}. Only code that runs on the stack needs it."
            yield _editing(mapped, revision, text, command)


def _editing(mapped: Mapped, revision: Revision, text: str, command: str | None) -> Idea:
    file = Previews(mapped.file).of(revision)
    cure = Cure(text=decoded(text), command=command, kind="edit")
    return Idea(cure, change_files=partial(_with, mapped.path, file), edited_file=mapped.path)


def _with(path: str, file: ElfFile, root: Root) -> Root:
    overlay = Overlay(root)
    overlay.substitute(path, file)
    return overlay


def _fix_command(case: Case, mapped: Mapped, engine: Engine, *flags: str) -> str | None:
    """None if `fix` would need options that a cure cannot give. The original is kept, with a tilde after its name."""
    options = engine.options
    if not case.root.is_on_this_machine(mapped.path) or (not flags and (case.scenario.steps or options.rules)):
        return None
    given = [f"--env={name}={value}" for name, value in options.env.items()]
    given += (f"--expect={name}={value}" for name, value in options.expect.items())
    is_named = mapped.found_via == "target" and not case.scenario.container and not case.scenario.name.startswith("-")
    path = case.scenario.name if is_named and case.root.enter(case.scenario.name) == mapped.path else mapped.path
    copy = f"{path}.fixed"
    fix = shlex.join(["linkaudit", "fix", path, "--to", copy, *flags, *given])
    return decoded(f"{fix}\n{shlex.join(['mv', '--backup', copy, path])}")
