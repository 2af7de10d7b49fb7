"""The one family of errors. Each message names the file or option, and the cause."""


class AuditError(Exception):
    """The audit could not be done."""


class UsageError(AuditError):
    """An option has a value that cannot be used, or options contradict each other."""


class DocumentError(AuditError):
    """A rule, scenario, settings, baseline or report file is not valid."""


class TargetError(AuditError):
    """A file to audit cannot be read, or is not what it should be."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
