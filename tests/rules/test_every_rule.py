"""Every built-in rule fires on built binaries, and stored rules that name older fields say what they always did."""

from functools import partial

import pytest

from auditor import audit, audit_imports
from auditor.explain.rules import rules_in_force
from auditor.policy.released_fields import RELEASED
from tests.rules import input_layouts  # noqa: F401 - it adds to LAYOUTS
from tests.rules.layouts import LAYOUTS
from tests.support.build import Builder
from tests.support.command import REPOSITORY

EVERY_FIELD = REPOSITORY / "tests/robustness/version1/every-field.yaml"


def findings(build, rule, broken=True, **more):
    keywords = LAYOUTS[rule](build, broken)
    run = (
        partial(audit_imports, *keywords.pop("modules"))
        if "modules" in keywords
        else partial(audit, keywords.pop("target", []))
    )
    report = run(**keywords, **more)
    assert not report.errors
    return report.findings


@pytest.mark.parametrize("rule", [each.id for each in rules_in_force()])
def test_it_fires_on_the_fault_and_not_on_the_healthy_twin(tmp_path, rule):
    (found,) = (each for each in findings(Builder(tmp_path / "broken"), rule) if each.rule == rule)
    assert found.fix
    assert "none" not in found.message.replace("which none of", "").split(), "a placeholder has no value"
    assert rule not in [each.rule for each in findings(Builder(tmp_path / "healthy"), rule, broken=False)]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("mkl-sequential", "sequential_file=libmkl_sequential.so.2; sequential_by=none;"),
        ("mkl-sequential", "one_thread_cause=libmkl_sequential.so.2;"),
        ("blas-thread-mix", "caller_uses_openmp=True;"),
        ("openblas-masks-mkl", "preload=none; global_load=none; opener=none; link_line=libapp.so;"),
        ("blas-masked", "preload=none; global_load=libblas.so.3; opener=none; link_line=none;"),
        ("openmp-split", "/libiomp5.so;"),
        ("mkl-incomplete", "lacks=its threading layer;"),
        ("search-path-unsafe", "/stubs;"),
        ("runtime-unused", "wheel=app-1.0-py3-none-linux_x86_64.whl;"),
    ],
)
def test_older_fields_keep_their_values(build, rule, said):
    assert any(said in each.message for each in findings(build, rule, rules=EVERY_FIELD))


def test_each_older_field_was_really_released():
    text = EVERY_FIELD.read_text()
    assert all(f"{{{name}}}" in text for fields in RELEASED.values() for name in fields)
