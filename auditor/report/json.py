"""The report as JSON: the model, field for field."""

import msgspec


def render(result: msgspec.Struct) -> str:
    return msgspec.json.format(msgspec.json.encode(result)).decode() + "\n"
