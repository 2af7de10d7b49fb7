"""``linkaudit diff``"""

from typing import Any

import click

from auditor.cli.output import deliver
from auditor.cli.shared import (
    environment_options,
    given,
    into_option,
    jobs_option,
    load_options,
    policy_options,
    report_options,
)


@click.command("diff")
@click.argument("old")
@click.argument("new")
@load_options
@into_option
@environment_options
@policy_options
@report_options
@jobs_option
def command(old: str, new: str, format_: str, outputs: list[tuple[str, str]], **options: Any) -> int:
    """Compare two builds, or two JSON reports.

    Shows the runtimes, libraries and providers that changed, and fails on a finding that OLD did not have. With
    --bindings, also each symbol whose provider changed. The formats sarif and github hold only the findings added.
    """
    from auditor.api import diff

    difference = diff(old, new, **given(options))
    return deliver(difference.added, format_, outputs, whole=(difference, "difference"))
