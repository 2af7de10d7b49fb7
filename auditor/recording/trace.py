"""Read what glibc's loader writes under ``LD_DEBUG``. Lines that mean nothing here, or are cut short, are skipped.

Each process writes to the file that it opened at its last exec, so one file holds a chain of programs under one
process id, and the lines of their forks under others. Files are named as the loader names them.
"""

import os
import re
from collections.abc import Callable, Iterable

from msgspec import Struct

CATEGORIES = "files,libs,reloc,scopes"
"""The value of ``LD_DEBUG``. Only ``scopes`` tells the mode of a dlopen, and only ``reloc`` whether it is lazy."""


class Open(Struct, eq=False, kw_only=True):
    """A dlopen of a name that no loaded file answers to."""

    name: str
    caller: str
    tried: list[str] = []
    files: list[str] = []
    """What it mapped, the opened file first."""
    lazy: bool = False
    deepbind: bool = False
    succeeded: bool = False
    lacks_library: bool = False


class Promotion(Struct, frozen=True):
    """A file and its needs join the global scope. For a new file, that is after its constructors have run."""

    path: str


class Unload(Struct, frozen=True):
    path: str


Event = Open | Promotion | Unload


class Image(Struct, eq=False, kw_only=True):
    """One program in one process: from an exec or a fork to the next exec or the end."""

    program: str
    """Its ``argv[0]``, which is all that the loader knows."""
    start: int
    """Where in the trace file it starts. A fork has the position of the program that it copies."""
    is_fork: bool = False
    started: bool = False
    """Whether the loader got as far as running it."""
    by_loader: bool = False
    """Whether the loader was the command, as it is under ldd."""
    requests: list[str] = []
    """The names looked up for the program itself: its preloads, then its needs."""
    library_path: list[str] | None = None
    """The folders of ``LD_LIBRARY_PATH``, each after its hwcaps subfolders. None if no search got that far."""
    files: dict[str, None] = {}
    """All that it ever mapped."""
    events: list[Event] = []


_TAG = re.compile(r" {0,9}(?<!\d)(\d{1,10}):\t")
_Handler = Callable[..., None]
_RULES: list[tuple[re.Pattern[str], _Handler]] = []


def read_trace(lines: Iterable[bytes], pid: int) -> list[Image]:
    """The images in the trace file that process ``pid`` opened, in the order of their first lines."""
    images: list[Image] = []
    own: list[Image] = []
    readers: dict[int, _Reader] = {}
    position = 0
    for line in lines:
        # The loader writes a scope in pieces, so another process's line can start in the middle of one.
        _, *pieces = _TAG.split(os.fsdecode(line).removesuffix("\n"))
        for writer, text in zip(map(int, pieces[::2]), pieces[1::2], strict=True):
            if writer not in readers:
                readers[writer] = _Reader(images, own, is_fork=writer != pid)
            readers[writer].read(text, position)
        position += len(line)
    return images


def _on(pattern: str) -> Callable[[_Handler], _Handler]:
    """Handle the lines that match. ``[0]`` is the default namespace: what dlmopen loads elsewhere is left out."""

    def register(handler: _Handler) -> _Handler:
        _RULES.append((re.compile(pattern), handler))
        return handler

    return register


