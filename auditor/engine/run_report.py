"""Describe how an audit was set up, so that a dashboard can tell a new setting from a new fault."""

from typing import TYPE_CHECKING

from msgspec import json

from auditor import __version__
from auditor.config.variables import LOADER_VARIABLES, only
from auditor.model import Run
from auditor.policy.fingerprints import fingerprint
from auditor.text.printable import decoded

if TYPE_CHECKING:
    from auditor.engine.engine import Engine


def describe_run(engine: "Engine", new_baseline: str | None) -> Run:
    options, selection, checks = engine.options, engine.selection, engine.rulebook.checks
    scopes = {check.rule.id: {""} for check in selection.left_out}
    for ignore in selection.ignores:
        scopes.setdefault(ignore.rule, set()).add(decoded(ignore.scope))
    # A user's rule may test a variable that holds a secret, so those that only rules read are left out.
    variables = only(LOADER_VARIABLES.union(engine.catalog.readers), {**engine.inherited, **options.env})
    return Run(
        version=__version__,
        settings=engine.settings and decoded(engine.settings),
        selected=tuple(check.rule.id for check in selection.checks) if options.select else (),
        ignored=tuple(sorted(rule for rule in scopes if "" in scopes[rule])),
        partly_ignored={rule: tuple(sorted(scopes[rule])) for rule in sorted(scopes) if "" not in scopes[rule]},
        workers=options.workers,
        cores=options.cores,
        levels={id_: check.new_severity for id_, check in checks.items() if check.new_severity},
        baseline=decoded(options.baseline) if options.baseline and not options.write_baseline else None,
        wrote_baseline=new_baseline and decoded(new_baseline),
        env={name: decoded(value) for name, value in variables.items()},
        expect=dict(sorted(engine.expect.items())),
        rule_files={
            decoded(source.path): fingerprint(json.encode(content).decode())
            for source, content in engine.catalog.users_files
        },
    )
