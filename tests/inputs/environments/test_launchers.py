"""A launcher is audited as the process that it starts. These are stand-ins; the second tier has the real ones."""

import pytest

from auditor import audit
from tests.inputs.environments.prefixes import OPENER, levels, works
from tests.support.command import refusal

PACKAGES = ("methods", "utils", "grDevices", "graphics", "stats")


@pytest.fixture
def launcher(build):
    """R's layout, in which only the launcher's script leads to libR.so."""
    core = build.library("lib/R/lib/libR.so", defines=["Rf_error"])
    build.program("lib/R/bin/exec/R", OPENER, needs=[core])
    for name in PACKAGES:
        build.library(f"lib/R/library/{name}/libs/{name}.so", calls=["Rf_error"])
    build.write("lib/R/etc/ldpaths", 'export LD_LIBRARY_PATH="$R_HOME/lib:$LD_LIBRARY_PATH"')
    start = f'R_HOME={build.root}/lib/R; . $R_HOME/etc/ldpaths; exec $R_HOME/bin/exec/R $R_HOME/library/*/libs/* "$@"'
    (script := build.write("bin/R", f"#!/bin/sh\n{start}\n")).chmod(0o755)
    return script


def test_a_script_and_a_program_stand_for_what_they_start(build, launcher):
    assert works(launcher)
    for target in (launcher, build.program("bin/Rscript"), build.symlink("elsewhere/my-R", launcher)):
        report = audit(target, env={"LD_LIBRARY_PATH": "/nowhere"})
        own = [each.name for each in report.processes[0].objects if not each.system]
        assert (levels(report), own) == ([], ["R", "libR.so", *(f"{name}.so" for name in PACKAGES)])
    (build.root / "lib/R/library/stats/libs/stats.so").unlink()
    assert levels(audit(launcher)) == [("library-missing", "error")]


def test_it_can_be_the_host_of_a_library(build, launcher):
    for calls, found in ((["Rf_error"], []), (["Rf_newer"], [("symbol-missing", "error")])):
        module = build.library("module.so", calls=calls)
        assert works(launcher, module) == (not found)
        assert levels(audit(module, host=launcher)) == found


def test_in_an_environment_its_modules_are_judged_under_it(build, launcher):
    build.write("conda-meta/history", "")
    assert levels(audit(build.root)) == []
    module = build.library("local/lib/R/site-library/app/libs/app.so", calls=["Rf_newer"])
    assert not works(launcher, module)
    assert levels(audit(build.root)) == [("symbol-missing", "error")]


def test_its_program_is_judged_with_the_search_path_that_the_launcher_sets(build, launcher):
    helper = build.library("lib/R/lib/libhelper.so")
    program = build.program("lib/R/bin/exec/R", OPENER, needs=[helper, helper.with_name("libR.so")])
    build.write("conda-meta/history", "")
    assert works(launcher) and not works(program)
    assert levels(audit(build.root)) == []


def test_a_launcher_that_cannot_start_fails_for_that(build, launcher):
    (finding,) = audit(build.program("bin/Rscript", needs=["libabsent.so.1"])).findings
    assert "libabsent.so.1" in finding.message
    (build.root / "lib/R/bin/exec/R").unlink()
    assert "it starts R, whose program is gone" in refusal(launcher)


@pytest.mark.parametrize("name", ["run.sh", "R"])
def test_any_other_script_points_to_record(build, name):
    script = build.write(f"bin/{name}", "#!/bin/sh\n")
    assert f"linkaudit record -- {script}" in refusal(script)
