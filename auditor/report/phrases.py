"""Wording that several formats share."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from auditor import __version__
from auditor.model import (
    ALTERNATIVES,
    COMMAND_PREFIX,
    SEVERITIES,
    Cure,
    Finding,
    Owner,
    Plan,
    Process,
    Report,
    Run,
    Runtime,
    Source,
    Summary,
    file_name,
    split_package,
)
from auditor.text.printable import printable

JUDGED_APART = "Each Python package was judged alone. `linkaudit imports --all --python ENV` tries them in pairs."
_PROOF = {True: "Proven by simulation:", False: "Not proven by simulation:"}


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def verdict(report: Report) -> str:
    """One line: the outcome, and the counts behind it."""
    counts = level_counts(report.summary)
    if suppressed := sum(finding.suppressed for finding in report.findings):
        counts.append(f"{suppressed:,} suppressed")
    if report.errors:
        counts.append(f"{len(report.errors):,} not audited")
    leniency = f" with --fail-on {report.fail_on}" if report.passed and report.summary.error else ""
    scope = f" in {count(report.process_count, 'process', 'processes')}" if report.process_count > 1 else ""
    return f"{outcome(report)}{leniency}: {', '.join(counts) or 'no findings'}{scope}."


def outcome(report: Report) -> str:
    """A failing finding is certain even if the audit is incomplete, so it is what a reader is told first."""
    return "Failed" if report.failing else report.verdict.capitalize()


def level_counts(summary: Summary) -> list[str]:
    return [count(number, level) for level in SEVERITIES if (number := getattr(summary, level))]


def has_python_packages_judged_apart(report: Report) -> bool:
    """Whether it passes several installed packages that have native code, and may still clash with each other."""
    inside = (process.target.partition("-packages/")[2] for process in report.processes)
    return report.passed and len({path.partition("/")[0] for path in inside if path}) > 1


def narrowing(report: Report) -> str:
    """The Python and the settings file, and whatever kept a finding from failing the gate. Empty for a plain audit."""
    if report.sources:
        return _how_sources_were_judged(report.sources)
    return _narrowing_of(report.run)


def _how_sources_were_judged(sources: Sequence[Source]) -> str:
    """Reports that were judged alike are named together. The version and the gate are given only if they differ."""
    versions = [source.run.version if source.run else "unknown" for source in sources]
    versions_differ, gates_differ = len(set(versions)) > 1, len({source.fail_on for source in sources}) > 1
    paths: dict[str, list[str]] = {}
    for source, version in zip(sources, versions, strict=True):
        parts = [f"Version: {version}." * versions_differ, f"Fails on: {source.fail_on}." * gates_differ]
        if text := " ".join(filter(None, [*parts, _narrowing_of(source.run)])):
            paths.setdefault(text, []).append(source.path)
    return " ".join(f"({some(names)}) {text}" for text, names in paths.items())


def _narrowing_of(run: Run | None) -> str:
    if not run:
        return ""
    narrowed = (f"{rule} for {some(scopes)}" for rule, scopes in run.partly_ignored.items())
    parts = {
        "Python": run.python,
        "Settings": run.settings,
        "Only these rules": ", ".join(run.selected),
        "Ignored": ", ".join([*run.ignored, *narrowed]),
        "Levels": ", ".join(
            f"{rule} is {'an' if level == 'error' else 'a'} {level}" for rule, level in run.levels.items()
        ),
        "Baseline": run.baseline,
        "All findings accepted into": run.wrote_baseline,
    }
    return " ".join(f"{label}: {text}." for label, text in parts.items() if text)


def skipped_by_reason(report: Report) -> dict[str, list[str]]:
    """The names of the files that were skipped, under each reason."""
    names: dict[str, list[str]] = {}
    for each in report.skipped:
        names.setdefault(each.message, []).append(file_name(each.target))
    return names


def runtime_title(runtime: Runtime) -> str:
    return " ".join(filter(None, (runtime.name, runtime.version)))


def distinct_runtimes(report: Report) -> dict[Runtime, int]:
    """Each runtime of any process, with the number of processes that have it."""
    first: dict[tuple[str, ...], Runtime] = {}
    counts: dict[Runtime, int] = {}
    for runtime in (runtime for process in report.processes for runtime in process.runtimes):
        runtime = first.setdefault(runtime.identity, runtime)
        counts[runtime] = counts.get(runtime, 0) + 1
    return counts


def some(names: tuple[str, ...] | list[str], most: int = 3) -> str:
    """A few of ``names``, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def owners(finding: Finding) -> list[str]:
    """The packages that the files involved come from."""
    return list(dict.fromkeys(" ".join(filter(None, (o.package, o.version, f"({o.manager})"))) for o in finding.owners))


