"""Choose the subcommand, and turn its outcome into an exit status."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NoReturn

import click

from auditor import __version__
from auditor.errors import AuditError, UsageError
from auditor.text.printable import printable
from auditor.text.spelling import unknown

PASSED, NOT_DONE = 0, 2

_COMMANDS = ("check", "imports", "record", "why", "diff", "fix", "report", "rules")
"""Each is the ``command`` of the module with that name."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"auditor.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*_COMMANDS, "--help", "-h", "--version"):
            _refuse_misspelt_command(args[0])
            args = ["check", *args]
        return super().parse_args(ctx, args)


def _refuse_misspelt_command(word: str) -> None:
    if word.isalpha() and not os.path.lexists(word):
        raise UsageError(f"{word}: No such file or directory, and an {unknown('command', word, _COMMANDS)}")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="linkaudit", message="%(prog)s %(version)s")
def linkaudit() -> None:
    """Predict what the dynamic loader will do, and find BLAS and OpenMP conflicts, without running anything.

    \b
    linkaudit TARGET...  is short for  linkaudit check TARGET...

    The exit status is 0 for a pass, 1 for a finding at or above --fail-on, and 2 if the audit could not be done.
    """


def run(arguments: list[str]) -> int:
    """Run the command, and return its exit status."""
    try:
        status: int = linkaudit.main(arguments, prog_name="linkaudit", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return NOT_DONE
    except AuditError as error:
        click.echo(f"linkaudit: {printable(str(error))}", err=True)
        return NOT_DONE
    except (OSError, MemoryError) as error:
        click.echo(f"linkaudit: {printable(str(error)) or 'out of memory'}", err=True)
        return NOT_DONE
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
    return status


class _ImportedWhenUsed(ModuleType):
    def __getattr__(self, name: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def main() -> NoReturn:
    # pyelftools imports the debugger and never uses it. On Python 3.14 that is a fifth of a small audit.
    sys.modules.setdefault("pdb", _ImportedWhenUsed("pdb"))
    # A run is short and frees almost nothing, so collecting garbage, and tearing down at the end, only cost time.
    gc.disable()
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    status = NOT_DONE
    try:
        status = run(sys.argv[1:])
    except Exception:  # A fault of ours. Python would exit with 1, which says that the audit was done.
        sys.excepthook(*sys.exc_info())
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)
