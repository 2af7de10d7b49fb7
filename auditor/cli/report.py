"""``linkaudit report``"""

import click

from auditor.cli.output import deliver
from auditor.cli.shared import output_options


@click.command("report")
@click.argument("reports", nargs=-1, required=True, metavar="REPORT.json...")
@output_options
def command(reports: tuple[str, ...], format_: str, outputs: list[tuple[str, str]]) -> int:
    """Show saved reports in any format, or merge several.

    Several give one table, with a row for each target and environment. Nothing is audited again, and the exit status
    is that of the worst verdict.
    """
    from auditor.api import read_reports

    return deliver(read_reports(reports), format_, outputs)
