"""The variables that activating an environment, or a launcher's script, sets."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec

from auditor.catalog.environments import Activation
from auditor.engine.engine import Engine
from auditor.inputs.environments.shell import Shell
from auditor.inputs.python.files import Files
from auditor.model.scenario import UnreadSetting, VariableChange

Changes = tuple[tuple[VariableChange, ...], tuple[UnreadSetting, ...]]


def read_activation(engine: Engine, files: Files, prefix: str, activation: Activation) -> Changes:
    """What activation does to the variables that matter, starting from those that a process would have without it."""
    start = {**_shell_variables(engine), **engine.inherited}
    shell = Shell(files.root, start | dict.fromkeys(activation.prefix_variables, prefix))
    for stored in activation.stored:
        for path in files.glob(prefix, stored.files):
            for name, value in _stored_variables(files, path, stored.key).items():
                if value != stored.unset:
                    shell.values[name], shell.changed_at[name] = value, path
                    shell.exported.add(name)
    for pattern in activation.scripts:
        for path in files.glob(prefix, pattern):
            shell.source(path)
    return _changes(shell, start, engine.catalog.variables)


def read_script(engine: Engine, path: str, start: Mapping[str, str], given: Mapping[str, str]) -> Changes:
    """What a script does to the variables ``start``, when its caller has also set ``given``."""
    shell = Shell(engine.machine.root, {**_shell_variables(engine), **start, **given})
    shell.source(path)
    return _changes(shell, start, engine.catalog.variables)


def _shell_variables(engine: Engine) -> dict[str, str]:
    """The user's variables that affect no linking, since a script may test any."""
    options = engine.options
    variables = {**({} if options.clean_env else engine.machine.root.variables), **options.env}
    return {"OSTYPE": "linux-gnu"} | {name: variables[name] for name in variables.keys() - engine.catalog.variables}


def _stored_variables(files: Files, path: str, key: str | None) -> dict[str, str]:
    """Activation passes over a file that is damaged."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        content = msgspec.json.decode(files.root.read(path) or b"")
        return msgspec.convert(content[key] if key else content, dict[str, str])
    return {}


def _changes(shell: Shell, start: Mapping[str, str], names: Iterable[str]) -> Changes:
    display = shell.root.display
    touched = sorted(shell.changed_at.keys() & set(names))
    changes = (
        VariableChange(name=name, value=shell.final_value(name), source=display(shell.changed_at[name]))
        for name in touched
        if shell.final_value(name) != start.get(name)
    )
    unread = [UnreadSetting(source=display(place)) for place in dict.fromkeys(shell.unread)]
    unread += [
        UnreadSetting(source=display(shell.changed_at[name]), name=name) for name in touched if name in shell.unknown
    ]
    return tuple(changes), tuple(unread)