class _Reader:
    """Follows the lines of one process."""

    def __init__(self, images: list[Image], parents: list[Image], is_fork: bool) -> None:
        self._images = images
        self._parents = parents
        self._is_fork = is_fork
        self._position = 0
        self._image = Image(program="", start=-1, started=True)
        self._open: Open | None = None
        """The dlopen under way. Those of other threads wait for it, and nested ones come after it has succeeded."""
        self._tried: list[str] = []
        self._shown = ""
        """The file whose scopes are being listed."""
        self._previous: _Handler | None = None

    def read(self, text: str, position: int) -> None:
        self._position = position
        for pattern, handler in _RULES if text else ():
            if found := pattern.fullmatch(text):
                handler(self, *found.groups())
                self._previous = handler
                return

    def _exec(self, program: str) -> None:
        self._image, self._open = Image(program=program, start=self._position), None
        if not self._is_fork:
            self._images.append(self._image)
            self._parents.append(self._image)

    def _add(self, event: Event, known_file: str) -> None:
        if self._is_fork and self._image.start < 0 and self._parents:
            self._fork(known_file)
        self._image.events.append(event)

    def _fork(self, known_file: str) -> None:
        """The parent may have gone on to another program since the fork, so find the one that has the file."""
        parents = (each for each in reversed(self._parents) if known_file == each.program or known_file in each.files)
        parent = next(parents, self._parents[-1])
        self._image = Image(
            program=parent.program,
            start=parent.start,
            is_fork=True,
            started=True,
            requests=parent.requests,
            library_path=parent.library_path,
            files=dict(parent.files),
            events=list(parent.events),
        )
        self._images.append(self._image)

    @_on(r"file=(?>(.*?) \[0\];  )needed by (.*) \[0\]")
    def _needed(self, name: str, requester: str) -> None:
        self._tried = []
        if self._open and requester in self._open.files:
            self._open.lacks_library = True
            return
        is_starting = not self._image.started and (requester == self._image.program or requester in self._image.files)
        if not is_starting:
            self._exec(requester)
        if requester == self._image.program:
            self._image.requests.append(name)

    @_on(r"file=(?>(.*?) \[0\];  )dynamically loaded by (.*) \[0\]")
    def _asked(self, name: str, caller: str) -> None:
        self._open = Open(name=name, caller=caller)
        self._tried = self._open.tried
        self._add(self._open, caller)

    @_on(r"find library=.* \[[1-9]\d*\]; searching")
    def _searching_elsewhere(self) -> None:
        self._tried = []

    @_on(r" search path=([^\t]*)\t\t\((?:LD_LIBRARY_PATH|--library-path)\)")
    def _library_path(self, folders: str) -> None:
        if not self._image.library_path:
            self._image.library_path = folders.split(":")

    @_on(r" search cache=.*")
    def _past_library_path(self) -> None:
        self._image.library_path = self._image.library_path or []

    @_on(r"  trying file=(.*)")
    def _trying(self, path: str) -> None:
        self._tried.append(path)

    @_on(r"file=(.*) \[0\];  generating link map")
    def _mapped(self, name: str) -> None:
        path = self._tried[-1] if self._tried and "/" not in name else name
        self._tried = []
        if self._open and (self._open.files or self._open.name == name):
            self._open.files.append(path)
            self._open.lacks_library = False
        elif self._image.started:
            self._exec(path)
            self._image.by_loader = True
            return
        self._image.files[path] = None

    @_on(r"transferring control: .*")
    def _running(self) -> None:
        self._image.started = True

    @_on(r"object=(.*) \[\d+\]")
    def _scopes_of(self, path: str) -> None:
        self._shown = path

    @_on(r" scope ([12]): ?(.*)")
    def _scope(self, index: str, members: str) -> None:
        """RTLD_DEEPBIND makes the global scope the second of two. DT_SYMBOLIC makes it the second of three."""
        if self._open and self._open.files[:1] == [self._shown]:
            self._open.deepbind = index == "1" and f"{members} ".startswith(f"{self._image.program} ")

    @_on(r"relocation processing: .* \(lazy\)")
    def _lazy(self) -> None:
        if self._open:
            self._open.lazy = True

    @_on(r"(?:calling init: |opening file=).*")
    def _linked(self) -> None:
        if self._open:
            self._open.succeeded = bool(self._open.files)
        self._open = None

    @_on(r"add (.*) \[0\] to global scope")
    def _promoted(self, path: str) -> None:
        """One line for each file that is not global yet, of which the opened one is the first."""
        if self._previous is not _Reader._promoted:
            self._add(Promotion(path), path)

    @_on(r"file=(.*) \[0\];  destroying link map")
    def _destroyed(self, path: str) -> None:
        self._open = None
        self._add(Unload(path), path)
