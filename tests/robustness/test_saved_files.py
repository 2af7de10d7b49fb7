"""Files as people's editors save them give the same result as clean ones."""

import pytest

from auditor import AuditError, audit, diff
from tests.support.command import REPOSITORY, TWO_OPENMP

WAYS = {
    "BOM": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "both": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "  \n\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def baseline_text(tmp_path):
    audit(TWO_OPENMP, write_baseline=tmp_path / "written.json")
    return (tmp_path / "written.json").read_text()


TEXTS = {
    "rules": lambda _: "version: 1\nlevels:\n  openmp-multiple: note\n",
    "scenario": lambda _: f"version: 1\nloads:\n  - {TWO_OPENMP}\nexpect:\n  openmp: gnu\n",
    "settings": lambda _: 'fail-on = "never"\n[expect]\nopenmp = "gnu"\n',
    "baseline": baseline_text,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("option", TEXTS)
def test_the_result_is_the_same(tmp_path, option, way):
    text, path = TEXTS[option](tmp_path), tmp_path / "file"
    targets = [] if option == "scenario" else [TWO_OPENMP]
    path.write_text(text)
    clean = audit(targets, **{option: path})
    path.write_bytes(WAYS[way](text))
    assert audit(targets, **{option: path}) == clean != audit(TWO_OPENMP)


@pytest.mark.parametrize("option", TEXTS)
def test_another_encoding_is_named(tmp_path, option):
    (path := tmp_path / "file").write_bytes("# café\n".encode("latin-1"))
    with pytest.raises(AuditError, match=r"(?i)file: .*utf-8"):
        audit(**{option: path})


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)


@pytest.mark.parametrize("option", ["rules", "scenario"])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (BOMB, "limit of 500,000 values"),
        ("[" * 200_000, "nest"),
        ("&a [*a]", "no finished anchor"),
        ("#" * (5 << 20), "4 MiB"),
    ],
    ids=["alias bomb", "nesting", "cycle", "size"],
)
def test_yaml_past_a_limit_is_refused(tmp_path, option, text, said):
    (path := tmp_path / "file.yaml").write_text(text)
    with pytest.raises(AuditError, match=said):
        audit(**{option: path})


@pytest.mark.parametrize("name", ["rules.yaml", "scenario.yaml", "linkaudit.toml", "baseline.json", "report.json"])
def test_version_1_of_every_stored_format_opens(name):
    """These files are never regenerated: they stand for what users have kept."""
    path = REPOSITORY / "tests/robustness/version1" / name
    if name == "report.json":
        assert diff(path, TWO_OPENMP).added.findings == ()
    elif name == "scenario.yaml":
        assert [finding.rule for finding in audit(scenario=path).findings] == ["openmp-multiple"]
    else:
        assert audit(TWO_OPENMP, **{{"linkaudit.toml": "settings"}.get(name, path.stem): path}).passed
