"""Ask a real loader what it does. Nothing here uses the auditor."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.system import interpreter_of

HOST_SOURCE = Path(__file__).with_name("host.c").read_text()
HOST_FLAGS = ("-fPIC", "-ldl")
"""With -fPIC the host has no copy relocations, so it takes over no symbol."""

NO_VERSION = "' not found (required by"
VDSO = re.compile(r"linux-(vdso\d*|gate)\.so\.1|")
LISTED = re.compile(r"^\t(?:.* => )?(.*) \(0x[0-9a-f]+\)$", re.M)
NOT_FOUND = re.compile(r"^\t(.*) => not found$|^Error loading shared library (.*?): ", re.M)
BINDING = re.compile(r"binding file (.*) \[0\] to (.*) \[0\]: \w+ symbol `(.*)'(?: \[(.*)\])?$", re.M)
UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)|: (\S+): symbol not found")
REQUEST = re.compile(r"file=(.*) \[0\];  (?:needed|dynamically loaded) by (.*) \[0\]$", re.M)
SEARCH = re.compile(r"search (cache)=|\t\((RPATH|RUNPATH|LD_LIBRARY_PATH|system search path)")
TRIED = re.compile(r"trying file=(.*)$", re.M)


@dataclass
class Observed:
    """What one real process did. Files are real paths."""

    objects: list[Path]
    """In load order, from the main program on."""
    missing: list[str]
    """Names that were not found, once for each request."""
    failure: str | None
    """The loader's last words, if it gave up."""
    parents: dict[Path, Path] = field(default_factory=dict)
    routes: dict[Path, str] = field(default_factory=dict)
    """The step of the search that found each object."""
    bindings: set[tuple[Path, str, str | None, Path]] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)

    def among(self, *files):
        """Those of these files that were loaded, in load order."""
        return [path for path in self.objects if path in files]

    def providers(self, consumer, symbol):
        return {provider for user, name, _, provider in self.bindings if (user, name) == (consumer, symbol)}


def ldd(system, target, env, cwd, relocate=False):
    """What ldd sees, or with `relocate` what `ldd -r` sees. A program is started by the kernel, as in real life."""
    if system.glibc is None:
        result = system.run([system.interpreter, "--list", target], env, cwd)
        result.stdout = result.stdout.partition("\n")[2]  # A heading that names the loader, whether needed or not.
    else:
        file = system.outside(*system.real_paths([target], cwd).values())
        is_program = interpreter_of(file) and os.access(file, os.X_OK)
        tracing = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_DEBUG": "files,libs"}
        if relocate:
            tracing |= {"LD_WARN": "1", "LD_BIND_NOW": "1", "LD_DEBUG": "files,libs,bindings"}
        result = system.run([target] if is_program else [system.interpreter, target], env | tracing, cwd)
    return _observe(system, target, LISTED.findall(result.stdout), result, cwd)


def run_host(system, host, steps, env, cwd):
    """What a program built from HOST_SOURCE does with these steps."""
    if system.glibc is None:
        steps = [*steps, "slots:"]
    result = system.run([host, *steps], env | {"LD_DEBUG": "files,libs,bindings"}, cwd)
    return _observe(system, host, _fields(result, "object"), result, cwd)


def _observe(system, main, listed, result, cwd):
    listed = [name for name in listed if not VDSO.fullmatch(name)]
    # musl lists itself again for each name that means it.
    listed = [name for index, name in enumerate(listed) if name != system.interpreter or name not in listed[:index]]
    listed.insert(0, str(main))
    rows = [row for row in _binding_rows(main, result) if not VDSO.fullmatch(row[0])]
    searches = list(_searches(result.stderr))
    names = {*listed, *(name for row in rows for name in row[:2]), *(name for row in searches for name in row[:2])}
    real = {name: Path(path) for name, path in system.real_paths(names, cwd).items()}
    output = result.stdout + result.stderr
    return Observed(
        objects=[real[name] for name in listed],
        missing=["".join(groups) for groups in NOT_FOUND.findall(output)],
        failure=_failure(result),
        parents={real[path]: real[parent] for path, parent, _ in searches},
        routes={real[path]: route for path, _, route in searches},
        bindings={(real[user], name, version or None, real[provider]) for user, provider, name, version in rows},
        undefined={"".join(groups) for groups in UNDEFINED.findall(_messages(result))},
    )


def _fields(result, label):
    return re.findall(rf"^{label}\t(.*)$", result.stdout, re.M)


def _binding_rows(main, result):
    yield from BINDING.findall(result.stderr)
    for line in _fields(result, "slot"):
        user, name, provider = line.split("\t")
        yield user or str(main), provider, name, None


def _searches(log):
    """(file, requester, step of the search) for each request that ended in a new object."""
    parts = REQUEST.split(log)
    for name, requester, search in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        search, mapped, _ = search.partition("generating link map")
        if mapped and "/" in name and "$" not in name:
            yield name, requester, "path"
        elif mapped and "/" not in name:
            step = "".join(SEARCH.findall(search)[-1]).lower().replace("system search path", "default")
            yield TRIED.findall(search)[-1], requester, step


def _messages(result):
    """What the loader said, apart from its debugging log."""
    return "\n".join([*re.findall(r"^(?! *\d+:\t).+", result.stderr, re.M), *_fields(result, "failed")])


def _failure(result):
    messages = _messages(result)
    return messages if result.returncode or _fields(result, "failed") or NO_VERSION in messages else None
