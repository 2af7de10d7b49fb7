"""The report as JSON: the model, field for field."""

from msgspec import Struct

from auditor.model import as_json


def render(result: Struct) -> str:
    return as_json(result)
