"""The environment variables that affect linking or threads. Only those known by name are read, reported or saved."""

from collections.abc import Container, Iterable, Mapping

LOADER_VARIABLES = frozenset(
    {
        *("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "LD_ORIGIN_PATH", "LD_HWCAP_MASK", "LD_ASSUME_KERNEL"),
        *("LD_BIND_NOW", "LD_BIND_NOT", "LD_DYNAMIC_WEAK", "GLIBC_TUNABLES"),
    }
)


def only(names: Container[str], environment: Mapping[str, str]) -> dict[str, str]:
    """The variables with these names, sorted."""
    return {name: environment[name] for name in sorted(environment) if name in names}


def without_loader_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """They name this machine's files, which mean nothing in another root or on a user's machine."""
    return {name: value for name, value in environment.items() if not name.startswith("LD_")}


def parse_variables(entries: Iterable[str]) -> dict[str, str]:
    """From ``NAME=value`` entries."""
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}
