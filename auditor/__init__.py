"""Predict what the dynamic loader will do, and find BLAS and OpenMP conflicts, without running anything."""

from importlib import import_module
from typing import TYPE_CHECKING

from auditor.errors import AuditError

if TYPE_CHECKING:
    from auditor.api import audit, audit_imports, diff, fix, read_reports, record, why
    from auditor.model import Finding, Report

__version__ = "0.2.0"
__all__ = ["AuditError", "Finding", "Report", "audit", "audit_imports", "diff", "fix", "read_reports", "record", "why"]


def __getattr__(name: str) -> object:
    """Import each public name at first use, so that ``linkaudit --help`` does not load the engine."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("auditor.model" if name[0].isupper() else "auditor.api"), name)
