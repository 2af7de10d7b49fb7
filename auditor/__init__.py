"""Predict what the dynamic loader will do, and find BLAS and OpenMP conflicts, without running anything."""

from importlib import import_module
from typing import TYPE_CHECKING

from auditor.errors import AuditError

if TYPE_CHECKING:
    from auditor.api.check import audit
    from auditor.api.diff import diff
    from auditor.api.fix import fix
    from auditor.api.imports import audit_imports
    from auditor.api.record import record
    from auditor.api.why import why
    from auditor.model import Finding, Report

__version__ = "0.1.0"
__all__ = ["AuditError", "Finding", "Report", "audit", "audit_imports", "diff", "fix", "record", "why"]

_HOMES = {
    "audit": "auditor.api.check",
    "audit_imports": "auditor.api.imports",
    "diff": "auditor.api.diff",
    "fix": "auditor.api.fix",
    "record": "auditor.api.record",
    "why": "auditor.api.why",
    "Finding": "auditor.model",
    "Report": "auditor.model",
}


def __getattr__(name: str) -> object:
    """Import each public name at first use, so that a command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
