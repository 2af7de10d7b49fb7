"""Annotations, read back in the way that the Actions runner reads them."""

import shutil
from urllib.parse import unquote
from zipfile import ZipFile

import pytest

from auditor import audit
from auditor.report.github import render
from tests.support import reports


def annotations(report):
    *lines, _verdict = render(report).splitlines()
    found = []
    for line in lines:
        start, head, message = line.split("::", 2)
        assert start == ""
        level, _, properties = head.partition(" ")
        pairs = (each.split("=", 1) for each in properties.split(","))
        found.append({"level": level, "message": unquote(message), **{key: unquote(value) for key, value in pairs}})
    return found


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(reports.SAMPLES / "two-openmp", tmp_path / "out, 100%: x")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out, 100%: x"


def test_a_finding_is_pinned_on_its_target_in_the_repository(checkout):
    (annotation,) = annotations(audit(checkout / "libapp.so"))
    assert annotation["level"] == "error"
    assert annotation["title"] == "openmp-multiple"
    assert annotation["file"] == "out, 100%: x/libapp.so"
    assert "libapp.so -> libsolver.so -> libiomp5.so\nEffect: " in annotation["message"]
    assert "\nFix: " in annotation["message"]


def test_a_list_of_loads_is_pinned_on_a_file_involved(checkout):
    (annotation,) = annotations(audit(load=[f"local:{checkout}/libapp.so"]))
    assert (checkout.parent / annotation["file"]).is_file()


def test_a_member_is_pinned_on_its_wheel(checkout):
    with ZipFile("app-1-py3-none-linux_x86_64.whl", "w") as wheel:
        for path in checkout.iterdir():
            wheel.write(path, f"app/{path.name}")
    assert {each["file"] for each in annotations(audit(wheel.filename))} == {wheel.filename}


def test_a_target_outside_the_repository_goes_by_its_name(checkout):
    assert annotations(reports.sample("two-openmp"))[0]["file"] == "libapp.so"


def test_the_worst_come_first_and_the_suppressed_not_at_all():
    found = annotations(reports.of_everything())
    assert [(each["level"], each["title"]) for each in found] == [
        ("error", "not audited"),
        ("error", "openmp-multiple"),
        ("warning", "oversubscription"),
        ("notice", "house-style"),
    ]
    assert found[0]["message"] == "libcut.so: truncated"
    assert "From: solver 1.2 (pip)" in found[1]["message"]


def test_a_pass_is_only_its_verdict():
    assert render(reports.sample("healthy")) == "Passed: no findings.\n"


def test_names_from_binaries_stay_text(build):
    report = reports.of_awkward_names(build)
    found = annotations(report)
    assert len(found) == len(report.findings) == 2
    assert f"lost{reports.SPELT_OUT}.so is not found" in found[0]["message"]
    assert f"refers to {reports.SPELT_OUT}," in found[1]["message"]
    assert found[1]["file"] == f"outer{reports.SPELT_OUT}.so"
    assert render(report).replace("\n", "").isprintable()
