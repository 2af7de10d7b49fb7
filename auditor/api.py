"""The public functions. None prints or exits, and each raises `AuditError` if it cannot do its job.

Each imports its feature when it is called, so that a program pays only for what it uses.
"""

from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any, Never, Unpack

from msgspec.structs import replace

from auditor.config.keywords import AuditKeywords, Executor, Ids, Ignores, Path, Paths, Variables, checked_names
from auditor.config.options import Progress, checked_text
from auditor.cures import with_cures
from auditor.engine.batch import Batch
from auditor.engine.engine import Engine
from auditor.engine.inventory import with_inventory
from auditor.engine.memory import garbage_collection_paused
from auditor.engine.ownership import Ownership
from auditor.inputs.engines import engine_for
from auditor.model import FailOn, Report, Severity
from auditor.model.difference import Difference
from auditor.model.explanation import Explanation
from auditor.model.recording import Recording
from auditor.model.repair import Repair

if TYPE_CHECKING:
    from auditor.inputs.python.trials import Imported


def audit(
    *targets: Path | Iterable[Path],
    load: Paths | None = None,
    host: Path | None = None,
    scenario: Path | None = None,
    pid: int | Sequence[int] | None = None,
    into: Path | None = None,
    sysroot: Path | None = None,
    env: Variables | None = None,
    clean_env: bool | None = None,
    expect: dict[str, str] | None = None,
    rules: Paths | None = None,
    select: Ids | None = None,
    ignore: Ignores | None = None,
    levels: dict[str, Severity] | None = None,
    fail_on: FailOn | None = None,
    baseline: Path | None = None,
    write_baseline: Path | None = None,
    workers: int | None = None,
    cores: int | None = None,
    bindings: bool | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    settings: Path | None = None,
    progress: Progress | None = None,
    **misspelt: Never,  # Any other keyword raises AuditError, with the nearest spelling.
) -> Report:
    """Audit each target, or else the process that ``load`` or ``scenario`` describes, or that runs as ``pid``.

    The keywords are the command's options. Those that are not given come from the file ``settings``, if one is named.
    ``progress`` wraps each long list of work, as ``tqdm`` does. ``jobs`` is how many processes work at once: one by
    default, and 0 for one on each core. An ``executor`` is sent each environment, image and core as a task of its own.
    """
    keywords = {name: value for name, value in locals().items() if name in AuditKeywords.__annotations__}
    from auditor.parts.audit import audit_targets

    with garbage_collection_paused():
        engine, elsewhere = engine_for(keywords | misspelt), None
        if executor is not None:
            from auditor.parts.executor import OnExecutor

            elsewhere = OnExecutor(executor, engine, keywords)
        return audit_targets(engine, checked_names(targets) or engine.usual_targets, elsewhere)


def audit_imports(
    *modules: Path | Iterable[Path],
    python: Path | None = None,
    any_order: bool = False,
    all: bool = False,
    run: bool = False,
    timeout: float = 120,
    **keywords: Unpack[AuditKeywords],
) -> Report:
    """Audit one interpreter that imports ``modules`` in order. A distribution's name or a script's path works too.

    ``python`` is an interpreter or an environment's folder, and by default the active environment. ``any_order`` tries
    each order that can differ, and ``all`` each pair of the installed packages with native code. Nothing is run unless
    ``run`` is true, and then each order really is imported, for at most ``timeout`` seconds.
    """
    from auditor.inputs.python.audit import ImportRequest, audit_modules

    request = ImportRequest(
        modules=checked_names(modules),
        python=None if python is None else checked_text(python),
        any_order=any_order,
        whole_environment=all,
        run=run,
        time_limit=timeout,
    )
    with garbage_collection_paused():
        engine = engine_for(keywords, "imports")
        batch, report, imported = audit_modules(engine, request)
        subject = " ".join(filter(None, [request.python, "imports", *request.modules, "--all" * all]))
        return _finished(engine, batch, report, [subject], imported)


def record(
    command: Sequence[Path],
    *,
    save: Path | None = None,
    stdout: IO[Any] | None = None,
    **keywords: Unpack[AuditKeywords],
) -> Recording:
    """Run ``command``, which is a list of words, and audit its processes. ``save`` names a scenario file to write.

    The command prints to ``stdout``, a real file, or else where this process does. ``env`` and ``clean_env`` apply to
    the command itself.
    """
    from auditor.inputs.recording.audit import record_command

    engine = engine_for(keywords, "record")
    batch, recording = record_command(engine, command, None if save is None else checked_text(save), stdout)
    with garbage_collection_paused():
        return replace(recording, report=_finished(engine, batch, recording.report, ()))


def why(
    name: str,
    *targets: Path | Iterable[Path],
    imports: Paths = (),
    python: Path | None = None,
    **keywords: Unpack[AuditKeywords],
) -> Explanation:
    """Explain where a symbol binds, or why a library is loaded. ``name`` may be a glob.

    In place of targets, ``imports`` and ``python`` describe a process as they do for `audit_imports`.
    """
    from auditor.explain.why import explain

    interpreter = None if python is None else checked_text(python)
    with garbage_collection_paused():
        engine = engine_for(keywords, "imports" if imports or python else "check")
        return explain(engine, checked_text(name), checked_names(targets), checked_names([imports]), interpreter)


def diff(old: Path, new: Path, **keywords: Unpack[AuditKeywords]) -> Difference:
    """Compare two builds. Each side is a target, or a report that was saved as JSON."""
    from auditor.explain.builds import compare_builds

    with garbage_collection_paused():
        return compare_builds(engine_for(keywords, "diff"), *checked_names([old]), *checked_names([new]))


def read_reports(*paths: Path | Iterable[Path]) -> Report:
    """Read a report that was saved as JSON. Several are merged into one, which has the inventory of them all."""
    from auditor.explain.saved import read_and_merge

    return read_and_merge(checked_names(paths))


def fix(
    target: Path,
    to: Path | None = None,
    *,
    dry_run: bool = False,
    force: bool = False,
    clear_execstack: bool = False,
    **keywords: Unpack[AuditKeywords],
) -> Repair:
    """Plan a repair of ``target``. Unless this is a ``dry_run``, write the repaired copy to the path ``to``.

    ``force`` allows the copy to replace a file. ``clear_execstack`` also clears the executable-stack flag. If the
    target fails and no edit helps, or an error is raised, no file is written.
    """
    from auditor.repair.fixing import repair

    destination = checked_text(to) if to else None
    engine = engine_for(keywords, "fix")
    batch, result = repair(engine, checked_text(target), destination, dry_run, force, clear_execstack)
    return replace(result, report=_finished(engine, batch, result.report, [result.report.processes[0].target]))


def _finished(
    engine: Engine, batch: Batch, report: Report, named: Sequence[str], imported: "Imported | None" = None
) -> Report:
    """With its cures, and a row of the inventory for each thing that was ``named``."""
    report = Ownership(batch).named_in(with_cures(engine, batch, report, imported))
    return with_inventory(engine, report, named, (each.scenario for each in batch.simulations))
