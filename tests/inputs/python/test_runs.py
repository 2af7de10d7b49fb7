"""``imports --run`` and ``imports --all``, against real imports."""

import time

import pytest

from auditor import AuditError, audit_imports, why
from tests.inputs.python.test_orders import provider, with_library
from tests.support.command import json_of, linkaudit, refusal

HIDDEN_LOAD = "import ctypes, os\nexec(bytes.fromhex({!r}))"
"""No reading can see what this opens."""


def installed(env, project, *files):
    env.write(f"{project}-1.0.dist-info/METADATA", f"Name: {project}\nVersion: 1.0\n")
    paths = [path for name in files for path in env.root.glob(f"{name}*") for path in (path, *path.rglob("*"))]
    env.write(f"{project}-1.0.dist-info/RECORD", "".join(f"{path.relative_to(env.root)},,\n" for path in paths))


def rules(report):
    assert not report.errors
    return [finding.rule for finding in report.findings]


def test_nothing_is_run_without_the_flag_and_nothing_is_written_with_it(env):
    env.module("app.py", f"open({str(env.folder / 'ran')!r}, 'w'); print('noise')")
    for keywords in ({}, {"any_order": True}):
        env.audit("app", **keywords)
    assert not (env.folder / "ran").exists()
    result = linkaudit("imports", "app", "--run", "--python", env.folder)
    assert (result.returncode, "noise" in result.stdout + result.stderr) == (0, False)
    assert (env.folder / "ran").exists()
    assert not list(env.root.rglob("*.pyc"))


def test_a_run_sees_what_reading_cannot(env):
    library = env.library("libhidden.so", needs=["libabsent.so"])
    env.module("app.py", HIDDEN_LOAD.format(f"ctypes.CDLL({str(library)!r})".encode().hex()))
    report = env.audit("app", run=True)
    assert (rules(report), report.findings[0].targets) == (["library-missing"], ("import app",))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("raise ImportError('type Foo is already registered')", "exit status 1"),
        ("import os; os.abort()", "SIGABRT"),
        ("import time; time.sleep(60)", "time limit"),
    ],
)
def test_an_order_that_really_fails_is_an_error_though_no_rule_explains_it(env, source, said):
    env.module("first.py")
    env.module("second.py", f"import sys\nif 'first' in sys.modules: {source}")
    started = time.monotonic()
    report = env.audit("first", "second", any_order=True, run=True, timeout=10 if "sleep" not in source else 3)
    assert time.monotonic() - started < 50
    (finding,) = report.failing
    assert (finding.rule, finding.targets) == ("import-fails", ("import first second",))
    assert said in finding.message
    assert "that of second" in finding.consequence
    assert [(each.modules[0], each.really_fails, each.safe) for each in report.import_orders] == [
        ("first", True, False),
        ("second", False, True),
    ]


def test_a_module_that_fails_alone_is_reported_once(env):
    env.module("good.py")
    env.module("bad.py", "import absent")
    report = env.audit("good", "bad", any_order=True, run=True)
    (finding,) = report.findings
    assert (finding.targets, "No module named 'absent'" in finding.consequence) == (("import bad",), True)
    assert not any(order.safe for order in report.import_orders)


@pytest.mark.parametrize("run", [False, True])
def test_all_says_which_to_import_first(env, run):
    with_library(env, "old", 0, ["first"])
    with_library(env, "new", 1, ["first", "second"])
    provider(env, "bystander", "unwanted")
    env.module("pure.py")
    for name in ("old", "new", "bystander", "pure"):
        installed(env, name, name)
    arguments = ("imports", "--all", "--python", env.folder, *["--run"] * run)
    report = json_of(*arguments)
    assert report["import_rules"] == [
        {"first": "new", "second": "old", "order_helps": True, "severity": "error", "rules": ["version-missing"]}
    ]
    assert {each["target"] for each in report["processes"]} == {
        f"import {each}" for each in ("old", "new", "bystander", "old new")
    }
    assert (env.imports_cleanly("new", "old"), env.imports_cleanly("old", "new")) == (True, False)
    for format_ in ("text", "markdown", "html"):
        assert "import new before old" in linkaudit(*arguments, "--format", format_).stdout


