"""Who owns each runtime, and who calls it."""

import io

from auditor.report import text
from auditor.report.phrases import short_names
from tests.support import reports


def test_the_terminal_tells_namesakes_apart_and_names_their_packages(tmp_path):
    shown = " ".join(text.render(reports.of_namesakes(tmp_path), io.StringIO()).split())
    for name in ("alpha", "beta"):
        assert f"GNU OpenMP - - {name} {name}/lib/libgomp.so.1" in shown
        assert f"{name}: {name}/lib/libapp.so OpenMP GNU OpenMP ({name}/lib/libgomp.so.1)" in shown


def test_a_name_has_only_the_folders_that_set_it_apart():
    names = short_names(["/x/a/f.so", "/x/b/f.so", "/x/g.so", "one.whl!p/h.so", "two.whl!p/h.so"])
    assert list(names.values()) == ["a/f.so", "b/f.so", "g.so", "one.whl!p/h.so", "two.whl!p/h.so"]
