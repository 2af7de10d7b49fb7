"""``linkaudit check``"""

from typing import Any

import click

from auditor.cli.output import deliver
from auditor.cli.progress import with_progress
from auditor.cli.shared import (
    environment_options,
    given,
    into_option,
    jobs_option,
    load_options,
    pid_option,
    policy_options,
    report_options,
)


@click.command("check")
@click.argument("targets", nargs=-1, metavar="TARGET...")
@load_options
@pid_option
@into_option
@environment_options
@policy_options
@report_options
@jobs_option
def command(targets: tuple[str, ...], format_: str, outputs: list[tuple[str, str]], **options: Any) -> int:
    """Audit libraries, programs, folders, packages, container images, core dumps or running processes.

    Each file is its own process, as with ldd. With --load and no TARGET, there is one process that takes the loads.
    With neither, the targets come from the settings.
    """
    from auditor.api import audit

    return deliver(audit(*targets, progress=with_progress, **given(options)), format_, outputs)
