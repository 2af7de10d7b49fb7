"""The environment variables that affect linking or threads."""

from collections.abc import Mapping

_PREFIXES = (
    *("LD_", "GLIBC_TUNABLES"),
    *("OMP_", "GOMP_", "KMP_", "TBB_"),
    *("MKL_", "OPENBLAS_", "GOTO_", "BLIS_", "FLEXIBLAS", "NVPL_", "ARMPL_", "DNNL_", "ONEDNN_"),
)


def relevant(environment: Mapping[str, str]) -> dict[str, str]:
    """Those variables alone, sorted. Nothing else is ever read, reported or saved."""
    return {name: environment[name] for name in sorted(environment) if name.startswith(_PREFIXES)}
