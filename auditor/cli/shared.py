"""The options that the auditing commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, get_args

import click

from auditor.cli.output import check_outputs
from auditor.config.options import MAX_JOBS
from auditor.config.settings import find_settings, read_settings
from auditor.model import FailOn
from auditor.report.formats import FORMATS
from auditor.text.globs import words

F = TypeVar("F", bound=Callable[..., Any])


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, str]]:
    for value in values:
        if "=" not in value[1:]:
            raise click.BadParameter(f"{value!r} is not of the form {option.metavar}")
    return [(name, value) for name, _, value in (each.partition("=") for each in values)]


def _mapping(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    return dict(_pairs(context, option, values))


def _outputs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, str]]:
    formats = click.Choice(FORMATS, case_sensitive=False)
    outputs = [(formats.convert(format_, option, context), path) for format_, path in _pairs(context, option, values)]
    if any(path in ("", "-") for _, path in outputs):
        raise click.BadParameter("name a file; --format chooses what goes to stdout")
    return list(dict.fromkeys(outputs))


def _settings(context: click.Context, _: click.Parameter, path: str | None) -> str | None:
    """The API reads the audit's options from the file. Where reports go is the command's business."""
    if path := find_settings() if path is None else path:
        stored = context.meta["settings"] = read_settings(path)
        context.default_map = {
            "format_": stored.get("format", "text"),
            "outputs": words(stored.get("output", ())),
            "brief": stored.get("brief", False),
            "jobs": stored.get("jobs", 0),
        }
    return path or None


def _keep_for_delivery(context: click.Context, option: click.Parameter, value: bool) -> None:
    context.meta[str(option.name)] = value


def _after_checking_outputs(command: Callable[..., int]) -> Callable[..., int]:
    @wraps(command)
    def checked(**options: Any) -> int:
        check_outputs(options["outputs"])
        return command(**options)

    return checked


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


host_options = _together(
    click.option("--load", multiple=True, metavar="[MODE:]PATH", help="Open a library: local, global or deepbind."),
    click.option("--host", metavar="PROGRAM", help="The program that opens the targets or loads."),
    click.option("--sysroot", metavar="DIR|IMAGE", help="Resolve inside a container's image or root, or a cross root."),
)
load_options = _together(
    host_options,
    click.option("--scenario", metavar="FILE", help="Take the host, environment and loads from a YAML file."),
)
"""Which process there is."""

pid_option = click.option("--pid", multiple=True, type=click.IntRange(1), metavar="N", help="A running process.")
into_option = click.option("--into", metavar="ENV", help="Judge packages as if installed in this environment.")

jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(0, MAX_JOBS),
    default=0,
    metavar="N",
    help="Worker processes. The report is the same for any number.  [default: one on each core, up to 8]",
)

python_option = click.option(
    "--python", metavar="PATH", help="An interpreter or an environment's folder.  [default: the active one]"
)

rule_options = _together(
    click.option(
        "--settings",
        metavar="FILE",
        is_eager=True,
        callback=_settings,
        help="Settings in TOML, or '' for none.  [default: the nearest linkaudit.toml or pyproject.toml]",
    ),
    click.option("--rules", multiple=True, metavar="PATH", help="More YAML rules and signatures: a file or a folder."),
)
"""What is known."""

environment_options = _together(
    click.option(
        "--env", multiple=True, metavar="NAME=VALUE", callback=_mapping, help="Set a variable in the process."
    ),
    click.option(
        "--clean-env", is_flag=True, help="Do not pass on this shell's variables for the loader and the runtimes."
    ),
    rule_options,
)
"""What the process starts with, and what is known."""

policy_options = _together(
    click.option(
        "--expect",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_mapping,
        help="Declare intent: KIND=VENDOR|none, as in blas=mkl; threading=parallel|sequential; integers=lp64|ilp64.",
    ),
    click.option("--select", multiple=True, metavar="ID", help="Apply only these rules."),
    click.option("--ignore", multiple=True, metavar="ID", help="Do not report this rule."),
    click.option(
        "--fail-on", type=click.Choice(get_args(FailOn)), help="The lowest level that fails.  [default: error]"
    ),
    click.option("--baseline", metavar="FILE", help="Fail only on findings that are not in this file."),
    click.option("--write-baseline", metavar="FILE", help="Accept today's findings, by writing them to this file."),
    click.option("--workers", type=click.IntRange(1), metavar="N", help="Show the thread budget for N such processes."),
    click.option("--cores", type=click.IntRange(1), metavar="N", help="The cores that they share.  [default: these]"),
)
"""How it is judged."""

output_options = _together(
    click.option("--format", "format_", type=click.Choice(FORMATS), default="text", help="What goes to stdout."),
    click.option(
        "--output",
        "outputs",
        multiple=True,
        metavar="FORMAT=FILE",
        callback=_outputs,
        help="Also write a report there.",
    ),
    click.option(
        "--brief",
        is_flag=True,
        expose_value=False,
        callback=_keep_for_delivery,
        help="Leave the processes out of the JSON.",
    ),
    click.option(
        "--verbose",
        "-v",
        is_flag=True,
        expose_value=False,
        callback=_keep_for_delivery,
        help="Show every finding and file in the text.",
    ),
    _after_checking_outputs,
)
"""Where a report goes."""

report_options = _together(
    click.option("--bindings", is_flag=True, help="Put every symbol binding in the JSON, even with --brief."),
    output_options,
)
"""What a new report holds, and where it goes."""


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as keywords for the API. Its default for ``jobs`` is not the command's."""
    return {name: value for name, value in options.items() if value or value == "" or name == "jobs"}
