"""``linkaudit record``"""

import signal
import sys
from typing import Any

import click

from auditor.cli.output import deliver
from auditor.cli.shared import environment_options, given, policy_options, report_options
from auditor.printable import printable


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--save", metavar="FILE", help="Write the scenario there, to replay with --scenario.")
@environment_options
@policy_options
@report_options
def command(words: tuple[str, ...], format_: str, outputs: list[tuple[str, str]], **options: Any) -> int:
    """Run a command once, and audit what it really loads.

    The command may crash or be interrupted: the exit status is the audit's. Unless the report is text, the command's
    output goes to stderr.
    """
    from auditor.api.record import record

    recording = record(words, stdout=None if format_ == "text" else sys.stderr, **given(options))
    if recording.status > 0:
        click.echo(f"linkaudit: the command exited with status {recording.status}", err=True)
    elif recording.status < 0:
        click.echo(f"linkaudit: the command was ended by a signal: {signal.strsignal(-recording.status)}", err=True)
    for path in recording.lost:
        click.echo(f"linkaudit: left out {printable(path)}, which the command loaded and is not found now", err=True)
    return deliver(recording.report, format_, outputs)
