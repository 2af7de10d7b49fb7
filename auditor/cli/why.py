"""``linkaudit why``"""

import os
import sys
from typing import Any

import click

from auditor.cli.main import NOT_DONE, PASSED
from auditor.cli.output import show
from auditor.cli.shared import environment_options, given, into_option, load_options, pid_option, python_option


@click.command("why")
@click.argument("name")
@click.argument("targets", nargs=-1, metavar="TARGET...")
@python_option
@load_options
@pid_option
@into_option
@environment_options
@click.option("--format", "style", type=click.Choice(("text", "json")), default="text", help="What goes to stdout.")
def command(name: str, targets: tuple[str, ...], style: str, **options: Any) -> int:
    """Explain where a symbol binds, or why a library is loaded.

    NAME is a symbol, a C++ name or a library, and may be a glob. For a Python process, write `imports MODULE...` or a
    script in place of the targets.
    """
    from auditor.api import why
    from auditor.report import json

    has_keyword = targets[:1] == ("imports",) and (len(targets) > 1 or not os.path.lexists("imports"))
    if has_keyword or options["python"] or any(target.endswith(".py") for target in targets):
        targets, options["imports"] = (), targets[has_keyword:]
    explanation = why(name, *targets, **given(options))
    if style == "json":
        show(json.render(explanation))
    else:
        from auditor.report.explanation import render

        show(render(explanation, sys.stdout))
    return NOT_DONE if explanation.errors else PASSED
