"""Environments and images are audited apart, and still share one baseline, one set of ignores and one report."""

import json
import os
import shutil

import pytest

from auditor import AuditError, audit
from tests.inputs.environments.prefixes import Prefix, works
from tests.support.build import Builder
from tests.support.command import linkaudit


@pytest.fixture
def twins(tmp_path):
    """Two prefixes with the same fault."""
    return [shutil.copytree("envs/broken", tmp_path / "twins" / name) for name in ("first", "second")]


def verdicts(report):
    return [row.verdict for row in report.inventory]


def test_each_environment_has_the_findings_owners_and_cures_that_it_has_alone(twins):
    together, alone = audit(twins), [audit(each) for each in twins]
    assert [(each.message, each.owners, each.cures) for each in together.failing] == [
        (each.message, each.owners, each.cures) for report in alone for each in report.failing
    ]
    assert len({each.fingerprint for each in together.findings}) == len(together.findings) > 1


def test_each_of_several_images_names_its_own_packages():
    report = audit("sound.tar.gz", "broken.tar.gz")
    assert verdicts(report)[:2] == ["passed", "failed"]
    assert {owner.package for finding in report.failing for owner in finding.owners} == {"core"}


def test_one_baseline_is_written_for_all(twins, tmp_path):
    assert audit(twins, write_baseline=(baseline := tmp_path / "baseline.json"), jobs=2).passed
    assert {entry.get("folder") for entry in json.loads(baseline.read_text())["findings"]} >= {"first", "second"}
    assert audit(twins, baseline=baseline, jobs=2).passed
    third = shutil.copytree(twins[0], twins[0].with_name("third"))
    assert verdicts(audit(third, twins, baseline=baseline, jobs=2)) == ["failed", "passed", "passed"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_entry_accepts_one_fault_in_one_environment(twins, tmp_path, jobs):
    audit(twins[1], write_baseline=(baseline := tmp_path / "baseline.json"))
    assert verdicts(audit(twins, baseline=baseline, jobs=jobs)) == ["passed", "failed"]


def test_nothing_is_accepted_if_one_part_is_incomplete(twins, tmp_path):
    (twins[1] / "lib/libcut.so").write_bytes(b"\x7fELF")
    report = audit(twins, write_baseline=(baseline := tmp_path / "baseline.json"))
    assert not baseline.exists()
    assert not any(finding.suppressed for finding in report.findings)


def test_an_ignore_is_unused_only_if_no_part_uses_it():
    ignore = [{"rule": rule, "reason": "Known."} for rule in ("library-missing", "blas-masked")]
    unused = [each for each in audit("envs/sound", "envs/broken", ignore=ignore).findings if "settings" in each.targets]
    assert ["blas-masked" in finding.message for finding in unused] == [True]


@pytest.mark.parametrize("targets", [("envs", "envs/sound"), ("envs/sound/bin", "envs"), ("links", "envs")])
def test_no_file_is_audited_twice(targets, tmp_path, monkeypatch):
    shutil.copytree("envs", tmp_path / "envs")
    monkeypatch.chdir(tmp_path)
    os.mkdir("links")
    os.symlink("../envs/sound", "links/latest")
    os.symlink("sound/bin", "envs/tools")
    files = [os.path.realpath(process.target) for process in audit(targets).processes]
    assert sorted(files) == sorted({os.path.realpath(each.target) for each in audit("envs").processes})


def test_a_folder_of_empty_environments_is_no_pass(tmp_path):
    Prefix(tmp_path / "envs/one"), Prefix(tmp_path / "envs/two")
    with pytest.raises(AuditError, match="nothing to audit"):
        audit(tmp_path / "envs")
    for empty in ("envs", "envs/one"):
        assert verdicts(audit(tmp_path / empty, "envs/sound"))[:2] == ["incomplete", "passed"]


def test_a_library_beside_an_environment_is_judged_under_the_program_that_loads_it(tmp_path):
    prefix, project = Prefix(tmp_path / "env"), Builder(tmp_path)
    mine = project.library("build/libmine.so", needs=[prefix.library("lib/libbase.so")])
    assert works(prefix.program("bin/app", needs=[mine], rpath="$ORIGIN/../../build:$ORIGIN/../lib"))
    assert not audit(mine).passed
    assert audit(tmp_path).passed
    assert audit(prefix.root, mine.parent).passed


def test_a_link_into_a_folder_that_its_environment_skips_is_followed(tmp_path):
    prefix = Prefix(tmp_path / "conda")
    prefix.program("bin/tool")
    (tmp_path / "tool").symlink_to(prefix.program("pkgs/tool/bin/tool", needs=["libgone.so"]).parent)
    assert [finding.rule for finding in audit(tmp_path).failing] == ["library-missing"]


def test_a_finding_in_brief_names_its_environment(twins):
    for each in twins:
        shutil.copytree("plain/0/two-openmp", each / "lib/loose")
    assert "  library-missing  second: " in linkaudit("first", "second", cwd=twins[0].parent).stdout


def test_an_ignore_by_package_holds_in_each_of_several_images():
    ignore = [{"rule": "library-missing", "package": "core", "reason": "Known."}]
    assert audit("sound.tar.gz", "broken.tar.gz", ignore=ignore).passed
