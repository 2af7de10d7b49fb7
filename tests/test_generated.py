"""The references and schemas are current, and the schemas describe the real files."""

import json
import shutil

import jsonschema
import pytest
import yaml

from docs.generate import generated
from tests.support.command import REPOSITORY, SAMPLES, TWO_OPENMP, json_of, linkaudit


def validator(name):
    schema = json.loads(linkaudit("rules", "schema", name).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_generated_files_are_current():
    stale = [path for path, text in generated().items() if (REPOSITORY / path).read_text() != text]
    assert not stale, "run python docs/generate.py"


def test_reports_fit_their_schema(build):
    build.library("libapp.so", needs=["libgone.so"], calls=["nothing"])
    build.write("libcut.so", "")
    reports = validator("report")
    report = json_of(SAMPLES, build.root, "--bindings", "--workers", "4")
    reports.validate(report)
    reports.validate(json.loads((REPOSITORY / "tests/robustness/version1/report.json").read_text()))
    assert not reports.is_valid(report | {"findings": [{"rule": "x"}]})


def test_rule_files_fit_their_schema():
    rule_files = validator("rules")
    for path in (*REPOSITORY.glob("rules/**/*.yaml"), *REPOSITORY.glob("docs/policies/*.yaml")):
        rule_files.validate(yaml.safe_load(path.read_text()))
    with pytest.raises(jsonschema.ValidationError, match="vendr"):
        rule_files.validate(
            {"version": 1, "rules": [{"id": "x", "severity": "note", "message": "x", "forbid": {"vendr": "mkl"}}]}
        )


def test_scenarios_fit_their_schema():
    scenarios = validator("scenario")
    scenarios.validate(yaml.safe_load((REPOSITORY / "tests/robustness/version1/scenario.yaml").read_text()))
    assert not scenarios.is_valid({"version": 1, "lodas": []})


def test_a_built_in_file_that_is_edited_is_read_as_it_now_is(tmp_path):
    shutil.copytree(REPOSITORY / "auditor", tmp_path / "auditor")
    rules = shutil.copytree(REPOSITORY / "rules", tmp_path / "rules") / "openmp.yaml"
    rules.write_text(rules.read_text().replace("two OpenMP runtimes", "TWO OpenMP runtimes"))
    assert "TWO OpenMP runtimes" in json_of(TWO_OPENMP, cwd=tmp_path)["findings"][0]["message"]
