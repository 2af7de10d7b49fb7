"""Make the files that follow from the code and the YAML: the references, the JSON Schemas and the parsed rules.

Run ``python docs/generate.py`` after changing a rule, a fact or a stored format. A test fails until you do.
"""

import json
from pathlib import Path
from typing import Any

import msgspec

from auditor.catalog.loading import Catalog, RuleFile
from auditor.catalog.rules import Rule
from auditor.explain.rules import rules_in_force
from auditor.facts.base import Vocabulary
from auditor.facts.registry import DEFAULT_KIND, KINDS, Field, fields_of
from auditor.inputs.scenariofile import ScenarioFile
from auditor.model import Report
from auditor.policy.released_fields import RELEASED, accepted_fields
from auditor.policy.rulebook import Rulebook
from auditor.report.phrases import COMMAND_PREFIX
from auditor.report.rules import sections
from auditor.storage.yamlfile import YamlFile

REPOSITORY = Path(__file__).resolve().parents[1]
_NOTICE = "<!-- Made by docs/generate.py from %s. Do not edit. -->\n"


def generated() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    return {
        "docs/rules.md": _rule_reference(),
        "docs/facts.md": _fact_reference(),
        "auditor/catalog/parsed_rules.json": _parsed_rules(),
        "auditor/schemas/report.schema.json": _dump(_report_schema()),
        "auditor/schemas/rules.schema.json": _dump(_rules_schema()),
        "auditor/schemas/scenario.schema.json": _dump(_lenient(_schema(ScenarioFile))),
    }


def _parsed_rules() -> str:
    """One line for each built-in file."""
    files = (YamlFile(str(path)) for path in sorted(REPOSITORY.glob("rules/**/*.yaml")))
    lines = (f'"{each.content_key}": {msgspec.json.encode(each.data).decode()}' for each in files)
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _rule_reference() -> str:
    rules = rules_in_force()
    lines = [
        _NOTICE % "rules/",
        "# Rules\n",
        "An **error** means that the process fails to load, crashes, computes wrong results, or does not get what was",
        "linked or declared. A **warning** works today, but costs speed or breaks beside a plausible neighbour. A",
        "**note** is worth knowing. `linkaudit rules show ID` prints an entry. To add rules: [policy.md](policy.md).\n",
        "| Rule | Level | Fires when |\n|---|---|---|",
        *(f"| [{rule.id}](#{rule.id}) | {rule.severity} | {rule.summary} |" for rule in rules),
    ]
    return "\n".join([*lines, *map(_rule_entry, rules)]) + "\n"


def _rule_entry(rule: Rule) -> str:
    lines = [f"\n## {rule.id}\n"]
    for label, paragraphs in sections(rule).items():
        is_code = label in ("Error if", "Fires on", "Passes")
        texts = [
            f"`{text.removeprefix(COMMAND_PREFIX)}`" if is_code or text.startswith(COMMAND_PREFIX) else text
            for text in filter(None, paragraphs)
        ]
        if texts:
            lines.append(f"- **{label}:** {' '.join(texts)}")
    return "\n".join(lines)


def _fact_reference() -> str:
    vocabularies = Rulebook(Catalog()).vocabularies
    lines = [
        _NOTICE % "auditor/facts/",
        "# Facts\n",
        "Each field is a key for selectors and a placeholder for messages; see [policy.md](policy.md). Those under",
        '"For messages" name a file or a setting for a rule\'s texts, and seldom decide a verdict. A list matches',
        "if one of its items does. Some fields take their words from the YAML files, to which you can add:\n",
        *(f"- **{kind.value}:** {_codes(sorted(vocabularies[kind]))}" for kind in Vocabulary),
    ]
    for kind, fact in KINDS.items():
        fields = fields_of(kind)
        lines += [f"\n## {kind}\n", f"{' '.join((fact.__doc__ or '').split())}\n"]
        lines += _field_table("Field", {name: field for name, field in fields.items() if not field.for_messages})
        if for_messages := {name: field for name, field in fields.items() if field.for_messages}:
            lines += ["", *_field_table("For messages", for_messages)]
    lines += [
        "\n## Older names\n",
        "Rule files may still use these.\n",
        "| Fact | Field | Write today |\n|---|---|---|",
    ]
    lines += [f"| {kind} | `{name}` | {old[name][1]} |" for kind, old in RELEASED.items() for name in old]
    return "\n".join(lines) + "\n"


def _field_table(heading: str, fields: dict[str, Field]) -> list[str]:
    rows = (f"| `{name}` | {_holds(field)} | {field.description} |" for name, field in fields.items())
    return [f"| {heading} | Holds | Meaning |\n|---|---|---|", *rows]


def _holds(field: Field) -> str:
    if isinstance(field.choices, tuple):
        return _codes(field.choices)
    word = field.choices.value if field.choices else field.shape.removesuffix("s")
    return f"list of {word}" if field.shape == "texts" else word


def _codes(words: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _schema(shape: type) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(shape)}


def _report_schema() -> dict[str, Any]:
    schema = _schema(Report)
    schema["$defs"]["Report"]["required"].insert(0, "schema_version")
    return schema


def _rules_schema() -> dict[str, Any]:
    """The reader takes selectors as plain mappings, and checks them later. Editors need both steps at once."""
    schema = _lenient(_schema(RuleFile))
    definitions, selector = schema["$defs"], {"$ref": "#/$defs/Selector"}
    fields = {name: field for kind in reversed(KINDS) for name, field in accepted_fields(kind).items()}
    definitions["Selector"] = {
        "type": "object",
        "minProperties": 1,
        "additionalProperties": False,
        "properties": {
            "fact": {"enum": list(KINDS), "default": DEFAULT_KIND},
            "not": selector,
            "any": {"type": "array", "items": selector, "minItems": 1},
            **{name: {"description": fields[name].description} for name in sorted(fields)},
        },
    }
    selectors = {"type": "array", "items": selector}
    definitions["Rule"]["properties"] |= {
        "when": selectors,
        "forbid": selector,
        "require": selector,
        "error-if": selector,
    }
    definitions["Line"]["properties"]["if"] = selector
    definitions["Unique"]["properties"]["select"] = selector
    definitions["Examples"]["properties"] = {
        name: {"type": "array", "items": selectors} for name in ("fires", "passes")
    }
    return schema


def _lenient(schema: Any) -> Any:
    """We read ``4`` as text where text is wanted, but an editor reads it as a number. Patterns are Python's own."""
    if isinstance(schema, list):
        return list(map(_lenient, schema))
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "string":
        return {"type": ["string", "number", "boolean"]}
    return {key: _lenient(value) for key, value in schema.items()}


def _dump(schema: dict[str, Any]) -> str:
    return json.dumps(schema, indent=2, default=msgspec.to_builtins) + "\n"


if __name__ == "__main__":
    for path, text in generated().items():
        (REPOSITORY / path).write_text(text)
