"""Libraries that Python code opens by itself, and the modes that it uses."""

import textwrap

import pytest

from auditor import AuditError, audit
from tests.support.command import linkaudit

PREAMBLE = "import ctypes, ctypes.util, glob, os, pathlib, sys\nhere = os.path.dirname(__file__)\n"

WAYS = {
    "joined": "ctypes.CDLL(os.path.join(here, 'lib', 'libcore.so'))",
    "pathlib": "path = pathlib.Path(here) / 'lib/libcore.so'\nlib = ctypes.cdll.LoadLibrary(str(path))",
    "formatted": "suffix = 'so'\nctypes.CDLL(f'{here}/lib/libcore.{suffix}')",
    "stem passed": "def load(name):\n    return ctypes.CDLL(f'{here}/lib/lib{name}.so')\nlib = load('core')",
    "glob": "for path in glob.glob(here + '/lib/libco*'):\n    ctypes.CDLL(path)",
    "another module finds it": "from .where import find\nlib = ctypes.CDLL(find())",
    "walk": "for folder, _, names in os.walk(here):\n    if 'libcore.so' in names: ctypes.CDLL(folder + '/libcore.so')",
    "rglob": "for path in pathlib.Path(here).rglob('libco*'):\n    ctypes.CDLL(str(path))",
    "overloaded": """
        def load(name: int): ...
        def load(name):
            return ctypes.CDLL(f'{here}/lib/{name}')
        load('libcore.so')
    """,
    "by processor": """
        import platform
        if platform.machine() in ('x86_64', 'aarch64') and sys.maxsize > 2**32:
            ctypes.CDLL(here + '/lib/libcore.so')
    """,
    "several errors by one name": """
        ERRORS = (OSError, ImportError)
        for name in ('libabsent.so', 'libcore.so'):
            try:
                ctypes.CDLL(f'{here}/lib/{name}')
            except ERRORS:
                pass
    """,
    "after slow calls": """
        def spin(depth):
            return [spin(depth - 1) for _ in range(3 * (depth > 0))]
        def load():
            spin(8), spin(8), spin(8)
            ctypes.CDLL(here + '/lib/libcore.so')
        load()
    """,
    "unless its loader says otherwise": """
        def folder():
            for path in getattr(__loader__, 'paths', None) or []:
                return path
            return here
        ctypes.CDLL(os.path.join(folder(), 'lib', 'libcore.so'))
    """,
    "if it exists": "path = here + '/lib/libcore.so'\nif os.path.exists(path):\n    ctypes.CDLL(path)",
    "cached": """
        handle = None
        def get():
            global handle
            if handle is None:
                handle = ctypes.CDLL(here + '/lib/libcore.so')
        get()
    """,
}


def package(env, source):
    env.module("app/where.py", "import os\ndef find():\n    return os.path.dirname(__file__) + '/lib/libcore.so'")
    env.module("app/__init__.py", PREAMBLE + textwrap.dedent(source) + "\n")
    return env.library("app/lib/libcore.so", defines=["core"])


@pytest.mark.parametrize("source", WAYS.values(), ids=WAYS)
def test_the_library_is_told_from_its_neighbour(env, source):
    package(env, source)
    env.library("app/lib/libunused.so")
    assert env.mapped("app") == {"libcore"}
    assert env.predicted("app") == ["libcore"]
    assert env.audit("app").findings == ()


def test_a_library_that_is_never_named_is_the_one_that_nothing_needs(env):
    env.module("app/__init__.py", PREAMBLE + "ctypes.CDLL(max(glob.glob(here + '/*.so')))")
    env.library("app/libz9.so", needs=[env.library("app/liba.so")], runpath="$ORIGIN")
    assert env.mapped("app") == {"libz9", "liba"}
    assert env.predicted("app") == ["libz9", "liba"]


def test_a_library_outside_the_package_is_found_through_the_record(env):
    env.module("app.py", PREAMBLE + "ctypes.CDLL(os.path.join(here, '_data', 'libcore.so'))")
    env.library("_data/libcore.so")
    env.write("other_name-1.dist-info/RECORD", "app.py,,\n_data/libcore.so,,\n")
    assert env.mapped("app") == {"libcore"}
    assert env.predicted("app") == ["libcore"]


def test_a_library_in_the_prefix_is_found(env):
    env.module("app.py", PREAMBLE + "ctypes.CDLL(os.path.join(sys.prefix, 'lib', 'libcore.so'))")
    env.library(env.folder / "lib/libcore.so")
    assert env.mapped("app") == {"libcore"}
    assert env.predicted("app") == ["libcore"]


@pytest.mark.parametrize("name", ["'libgomp.so.1'", "ctypes.util.find_library('gomp')"])
def test_a_library_of_the_system_is_found(env, name):
    env.module("app.py", PREAMBLE + f"ctypes.CDLL({name})")
    assert [runtime.vendor for runtime in env.audit("app").processes[0].runtimes] == ["gnu"]


