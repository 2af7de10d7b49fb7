"""What the command prints, and how it exits."""

import os
import re

import pytest

from tests.support.command import HEALTHY, json_of, linkaudit, refusal


def test_the_plan_and_the_audit_of_the_copy_are_shown(masked, copy):
    result = linkaudit("fix", masked, "--to", copy)
    assert (result.returncode, result.stderr) == (0, "")
    text = " ".join(result.stdout.split())
    for part in ("Drop libopenblas.so.0.", "cblas_dgemm in libapp.so", "Remove -lopenblas.", "Passed", f"Wrote {copy}"):
        assert part in text


def test_a_dry_run_foresees_the_report_and_writes_nothing(masked, copy):
    planned = json_of("fix", masked, "--to", copy, "--dry-run")
    assert not copy.exists()
    assert json_of("fix", masked, "--to", copy) == planned | {"dry_run": False, "written": True}
    assert planned["report"] == json_of(copy)


def test_other_formats_give_the_report_of_the_copy(masked, copy):
    assert (
        linkaudit("fix", masked, "--to", copy, "--format", "sarif").stdout
        == linkaudit(copy, "--format", "sarif").stdout
    )


def test_a_partial_repair_is_written_and_fails(link, copy):
    result = linkaudit("fix", link("openblas intel_lp64 sequential core", "cblas_dgemm absent"), "--to", copy)
    assert result.returncode == 1 and copy.exists()
    assert "No edit of the needs of libapp.so removes symbol-missing." in result.stdout


def test_where_no_edit_helps_nothing_is_written(link, copy):
    link("gomp", "", "libfirst.so")
    result = linkaudit("fix", link("first solver", ""), "--to", copy)
    assert result.returncode == 1 and not copy.exists()
    assert f"export LD_PRELOAD={copy.parent}/libiomp5.so\n" in result.stdout


def test_a_scenario_gives_the_process(build, masked, copy):
    scenario = build.write("run.yaml", "version: 1\nloads: [libgomp.so.1, {path: libapp.so, mode: global}]\n")
    report = json_of("fix", masked, "--to", copy, "--scenario", scenario)["report"]
    paths = {each["path"] for each in report["processes"][0]["objects"]}
    assert str(copy) in paths and str(masked) not in paths
    assert "is not loaded in" in refusal("fix", HEALTHY, "--dry-run", "--scenario", scenario)


def test_names_that_are_not_utf8(build, link):
    app = link("openblas intel_lp64 sequential core", soname=None)
    odd = app.rename(build.root / os.fsdecode(b"lib\xff.so"))
    assert json_of("fix", odd, "--to", build.root / os.fsdecode(b"lib\xfe.so"))["written"]


@pytest.mark.parametrize("content", ["", "text", "\x7fELF"])
def test_a_bad_target_is_named(build, copy, content):
    assert "libbad.so" in refusal("fix", build.write("libbad.so", content), "--to", copy)
    assert not copy.exists()


def test_usage(masked, copy):
    assert "--to" in refusal("fix", masked)
    assert "a folder" in refusal("fix", masked.parent, "--to", copy)
    assert "overwrite" in refusal("fix", masked, "--to", copy, "--output", f"json={copy}")


def test_only_a_rewrite_imports_lief(masked, copy):
    def imports_lief(*arguments):
        return bool(re.search(r"\| +lief$", linkaudit(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr, re.M))

    others = [[masked], ["--help"], ["why", "dgemm_", masked], ["diff", masked, masked], ["fix", masked, "--dry-run"]]
    assert not any(imports_lief(*arguments) for arguments in others)
    assert imports_lief("fix", masked, "--to", copy)
