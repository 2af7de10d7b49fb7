"""What activation sets is read, applied and reported."""

import json

import pytest

from auditor import audit
from tests.inputs.environments.prefixes import levels, works

EXTEND = 'export LD_LIBRARY_PATH="$CONDA_PREFIX/opt${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"\n'


@pytest.fixture
def tool(prefix):
    """It finds its library only through a variable."""
    return prefix.program("bin/tool", needs=[prefix.library("opt/libdep.so")])


def test_a_script_is_applied_and_never_run(prefix, tool):
    assert not works(tool)
    assert levels(audit(prefix.root)) == [("library-missing", "error")]
    script = prefix.on_activation(f"touch {prefix.root}/ran $(touch {prefix.root}/ran)\n{EXTEND}")
    for target in (prefix.root, prefix.root.parent, tool):
        report = audit(target)
        assert levels(report) == [("activation-applied", "note")]
        assert f"LD_LIBRARY_PATH={prefix.root}/opt comes from {script}:2" in report.findings[0].consequence
    assert not (prefix.root / "ran").exists()
    assert works("bash", "-c", f". {script}; {tool}", CONDA_PREFIX=str(prefix.root))


def test_a_given_variable_outranks_it(prefix, tool):
    prefix.on_activation(EXTEND)
    assert levels(audit(tool, env={"LD_LIBRARY_PATH": ""})) == [("library-missing", "error")]


def test_it_can_unset_an_inherited_variable(prefix, tool, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{prefix.root}/opt")
    assert audit(tool).passed
    prefix.on_activation("unset LD_LIBRARY_PATH")
    assert levels(audit(tool)) == [("library-missing", "error"), ("activation-applied", "note")]


def test_stored_variables_count_and_damaged_ones_do_not(prefix, tool):
    for damaged in ("{", "[]", '{"env_vars": 3}', '{"env_vars": {"LD_LIBRARY_PATH": "***unset***"}}'):
        prefix.write("conda-meta/state", damaged)
        assert levels(audit(tool)) == [("library-missing", "error")]
    prefix.write("conda-meta/state", json.dumps({"env_vars": {"LD_LIBRARY_PATH": f"{prefix.root}/opt"}}))
    assert audit(tool).passed


@pytest.mark.parametrize("line", ["export LD_LIBRARY_PATH=$(tool --folder)", f"tool --check && {EXTEND}", ". $(tool)"])
def test_what_only_a_run_shows_is_named_and_not_assumed(prefix, tool, line):
    script = prefix.on_activation(f"\n{line}")
    report = audit(tool)
    assert levels(report) == [("library-missing", "error"), ("activation-unread", "note")]
    assert f"{script}:2" in report.findings[1].message


def test_the_variable_of_a_runtime_that_is_not_loaded_gives_no_note(prefix):
    prefix.on_activation("export MKL_INTERFACE_LAYER=GNU SECRET=1")
    assert not audit(prefix.program("bin/tool")).findings


def test_a_line_that_is_added_to_the_script_of_a_venv(venv):
    venv.extension("module", needs=[venv.library("extra/libdep.so")])
    assert not audit(venv.folder).passed
    with (venv.folder / "bin/activate").open("a") as script:
        script.write(f'export LD_LIBRARY_PATH="$VIRTUAL_ENV/{venv.root.relative_to(venv.folder)}/extra"\n')
    assert works("bash", "-c", f". {venv.folder}/bin/activate; python -c 'import module'")
    assert levels(audit(venv.root)) == [("activation-applied", "note")]
