"""``linkaudit imports``"""

from typing import Any

import click

from auditor.cli.output import deliver
from auditor.cli.progress import with_progress
from auditor.cli.shared import (
    environment_options,
    given,
    host_options,
    jobs_option,
    policy_options,
    python_option,
    report_options,
)


@click.command("imports")
@click.argument("modules", nargs=-1, metavar="MODULE...")
@python_option
@click.option("--any-order", is_flag=True, help="Try each order that can differ, and fail if any breaks.")
@click.option("--all", is_flag=True, help="Every installed package with native code, and the pairs that conflict.")
@click.option("--run", is_flag=True, help="Really import them, under recording.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For each run.  [default: 120]"
)
@host_options
@environment_options
@policy_options
@report_options
@jobs_option
def command(modules: tuple[str, ...], format_: str, outputs: list[tuple[str, str]], **options: Any) -> int:
    """Audit the process that importing Python modules would make.

    A MODULE may also be a distribution's name, or a script, which stands for its imports. Without --run, the
    interpreter is not run and nothing is imported.
    """
    from auditor.api import audit_imports

    return deliver(audit_imports(*modules, progress=with_progress, **given(options)), format_, outputs)
