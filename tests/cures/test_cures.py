"""What is offered as a cure, and as proven, on built binaries. The real loader checks each one that is."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor import audit
from auditor.model import Cure
from auditor.repair.ideas import with_variables
from tests.inputs.python.environments import Venv
from tests.support.command import TWO_OPENMP, linkaudit
from tests.support.forging import forge
from tests.support.images import copy_system


def works(program, cure=None, **env):
    script = f'{cure.command if cure else ""}\nexec "$0"'
    env = {**os.environ, **{name: str(value) for name, value in env.items()}}
    return subprocess.run(["sh", "-c", script, program], env=env, capture_output=True).returncode == 0


def two_releases(build, *names):
    """A program whose libraries each have a stale namesake in a folder of its own."""
    needs = [build.library(f"new/lib{name}.so", defines=[f"{name}_new"]) for name in names]
    stale = [str(build.library(f"old {name}/lib{name}.so").parent) for name in names]
    source = f"int main(void) {{ {' '.join(f'{name}_new();' for name in names)} return 0; }}"
    return build.program("app", source, needs=needs, runpath="$ORIGIN/new"), stale


def test_only_the_folder_at_fault_is_dropped(build):
    program, (stale,) = two_releases(build, "a")
    env = {"LD_LIBRARY_PATH": f"/opt/keep:{stale}:/opt/too"}
    report = audit(program, env=env)
    cure = report.findings[0].cures[0]
    assert (cure.env, cure.simulated, report.plan) == ({"LD_LIBRARY_PATH": "/opt/keep:/opt/too"}, True, None)
    assert (works(program, **env), works(program, cure, **env)) == (False, True)


def test_a_folder_that_is_also_needed_is_not_dropped(build):
    program, (stale,) = two_releases(build, "a")
    (build.root / "new/liba.so").unlink()
    (finding,) = audit(program, env={"LD_LIBRARY_PATH": stale}).findings
    assert finding.cures and not any(cure.simulated or "LD_LIBRARY_PATH" in cure.text for cure in finding.cures)


def test_one_plan_clears_several_findings(build):
    program, stale = two_releases(build, "a", "b")
    env = {"LD_LIBRARY_PATH": ":".join(["/opt/keep", *stale]), "LD_PRELOAD": "libabsent.so"}
    report = audit(program, env=env)
    (cure,) = report.plan.cures
    assert set(report.plan.clears) == {each.fingerprint for each in report.findings}
    assert len(report.findings) == 2
    assert cure.env == {"LD_LIBRARY_PATH": "/opt/keep", "LD_PRELOAD": None}
    assert (works(program, **env), works(program, cure, **env)) == (False, True)
    shown = linkaudit(program, env=env).stdout.rpartition("Plan that clears 2 findings")[2]
    assert [line.strip() for line in shown.splitlines()[-4:-2]] == cure.command.splitlines()


def test_a_cure_that_breaks_another_target_is_withheld(build):
    program, (stale,) = two_releases(build, "a")
    other = build.program("other", "int main(void) { return 0; }", needs=[build.library("old a/libonly.so")])
    alone, together = (audit(*each, env={"LD_LIBRARY_PATH": stale}) for each in ([program], [program, other]))
    assert alone.findings[0].cures[0].env == {"LD_LIBRARY_PATH": None}
    assert not any("LD_LIBRARY_PATH" in cure.env for cure in together.findings[0].cures)


def test_an_edit_is_proven_however_many_targets_do_not_load_the_file(tmp_path):
    shutil.copytree(TWO_OPENMP.parent, tmp_path, dirs_exist_ok=True)
    for number in range(200):
        forge(tmp_path / f"libother{number}.so")
    cure = audit(tmp_path).findings[0].cures[0]
    assert (cure.kind, cure.simulated) == ("edit", True)


def test_a_system_package_whose_library_is_gone_is_installed_again(build):
    copy_system(build.root, "/bin/sh")
    build.write("var/lib/dpkg/info/libcore1:amd64.list", "/.\n/usr/lib/libcore.so.1\n")
    (build.root / "usr/lib").mkdir(parents=True, exist_ok=True)
    app = forge(build.root / "libapp.so", needs=["libcore.so.1"])
    (finding,) = audit(app, sysroot=build.root).findings
    assert finding.cures[0].command == "sudo apt-get install --reinstall libcore1"


def test_a_library_elsewhere_in_the_installation_is_found(build):
    program = build.program("bin/app", "int main(void) { return 0; }", needs=[build.library("lib/libz9.so")])
    cure = audit(program).findings[0].cures[0]
    assert cure.simulated
    assert (works(program), works(program, cure)) == (False, True)


def test_a_sanitizer_is_never_preloaded(build):
    source = '__thread char big[9000] __attribute__((tls_model("initial-exec"))); char *at() { return big; }'
    plain, sanitizer = (build.library(f"lib{name}.so", source, defines=[name]) for name in ("plain", "__tsan_init"))
    assert "LD_PRELOAD" in audit(load=[plain]).findings[0].fix
    assert "LD_PRELOAD" not in audit(load=[sanitizer]).findings[0].fix


def test_advice_that_would_do_harm_is_withheld_and_the_rest_is_marked(build):
    rule = """