def test_all_has_no_limit_on_orders_and_finds_what_no_order_cures(env):
    source = '__attribute__((tls_model("initial-exec"))) __thread char %s[1000]; char *get() { return %s; }'
    for index in range(9):
        env.extension(f"m{index}", source % (f"room{index}", f"room{index}") if index < 2 else "")
        env.module(f"m{index}_setup.py", f"import os\nos.environ['OMP_NUM_THREADS'] = '{index + 1}'")
        installed(env, f"m{index}", f"m{index}")
    (rule,) = env.audit(all=True).import_rules
    assert (rule.first, rule.second, rule.order_helps, rule.rules) == ("m0", "m1", False, ("static-tls",))
    assert not env.imports_cleanly("m0", "m1")


def test_all_run_finds_a_fault_that_leaves_no_trace_in_the_linkage(env):
    for name in ("one", "two"):
        env.extension(f"{name}/core")
        env.module(f"{name}/__init__.py", "import sys\nfrom . import core\nassert not hasattr(sys, 'Foo')\nsys.Foo = 1")
        installed(env, name, name)
    assert env.audit(all=True).passed
    assert rules(env.audit(all=True, run=True)) == ["import-fails"]


def test_a_distribution_stands_for_its_modules(env):
    env.extension("acme/core")
    env.module("acme/__init__.py", "from . import core")
    installed(env, "Acme_Solver", "acme")
    assert env.audit("acme-solver").processes == env.audit("acme").processes


def test_a_script_is_not_run_but_its_imports_are(env):
    with_library(env, "old", 0, ["first"])
    with_library(env, "new", 1, ["first", "second"])
    script = env.folder / "train.py"
    script.write_text("import old\nimport new\nopen(__file__ + '.ran', 'w')\n")
    assert rules(env.audit(script)) == rules(env.audit(script, run=True)) == ["version-missing"]
    assert len(env.audit(script, any_order=True).import_orders) == 2
    assert not script.with_suffix(".py.ran").exists()


def test_why_shows_the_line_behind_a_load(env):
    provider(env, "base", "shared")
    (answer,) = why("libbase", imports="base", python=env.folder).processes[0].libraries
    assert answer.source == f"{env.root}/base/__init__.py:2"
    assert answer.source in linkaudit("why", "libbase", "imports", "base", "--python", env.folder).stdout


def test_mistakes(env):
    env.module("app.py")
    assert "no --load" in refusal("imports", "app", "--run", "--load", "libm.so.6", "--python", env.folder)
    assert "no installed package with native code" in refusal("imports", "--all", "--python", env.folder)
    with pytest.raises(AuditError, match="time limit"):
        audit_imports("app", python=env.folder, run=True, timeout=0)


def test_a_run_does_what_the_script_does_to_the_process_and_no_more(env):
    library = env.library("libearly.so")
    env.module("pkg/__init__.py")
    env.module("pkg/part.py", "import os; assert os.environ['CHOICE'] == 'mine'")
    env.extension("pkg/other")
    env.module("broken.py", "raise ImportError")
    script = env.folder / "train.py"
    script.write_text(
        f"import ctypes, os\nos.environ['CHOICE'] = 'mine'\nctypes.CDLL({str(library)!r}, ctypes.RTLD_GLOBAL)\n"
        "from pkg import part, other\ntry:\n    import broken\nexcept ImportError:\n    pass\n"
        f"open({str(env.folder / 'ran')!r}, 'w')\n"
    )
    assert env.predicted(script, run=True) == ["libearly", "other"]
    assert env.audit(script, run=True).passed
    assert not (env.folder / "ran").exists()