@pytest.mark.parametrize(
    "paths",
    [
        "[each.locate() for each in metadata.files('parts') if each.match('*libbase*')]",
        "[metadata.distribution('parts').locate_file('../../libbase.so.1')]",
    ],
)
def test_a_library_of_another_distribution_is_found_through_its_metadata(env, paths):
    base = env.library(env.folder / "lib/libbase.so.1")
    env.write("parts-1.dist-info/METADATA", "Name: parts\nVersion: 1\n")
    env.write("parts-1.dist-info/RECORD", "../../libbase.so.1,,\nparts-1.dist-info/RECORD,,\n")
    env.extension("app/core", needs=[base])
    opens = f"from importlib import metadata\nfor path in {paths}:\n    ctypes.CDLL(str(path))\n"
    env.module("app/__init__.py", f"{PREAMBLE}{opens}from . import core")
    assert env.imports_cleanly("app")
    assert env.audit("app").findings == audit(env.folder).findings == ()


GIVING_UP = {
    "in a function": """
        def load():
            if not (path := ctypes.util.find_library(NAME)):
                raise ImportError('not found')
            return ctypes.CDLL(path)
        load()
    """,
    "after many names": """
        import itertools
        def paths():
            for version, option in itertools.product(('', '-6', '-7'), ('', 'HDRI')):
                yield ctypes.util.find_library(NAME + version + option)
        def load():
            for path in paths():
                if path is not None:
                    return ctypes.CDLL(path)
            raise OSError('not found')
        load()
    """,
    "at the top level": """
        path = ctypes.util.find_library(NAME)
        if path is None:
            raise OSError('not found')
        ctypes.CDLL(path)
    """,
}


@pytest.mark.parametrize("source", GIVING_UP.values(), ids=GIVING_UP)
@pytest.mark.parametrize(("name", "works"), [("gomp", True), ("absent", False), ("own", False)])
def test_code_that_gives_up_when_find_library_has_nothing(env, source, name, works):
    env.library(env.folder / "lib/libown.so.1")  # Only conda's Python looks there, and only for libown.so.
    env.module("app.py", PREAMBLE + textwrap.dedent(source).replace("NAME", repr(name)))
    assert env.imports_cleanly("app") == works
    messages = [finding.message for finding in env.audit("app").findings]
    assert messages == [f"lib{name}.so is not found. It is needed by import app."] * (not works)
    env.module("user.py", "try:\n import app\nexcept Exception:\n pass\nimport app")
    assert env.imports_cleanly("user") == env.audit("user").passed == works


def test_code_that_carries_on_when_find_library_has_nothing(env):
    package(env, "ctypes.CDLL(ctypes.util.find_library('absent') or here + '/lib/libcore.so')")
    assert env.imports_cleanly("app")
    assert env.audit("app").findings == ()


def test_of_the_names_that_fail_the_one_that_is_installed_is_blamed(env):
    env.library(env.folder / "lib/libown.so.3")
    source = """
        for name in ('libown.so', 'libown.so.3', 'libown.so.2'):
            try:
                ctypes.CDLL(name)
                break
            except OSError:
                pass
        else:
            raise ImportError('not found')
    """
    env.module("app.py", PREAMBLE + textwrap.dedent(source))
    assert not env.imports_cleanly("app")
    (finding,) = env.audit("app").findings
    assert env.mapped("app", env=finding.cures[0].env) == {"libown"}


def test_a_library_that_is_searched_for_at_any_depth_is_possible(env):
    env.library(env.folder / "lib/libown.so.3")
    paths = "sorted(glob.glob(sys.prefix + '/lib/**/libown*', recursive=True), key=len)"
    env.module("app.py", f"{PREAMBLE}for path in {paths}:\n    ctypes.CDLL(path)")
    assert env.mapped("app") == {"libown"}
    assert env.predicted("app") == ["libown?"]


def test_a_library_that_is_opened_on_demand_is_possible(env):
    package(env, "class Lazy:\n    def __getattr__(self, name):\n        ctypes.CDLL(here + '/lib/libcore.so')")
    assert env.predicted("app") == ["libcore?"]


def test_a_name_that_the_loader_cannot_find_is_an_error_unless_caught(env):
    env.module("strict.py", "import ctypes\nctypes.CDLL('libabsent.so.1')")
    env.module("mild.py", "import ctypes\ntry:\n    ctypes.CDLL('libabsent.so.1')\nexcept OSError:\n    pass")
    for module, works in {"strict": False, "mild": True}.items():
        assert env.imports_cleanly(module) == env.audit(module).passed == works