version: 1
rules:
  - id: mine
    severity: error
    forbid: {name: libold.so, found_via: runpath}
    message: It is old.
    fix: ["Preload a fake:", "$ export LD_PRELOAD=%s", Ask us.]
"""
    old, fake = build.library("libold.so"), build.library("fake/libold.so", needs=["libabsent.so"])
    program = build.program("app", "int main(void) { return 0; }", needs=[old], runpath="$ORIGIN")
    rules = build.write("mine.yaml", rule % fake)
    assert audit(program, rules=rules).findings[0].cures == (Cure(text="Ask us."),)
    assert "Not proven by simulation:" in linkaudit(program, "--rules", rules).stdout


def clashing_packages(folder):
    env = Venv(folder)
    for name, defines in {"old": ["both"], "new": ["both", "extra"]}.items():
        library = env.library(f"{name}/libshared.so", defines=defines)
        env.extension(f"{name}/_core", needs=[library], runpath="$ORIGIN", run=f"{defines[-1]}()")
        env.module(f"{name}/__init__.py", "from . import _core")
    return env


def test_the_import_to_move_and_where_it_stands(tmp_path):
    env = clashing_packages(tmp_path / "env")
    (script := tmp_path / "train.py").write_text("import old\n\nimport new\n")
    assert not env.imports_cleanly("old", "new")
    for names in (["old", "new"], [script]):
        for run in (False, True):
            cure = env.audit(*names, run=run).findings[0].cures[0]
            assert (cure.order, cure.simulated) == (("new", "old"), True)
    assert "train.py:3" in cure.text and "train.py:1" in cure.text
    assert env.imports_cleanly(*cure.order)


def test_no_order_is_offered_where_the_victim_imports_its_rival(tmp_path):
    env = clashing_packages(tmp_path / "env")
    env.module("new/__init__.py", "import old; from . import _core")
    assert not env.imports_cleanly("new", "old")
    for run in (False, True):
        assert not any(cure.order for cure in env.audit("old", "new", run=run).findings[0].cures)


def test_a_wheel_gets_a_command_and_its_link_flags_go_to_its_maintainers(tmp_path):
    env = Venv(tmp_path / "env")
    module = env.extension("app/_core", needs=["libsolver.so.2"])
    env.module("app/__init__.py", "from . import _core")
    env.write("app-1.0.dist-info/RECORD", f"app/{module.name},,\n")
    env.write(
        "app-1.0.dist-info/METADATA", "Name: app\nVersion: 1.0\nRequires-Dist: solver>=2,<3\nRequires-Dist: other\n"
    )
    env.write("solver-3.1.dist-info/METADATA", "Name: solver\nVersion: 3.1\n")
    first, *_, last = env.audit("app").findings[0].cures
    assert (first.command, first.simulated) == (f"{env.python} -m pip install 'solver<3,>=2'", False)
    assert last.text.startswith("For the maintainers of app: ")
    assert "app._core" in last.text and module.name not in last.text


VALUES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
VARIABLES = st.dictionaries(st.sampled_from(["A", "B", "C"]), VALUES)


@given(before=VARIABLES, after=VARIABLES)
def test_a_command_sets_just_its_variables_whatever_they_hold(before, after):
    command = with_variables(Cure(text=""), before, after).command or ":"
    printed = subprocess.check_output(["sh", "-c", f"{command}\nexec /usr/bin/env -0"], env=before).decode()
    found = dict(each.split("=", 1) for each in printed.split("\0") if each[:2] in ("A=", "B=", "C="))
    assert found == after


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:300])])
def test_a_wheel_whose_library_is_gone_or_cut_short_is_installed_again(tmp_path, damage):
    env = Venv(tmp_path / "env")
    library = env.library("app.libs/libinner.so")
    module = env.extension("app/_core", needs=[library], runpath="$ORIGIN/../app.libs")
    env.module("app/__init__.py", "from . import _core")
    env.write("app-1.0.dist-info/RECORD", f"app/{module.name},,\napp.libs/libinner.so,,{library.stat().st_size}\n")
    damage(library)
    assert env.audit("app").findings[0].cures[0].command.endswith("--force-reinstall --no-deps app==1.0")


def test_a_conda_package_gets_the_dependency_that_was_removed(build):
    library = build.library("env/lib/libapp.so", needs=["libsz.so.2"])
    depends = '["libaec >=1.1", "__glibc >=2.17"]'
    record = f'{{"name": "app", "version": "1", "files": ["lib/libapp.so"], "depends": {depends}}}'
    build.write("env/conda-meta/app-1-0.json", record)
    build.write("env/conda-meta/history", "# cmd: /opt/bin/mamba create\n")
    command = audit(library).findings[0].cures[0].command
    assert command == f"mamba install --prefix {build.root}/env --channel conda-forge libaec"


@pytest.mark.parametrize(("installed", "behind"), [("libgeo.so.38.3", "plug-in"), ("libgeo.so.9", "core")])
def test_of_two_conda_packages_that_are_out_of_step_the_older_is_updated(build, installed, behind):
    files = {
        "core": build.library(f"env/lib/{installed}"),
        "plug-in": build.library("env/lib/plug-in.so", needs=["libgeo.so.36"], runpath="$ORIGIN"),
    }
    for name, file in files.items():
        record = f'{{"name": "{name}", "version": "3.1", "files": ["lib/{file.name}"]}}'
        build.write(f"env/conda-meta/{name}-3.1-0.json", record)
    command = audit(files["plug-in"]).findings[0].cures[0].command
    assert command == f"conda update --prefix {build.root}/env --channel conda-forge {behind}"


@pytest.mark.parametrize("is_overwritten", [True, False])
def test_a_conda_package_whose_link_another_has_overwritten_is_installed_again(build, is_overwritten):
    names = ["db_open", "db_read", "db_close", "db_save"]
    new = build.library("env/lib/libdb.so.3.5", soname="libdb.so.0", defines=names)
    old = build.library("env/lib/libdb.so.0.8", soname="libdb.so.0", defines=names[:-1])
    user = build.library("env/lib/libuser.so", calls=names, needs=[new], runpath="$ORIGIN")
    link = build.symlink("env/lib/libdb.so.0", old.name)
    for name, files in {"db": [old, link], "libdb": [new, link] if is_overwritten else [new]}.items():
        record = {"name": name, "version": "3", "files": [f"lib/{file.name}" for file in files]}
        build.write(f"env/conda-meta/{name}-3-0.json", json.dumps(record))
    assert ("--force-reinstall libdb==3" in audit(user).findings[0].fix) == is_overwritten


def test_a_path_with_a_space_is_not_offered_as_a_preload(build):
    source = '__thread char big[9000] __attribute__((tls_model("initial-exec"))); char *at() { return big; }'
    assert "LD_PRELOAD" not in audit(load=[build.library("my libs/libbig.so", source)]).findings[0].fix