def _overwriting(owner: Owner) -> str:
    if owner.overwrote:
        return f"{owner.package} has overwritten the {file_name(owner.path)} of {some(owner.overwrote)}. Keep only one."
    return f"{file_name(owner.path)} has changed since {owner.package} was installed." if owner.is_changed else ""


def details(finding: Finding, name_targets: bool = True, arrow: str = " → ") -> dict[str, list[str]]:
    """The lines that follow a finding's message, by label. A label with nothing to say is left out."""
    sections = {
        "In": [some(finding.targets, 2)] * name_targets,
        "Chain": [arrow.join(map(_link_of_chain, chain)) for chain in finding.chains if len(chain) > 1],
        "From": [some(owners(finding), 4)],
        "Note": list(filter(None, map(_overwriting, finding.owners))),
        "Effect": finding.consequence.split("\n"),
        "Fix": _marked_cures(finding) if finding.cures and finding.severity != "note" else finding.fix.split("\n"),
    }
    return {label: list(filter(None, lines)) for label, lines in sections.items() if any(lines)}


def _link_of_chain(path: str) -> str:
    return path if path.startswith(ALTERNATIVES) else file_name(path)


def _marked_cures(finding: Finding) -> list[str]:
    """Each run of cures comes under a line that says whether they are proven."""
    runs = groupby(finding.cures, key=lambda cure: cure.simulated)
    return [line for simulated, cures in runs for line in (_PROOF[simulated], *_alternatives(cures))]


def _alternatives(cures: Iterable[Cure]) -> list[str]:
    return [line for cure in cures for line in cure.lines]


def plan_title(plan: Plan) -> str:
    return f"Plan that clears {count(len(plan.clears), 'finding')} of {plan.target}, proven by simulation"


def plan_lines(plan: Plan) -> list[str]:
    """What to do, and then every command, so that they can be pasted at once."""
    lines = _alternatives(plan.cures)
    return sorted(lines, key=lambda line: line.startswith(COMMAND_PREFIX))


def command(label: str, line: str) -> str | None:
    """What to paste into a shell, if this line of the `details` is a command."""
    return line.removeprefix(COMMAND_PREFIX) if label == "Fix" and line.startswith(COMMAND_PREFIX) else None


def plain_text(finding: Finding) -> str:
    """A whole finding, for a place that has lines but no styles."""
    lines = [finding.message]
    for label, (first, *rest) in details(finding, arrow=" -> ").items():
        lines += [f"{label}: {first}", *(f"  {line}" for line in rest)]
    return "\n".join(map(printable, lines))


def few_processes(report: Report) -> tuple[Process, ...]:
    """The processes to show one by one. There are none if a summary must do. One order of imports stands for all."""
    processes = report.processes[:1] if report.import_orders else report.processes
    return processes if len(processes) <= 3 else ()


def extent(report: Report) -> str:
    """What was audited: a few targets by name, or how much there was."""
    if report.sources:
        return count(len(report.sources), "saved report")
    if report.is_brief:
        return some([row.target for row in report.inventory if row.within is None])
    if processes := few_processes(report):
        return ", ".join(process.target for process in processes)
    files = {each.path for process in report.processes for each in process.objects}
    return f"{count(len(report.processes), 'entry point')}, loading {count(len(files), 'file')}"


def version(report: Report) -> str:
    """Of the linkaudit that did the audit. If a saved report does not say, that of this one."""
    return report.run.version if report.run else __version__


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the file's name, with as many folders before it as tell it from its namesakes."""
    endings = {path: _endings(path) for path in paths}
    uses = Counter(ending for each in endings.values() for ending in each)
    return {path: next((ending for ending in each if uses[ending] == 1), path) for path, each in endings.items()}


def _endings(path: str) -> list[str]:
    """``c``, ``b/c`` and ``a/b/c``, for ``/a/b/c``. The package that holds a file is left out."""
    parts = split_package(path)[1].lstrip("/").split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def folder(*paths: str) -> str:
    """The last two parts of the folder that holds all of ``paths``. A package counts as a folder."""
    folders = [os.path.dirname("/".join(split_package(path))).lstrip("/") for path in paths]
    return "/".join(os.path.commonpath(folders).split("/")[-2:])