@pytest.mark.parametrize(
    ("source", "is_global"),
    [
        ("ctypes.CDLL(here + '/lib/libcore.so')", False),
        ("ctypes.CDLL(here + '/lib/libcore.so', ctypes.RTLD_GLOBAL)", True),
        ("flags = os.RTLD_GLOBAL | os.RTLD_NOW\nctypes.CDLL(here + '/lib/libcore.so', mode=flags)", True),
        ("from . import provider", False),
        ("sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)\nfrom . import provider", True),
        (
            "old = sys.getdlopenflags()\nsys.setdlopenflags(old | os.RTLD_GLOBAL)\nsys.setdlopenflags(old)\n"
            "from . import provider",
            False,
        ),
    ],
)
def test_only_a_global_load_serves_a_later_module(env, source, is_global):
    package(env, source)
    env.extension("app/provider", defines=["core"])
    env.extension("user", calls=["core"])
    assert env.imports_cleanly("app", "user") == env.audit("app", "user").passed == is_global


@pytest.mark.parametrize(("flags", "works"), [("os.RTLD_GLOBAL", True), ("os.RTLD_LOCAL", False)])
def test_an_import_that_exec_makes_for_its_caller(env, flags, works):
    helper = f"""
        import os, sys
        def run(statement):
            caller = sys._getframe(1)
            sys.setdlopenflags(os.RTLD_NOW | {flags})
            exec(statement, caller.f_globals, caller.f_locals)
    """
    env.module("helper.py", helper)
    env.module("app/__init__.py", "from helper import run\nrun('from . import provider')\nfrom . import user")
    env.extension("app/provider", defines=["core"])
    env.extension("app/user", calls=["core"])
    assert env.imports_cleanly("app") == env.audit("app").passed == audit(env.folder).passed == works


@pytest.mark.parametrize("has_fallback", [True, False])
def test_a_caught_failure_is_fatal_if_the_fallback_is_not_there(env, has_fallback):
    env.module("app/__init__.py", "try:\n from .fast import run\nexcept ImportError:\n from .plain import run")
    env.extension("app/fast", calls=["absent"])
    if has_fallback:
        env.extension("app/plain")
    assert env.imports_cleanly("app") == env.audit("app").passed == audit(env.folder).passed == has_fallback


def test_a_profile_supplies_what_reading_cannot_see(env, tmp_path):
    package(env, "exec('''ctypes.CDLL(here + '/lib/libcore.so', ctypes.RTLD_GLOBAL)''')")
    env.library("app/lib/liblate.so")
    env.extension("user", calls=["core"])
    profile = tmp_path / "profile.yaml"
    profile.write_text(
        "version: 1\nprofiles:\n- module: app\n  steps:\n"
        "  - {open: lib/liblate.so, at: use}\n  - {open: lib/libco*.so, mode: global}\n"
    )
    assert env.imports_cleanly("app", "user")
    assert not env.audit("app", "user").passed
    assert env.audit("app", "user", rules=profile).passed
    assert env.predicted("app", "user", rules=profile) == ["libcore", "user", "liblate?"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{opne: a.so}", "did you mean 'open'"),
        ("{open: a.so, import: a}", "exactly one of"),
        ("{set: A}", "go together"),
        ("{set: A, to: b, mode: global}", "do not apply"),
    ],
)
def test_a_bad_profile_is_refused_with_its_place(env, tmp_path, step, message):
    profile = tmp_path / "profile.yaml"
    profile.write_text(f"version: 1\nprofiles:\n- module: app\n  steps:\n  - {step}\n")
    with pytest.raises(AuditError, match=f"profile.yaml:5: .*{message}"):
        env.audit("os", rules=profile)


@pytest.mark.parametrize(
    ("source", "threads"),
    [("os.environ['OMP_NUM_THREADS'] = '3'", 3), ("os.environ.setdefault('OMP_NUM_THREADS', '3')", 5)],
)
def test_a_variable_that_the_code_sets_reaches_the_runtime(env, source, threads):
    env.extension("parallel", calls=["GOMP_parallel"], flags=["-lgomp"])
    env.module("app.py", f"import os\n{source}\nimport parallel")
    budget = env.audit("app", env={"OMP_NUM_THREADS": "5"}, workers=1, cores=8).processes[0].thread_budget
    assert [pool.threads for pool in budget.pools] == [threads]


def test_a_runtime_that_is_only_possible_is_marked(env):
    env.module("app/__init__.py")
    env.extension("app/parallel", calls=["GOMP_parallel"], flags=["-lgomp"])
    assert [runtime.certain for runtime in env.audit("app").processes[0].runtimes] == [False]
    assert "GNU OpenMP (possible)" in linkaudit("imports", "app", "--python", env.folder).stdout
    assert [runtime.certain for runtime in env.audit("app.parallel").processes[0].runtimes] == [True]
