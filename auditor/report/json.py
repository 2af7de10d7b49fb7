"""The report as JSON: the model, field for field."""

from msgspec import Struct
from msgspec.structs import asdict

from auditor.model import Report, as_json


def render(result: Struct, brief: bool = False) -> str:
    """A report that was saved ``brief`` stays so."""
    return as_json(_without_processes(result) if brief or (isinstance(result, Report) and result.is_brief) else result)


def _without_processes(result: Struct) -> dict[str, object]:
    """The result is a report, or holds one."""
    fields = asdict(result)
    fields.pop("processes", None)
    return {name: _without_processes(value) if isinstance(value, Report) else value for name, value in fields.items()}
