"""Send parts to a ``concurrent.futures`` executor, whose workers may be threads, processes or other machines."""

import os
import pickle
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from typing import Any, NamedTuple

from auditor import __version__
from auditor.config.keywords import Executor
from auditor.config.options import as_plain
from auditor.engine.engine import Engine
from auditor.engine.memory import garbage_collection_paused
from auditor.errors import AuditError, UsageError
from auditor.inputs.engines import engine_for
from auditor.parts.audit import Task
from auditor.parts.outcome import Outcome

_VARIABLES_OF_THE_SHELL = ("HOME", "PATH")
_ONE_AT_A_TIME = threading.Lock()
"""The working folder and the variables belong to a whole process."""


class _Request(NamedTuple):
    """What a worker needs to make the caller's engine."""

    keywords: Mapping[str, Any]
    folder: str
    variables: dict[str, str | None]
    """Only those that an audit knows by name, so that no secret is sent. None is for one that is not set."""


class OnExecutor:
    """``keywords`` are those that the ``engine`` was made from."""

    def __init__(self, executor: Executor, engine: Engine, keywords: Mapping[str, Any]) -> None:
        if not callable(getattr(executor, "submit", None)):
            raise UsageError(f"executor: {executor!r} is not a concurrent.futures executor")
        self._executor = executor
        self._progress = engine.progress
        self._request = _Request(
            as_plain({**keywords, "progress": None, "jobs": 1}),
            os.getcwd(),
            {name: os.environ.get(name) for name in (*engine.catalog.variables, *_VARIABLES_OF_THE_SHELL)},
        )

    def __call__(self, tasks: Sequence[Task]) -> list[Outcome]:
        futures = []
        try:
            # As bytes, since a scheduler may look into other arguments, and take them for tasks of its own.
            for task in tasks:
                futures.append(self._executor.submit(do_task, __version__, pickle.dumps((self._request, task))))
            return [pickle.loads(future.result()) for future in self._progress(futures)]
        except AuditError:
            raise
        except Exception as error:
            raise AuditError(f"the executor failed: {type(error).__name__}: {error}") from error
        finally:
            for future in futures:
                future.cancel()


def do_task(version: str, message: bytes) -> bytes:
    """What a worker runs."""
    if version != __version__:
        raise AuditError(f"a worker has linkaudit {__version__}, and the caller has {version}")
    request, task = pickle.loads(message)
    with _ONE_AT_A_TIME, _as_the_caller(request), garbage_collection_paused():
        return pickle.dumps(task(engine_for(request.keywords)))


@contextmanager
def _as_the_caller(request: _Request) -> Iterator[None]:
    own = {name: value for name, sent in request.variables.items() if (value := os.environ.get(name)) != sent}
    with chdir(request.folder):
        _set({name: request.variables[name] for name in own})
        try:
            yield
        finally:
            _set(own)


def _set(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value
