"""A repair for a terminal: the plan, the audit of its result, and what else would help."""

from typing import TextIO

from auditor.model import COMMAND_PREFIX, file_name
from auditor.model.repair import MovedBindings, Repair, VersionEdit
from auditor.report import text
from auditor.report.phrases import count, some
from auditor.report.terminal import Page

_EDITS = {
    "drop": "Drop {need}.",
    "swap": "Swap {need} for {other}.",
    "move": "Move {need} ahead of {other}.",
    "add": "Add {need} after {other}.",
    "clear-execstack": "Clear the executable-stack flag.",
}
_MOST_MOVES = 8
_MARGIN = 13


def render(repair: Repair, destination: TextIO, verbose: bool = False) -> str:
    plan, ending = Page(destination), Page(destination)
    if repair.edits:
        _plan(plan, repair)
    _remainder(ending, repair)
    ending.heading(_outcome(repair))
    parts = [plan.text()] * bool(repair.edits) + [text.render(repair.report, destination, verbose), ending.text()]
    return "\n".join(parts)


def _plan(page: Page, repair: Repair) -> None:
    page.heading(f"Plan for {repair.target}")
    edits = [_EDITS[edit.action].format(need=edit.need, other=edit.other) for edit in repair.edits]
    page.section("Edits", [*edits, *map(_version_edit, repair.version_edits)], _MARGIN)
    page.section("Removes", [f"{finding.rule}: {finding.message}" for finding in repair.removed], _MARGIN)
    moves = [_move(move, page.arrow) for move in repair.moved[:_MOST_MOVES]]
    if hidden := len(repair.moved) - len(moves):
        moves.append(f"and {count(hidden, 'more group')}; --format json lists them all")
    page.section("Bindings", moves or ["None moves."], _MARGIN)
    page.section("Link line", repair.link_line, _MARGIN)


def _version_edit(edit: VersionEdit) -> str:
    versions = some(edit.versions)
    return f"Ask {edit.heir} for {versions} instead." if edit.heir else f"No longer ask {edit.need} for {versions}."


def _move(move: MovedBindings, arrow: str) -> str:
    providers = arrow.join(file_name(path or "nothing") for path in (move.before, move.after))
    return f"{some(move.symbols, 2)} in {file_name(move.consumer)}: {providers}"


def _remainder(page: Page, repair: Repair) -> None:
    report = repair.report
    left = [
        each for each in report.findings if (each.severity != "note" or each in report.failing) and not each.suppressed
    ]
    if not left:
        return
    rules = some(list(dict.fromkeys(finding.rule for finding in left)))
    page.heading(f"No edit of the needs of {file_name(repair.target)} removes {rules}.")
    if not repair.workarounds:
        page.paragraph("Nor does any variable, preload or load order that was tried.")
    for workaround in repair.workarounds:
        advice = f"{workaround.advice} That removes {some(workaround.removes)}."
        page.section("Fix", [advice, COMMAND_PREFIX + workaround.command if workaround.command else ""], _MARGIN)


def _outcome(repair: Repair) -> str:
    if repair.written:
        return f"Wrote {repair.destination}" + ("." if repair.edits else ", unchanged: there is nothing to edit.")
    return "Dry run: nothing was written." if repair.dry_run else "Nothing was written."