@pytest.mark.parametrize("run", [False, True])
def test_a_plug_in_is_opened_by_the_call_that_a_profile_names(env, run):
    env.library("gui/libtoolkit.so")
    env.extension("gui/widgets", needs=["libtoolkit.so"], runpath="$ORIGIN")
    env.library("vision/plugins/libscreen.so")
    env.module("vision/__init__.py", "import os\nos.environ['PLUGINS'] = os.path.dirname(__file__) + '/plugins'")
    plug_in = "{on-call: App, open: $PLUGINS/lib$KIND.so, by: libtoolkit.so, defaults: {KIND: screen}}"
    rules = env.write("own.yaml", f"version: 1\nprofiles: [{{module: gui.widgets, plug-ins: [{plug_in}]}}]")

    def opens(*modules, script=None, **options):
        names = [env.module("../../../main.py", script)] if script else modules
        return "libscreen" in env.predicted(*names, rules=rules, run=run, **options)

    start = "import os\nfrom gui.widgets import App\n"
    assert opens("gui.widgets", "vision")
    assert opens(script=f"{start}import vision\nApp()")
    assert not opens("gui.widgets")
    assert not opens("gui.widgets", "vision", env={"KIND": "other"})
    assert not opens(script=f"{start}App()\nimport vision")
    assert not opens(script=f"{start}import vision\ndel os.environ['PLUGINS']\nApp()")


def test_a_word_in_a_compiled_module_is_not_taken_for_a_file_of_the_users(env, monkeypatch):
    env.extension("fast", 'const char *word = "data";', imports=["os"])
    env.extension("heavy")
    (env.folder / "data.py").write_text("import heavy")
    (script := env.folder / "main.py").write_text("import fast")
    assert env.predicted(script) == env.predicted(script, run=True) == ["fast"]
    monkeypatch.chdir(env.folder)
    assert env.predicted("fast") == ["fast"]


@pytest.mark.parametrize("run", [False, True])
class TestScripts:
    def audit(self, env, run, source):
        env.extension("broken", needs=["libabsent.so"])
        (script := env.folder / "main.py").write_text(source)
        return env.audit(script, run=run)

    def test_an_import_that_an_argument_chooses_is_a_warning(self, env, run):
        report = self.audit(env, run, "import sys\nif sys.argv[1:]:\n    import broken\n")
        (finding,) = report.findings
        assert (finding.rule, finding.severity, report.passed) == ("library-missing", "warning", True)
        assert "main.py:3" in finding.consequence

    def test_one_that_is_caught_is_not(self, env, run):
        source = "import sys\ntry:\n    if sys.argv: import broken\n    import absent\nexcept ImportError:\n    pass\n"
        report = self.audit(env, run, source)
        assert (report.findings, report.passed) == ((), True)

    def test_a_module_that_is_not_there_leaves_the_audit_incomplete(self, env, run):
        report = self.audit(env, run, "import os\nimport brokne\n")
        (error,) = report.errors
        assert error.target.endswith("main.py:2") and "'broken'" in error.message

    def test_a_folder_that_it_adds_to_the_path_is_searched(self, env, run):
        env.module("../../../utils/helper.py", "import broken")
        source = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/utils')\nimport helper\n"
        assert rules(self.audit(env, run, source)) == ["library-missing"]


@pytest.mark.parametrize("is_optional", [False, True])
def test_a_package_for_another_python_is_not_passed_unless_it_can_do_without(env, is_optional):
    env.extension("app/_core", suffix=".cpython-36-x86_64-linux-gnu.so")
    env.module("app/__init__.py", f"try: from . import _core\nexcept ImportError: {'pass' if is_optional else 'raise'}")
    report = env.audit("app")
    assert env.imports_cleanly("app") == report.passed == is_optional
    assert all("for another Python" in error.message for error in report.errors)
