"""Numbers and versions in a selector can be compared, and nothing else can."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from auditor import AuditError, audit
from auditor.text.comparisons import compile_comparison
from tests.support.command import TWO_OPENMP

DOTTED = st.lists(st.sampled_from(["0", "1", "2", "9", "10", "2021"]), min_size=1, max_size=4).map(".".join)
CLAUSE = st.builds("{}{}".format, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), DOTTED)


@given(DOTTED, st.lists(CLAUSE, min_size=1, max_size=3).map(",".join))
def test_they_mean_what_they_mean_to_pip(version, comparison):
    assert compile_comparison(comparison)(version) == SpecifierSet(comparison).contains(version)


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ('version: "<6.0"', ["libiomp5.so"]),
        ('version: ">=5, <5.0.20210805"', ["libiomp5.so"]),
        ('version: ">5.0.20210804"', []),
        ('version: "!=1"', ["libiomp5.so"]),
        ('version: ["<1", unknown]', ["libgomp.so.1"]),
        ('not: {version: "<6"}', ["libgomp.so.1"]),
        ('version: "5.*"', ["libiomp5.so"]),
    ],
)
def test_an_unknown_version_passes_no_comparison(rule, selector, names):
    path = rule(f"forbid: {{fact: runtime, {selector}}}", "'{name}'")
    assert [finding.message for finding in audit(TWO_OPENMP, rules=path, select="mine").findings] == names


@pytest.mark.parametrize(("workers", "fires"), [(2, False), (3, True), (9, False), (12, True)])
def test_numbers(rule, workers, fires):
    path = rule('forbid: {fact: budget, workers: [">2,<9", 12]}')
    report = audit(TWO_OPENMP, rules=path, workers=workers, cores=64)
    assert any(finding.rule == "mine" for finding in report.findings) == fires


@pytest.mark.parametrize(
    ("selector", "said"),
    [
        ('name: "<6"', "only a selector's numbers and versions"),
        ('vendor: ">=1"', "only a selector's numbers and versions"),
        ('fact: missing-version, versions: ">3.4"', "only a selector's numbers and versions"),
        ('version: "=>4"', "not a comparison"),
        ('version: "~=1.2"', "not a comparison"),
        ('version: ">=1,"', "not a comparison"),
        ('version: "<six"', "not a comparison"),
    ],
)
def test_one_that_could_never_match_is_refused(rule, selector, said):
    with pytest.raises(AuditError, match=rf"policy\.yaml:5: .*{said}"):
        audit(TWO_OPENMP, rules=rule(f"forbid: {{{selector}}}"))
