"""Which extension modules an import reaches. The oracle is the memory map of a real import."""

import pytest

CERTAIN = {
    "plain": "import heavy",
    "several": "import os.path as p, heavy as h",
    "from": "from heavy import (\n    run,  # a comment (with brackets)\n)",
    "continued": "import os, \\\n    heavy",
    "semicolon": "import os; import heavy",
    "relative": "from . import inner",
    "relative from": "from .inner import heavy",
    "after a docstring": '"""\nimport absent\n"""\nimport heavy',
    "after stray quotes": 'quotes = \'"""\'\nimport heavy\nmore = \'"""\'',
    "after other quotes": "text = '''\n\"\"\"\n'''\nimport heavy",
    "after a class": "class A:\n    def f(self):\n        pass\nimport heavy",
    "byte order mark and CRLF": "\ufeffimport os\r\nif os.name == 'posix':\r\n    import heavy\r\n",
    "tabs": "def load():\n\timport heavy\nload()",
    "not ASCII": "name = 'é' * 40\ndef load():\n    import heavy\nload()",
    "installed optional": "try:\n    import heavy\nexcept ImportError:\n    heavy = None",
    "fallback": "try:\n    import absent\n    import other\nexcept ImportError:\n    import heavy",
    "suppressed": "import contextlib\nwith contextlib.suppress(ImportError):\n    import heavy",
    "platform": "import sys\nif sys.platform.startswith('win'):\n    import other\nelse:\n    import heavy",
    "named platform": "import sys\nLINUX = sys.platform == 'linux'\nif LINUX:\n    import heavy",
    "version": "import sys\nif sys.version_info[:2] < (3, 2):\n    import other\nelse:\n    import heavy",
    "SWIG": "if __package__ or '.' in __name__:\n    import heavy\nelse:\n    import other",
    "unset variable": "import os\nif os.environ.get('USE_OTHER') == '1':\n    import other\nelse:\n    import heavy",
    "called function": "def load():\n    import heavy\ndef setup():\n    load()\nsetup()",
    "function of another module": "from .tools import load\nload()",
    "constructor": "class Backend:\n    def __init__(self):\n        import heavy\nbackend = Backend()",
    "importlib": "import importlib\nimportlib.import_module('heavy')",
    "relative importlib": "import importlib\nimportlib.import_module('.inner', __name__)",
    "passed name": "from .tools import optional\nmodule = optional('heavy')",
    "lazy attribute": "from lazy import heavy",
    "lazy submodule": "import lazy\nlazy.part.work()",
    "loop over names": "for name in ('os', 'heavy'):\n    __import__(name)",
    "table of functions": "def first():\n    import heavy\nchoices = [first]\nfor choice in choices:\n    choice()",
}

NEVER = {
    "docstring": '"""\nimport other\n"""',
    "comment": "# import other",
    "type checking": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import other",
    "script": "if __name__ == '__main__':\n    import other",
    "function not called": "def load():\n    import other",
    "function under a condition": "import os\nif os.sep:\n    def load():\n        import other",
    "after a return": "import os\ndef load():\n    if os.name == 'posix':\n        return\n    import other\nload()",
    "dispatch": "def convert(kind):\n    if kind == 'other':\n        import other\nconvert(1)",
}

POSSIBLE = {
    "unknown condition": "import os\nif os.getpid():\n    import heavy",
    "nested too deeply": "if 1:\n    x = print" + ".__call__" * 1500 + "()\n    import heavy",
}


@pytest.fixture
def importing(env):
    """Makes the package `app` from the source of its __init__."""
    env.extension("heavy")
    env.extension("other")
    env.module("app/inner.py", "import heavy")
    env.module(
        "app/tools.py",
        """
        import importlib
        def load():
            import heavy
        def optional(name):
            try:
                return importlib.import_module(name)
            except ImportError:
                return None
        """,
    )
    env.module("lazy/part.py", "import heavy\ndef work(): pass")
    env.module("lazy/__init__.pyi", "from .part import heavy")
    env.module(
        "lazy/__init__.py",
        """
        import importlib
        def __getattr__(name):
            part = importlib.import_module("lazy.part")
            return part if name == "part" else getattr(part, name)
        """,
    )
    return lambda source: env.write("app/__init__.py", source + "\n")


@pytest.mark.parametrize("source", CERTAIN.values(), ids=CERTAIN)
def test_an_import_that_runs_is_certain(env, importing, source):
    importing(source)
    assert env.mapped("app") == {"heavy"}
    assert env.predicted("app") == ["heavy"]


@pytest.mark.parametrize("source", NEVER.values(), ids=NEVER)
def test_an_import_that_does_not_run_is_left_out(env, importing, source):
    importing(source)
    assert env.mapped("app") == set()
    assert env.predicted("app") == []


@pytest.mark.parametrize("source", POSSIBLE.values(), ids=POSSIBLE)
def test_an_import_that_cannot_be_decided_is_possible(env, importing, source):
    importing(source)
    assert env.mapped("app") == {"heavy"}
    assert env.predicted("app") == ["heavy?"]


def test_a_variable_decides_a_condition(env, importing):
    importing(CERTAIN["unset variable"])
    assert env.mapped("app", env={"USE_OTHER": "1"}) == {"other"}
    assert env.predicted("app", env={"USE_OTHER": "1"}) == ["other"]


def test_loads_come_in_the_order_of_a_real_import_even_through_a_cycle(env):
    for name in "abcd":
        env.extension(name)
    env.module("app/__init__.py", "import a\nimport app.inner\nimport c")
    env.module("app/inner.py", "import app\nimport b")
    env.module("app/late.py", "import d")
    assert env.predicted("app.late") == ["a", "b", "c", "d"]
    assert env.predicted("d", "app") == ["d", "a", "b", "c"]


def test_a_long_chain_of_imports_is_followed(env):
    env.extension("m2000")
    for index in range(2000):
        env.module(f"m{index}.py", f"import m{index + 1}")
    assert env.predicted("m0") == ["m2000"]


def test_a_possible_import_becomes_certain_when_it_is_repeated(env, importing):
    importing("import os\nif os.getpid():\n    from . import inner\nfrom . import inner")
    assert env.predicted("app") == ["heavy"]


def test_an_import_from_compiled_code_is_found(env):
    env.extension("heavy")
    env.module("wrapper.py", "import heavy")
    env.extension("app", imports=["wrapper"])
    assert env.mapped("app") == {"app", "heavy"}
    assert env.predicted("app") == ["app", "heavy?"]


def test_the_requirements_of_a_cython_module_are_possible(env):
    env.module("heavy/__init__.py", "from . import core")
    core = env.extension("heavy/core")
    app = env.extension("app", 'const char *marker = "cython_runtime";')
    env.write("app-1.dist-info/RECORD", f"{app.name},,\n")
    env.write("app-1.dist-info/METADATA", "Requires-Dist: Heavy.Dist (>=1)\nRequires-Dist: x; extra == 'y'\n\n")
    env.write("heavy_dist-1.dist-info/RECORD", f"heavy/{core.name},,\n")
    assert env.predicted("app") == ["app", "core?"]


def test_the_source_beside_a_cython_module_is_read(env):
    env.extension("heavy")
    env.extension("app")
    env.module("app.pyx", "cimport cython\ntry:\n    import heavy\nexcept ImportError:\n    pass\ncdef int x")
    assert env.predicted("app") == ["app", "heavy"]


@pytest.mark.parametrize(("unpacked", "expected"), [("", "core"), ("cline_in_traceback", "core?")])
def test_a_name_in_a_cython_module_is_a_cimport_only_where_other_names_are_packed(env, unpacked, expected):
    env.module("heavy/__init__.py")
    env.extension("heavy/core")
    env.extension("app", f'const char *names[] = {{"cython_runtime", "{unpacked}"}};', imports=["heavy.core"])
    assert env.predicted("app") == ["app", expected]


def test_a_submodule_that_would_bring_a_new_library_is_possible(env):
    env.module("app/__init__.py")
    env.extension("app/plain")
    env.extension("app/solver", needs=[env.library("app/libsolve.so")], runpath="$ORIGIN")
    assert [name for name in env.predicted("app") if name != "plain?"] == ["solver?", "libsolve?"]
    assert env.predicted("app.solver") == ["solver", "libsolve"]


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    from . import gpu, after\nexcept ImportError:\n    pass",
        "import os\nif not os.getpid():\n    from . import gpu",
        "def enable():\n    try:\n        from . import gpu\n    except ImportError:\n        pass",
    ],
)
def test_a_back_end_that_cannot_load_is_no_finding(env, source):
    env.module("app/__init__.py", source)
    env.extension("app/gpu", needs=["libabsent.so.1"])
    env.extension("app/after")
    report = env.audit("app")
    assert env.imports_cleanly("app")
    assert report.findings == ()
    assert [(each.name, each.certain) for each in report.processes[0].missing] == [("libabsent.so.1", False)]
    assert "after" not in env.predicted("app")


def test_a_caught_lack_of_static_tls_is_no_error(env):
    env.module("app/__init__.py", "try:\n    from . import gpu\nexcept ImportError:\n    pass")
    source = '__attribute__((tls_model("initial-exec"))) __thread char room[65536]; char *get() { return room; }'
    env.extension("app/gpu", needs=[env.library("app/libroom.so", source)], runpath="$ORIGIN")
    assert env.imports_cleanly("app")
    assert env.audit("app").passed
    assert not env.imports_cleanly("app.gpu")
    assert [finding.rule for finding in env.audit("app.gpu").failing] == ["static-tls"]


def test_a_caught_missing_symbol_is_no_finding(env):
    env.module("app/__init__.py", "try:\n    from . import gpu\nexcept ImportError:\n    pass")
    env.extension("app/gpu", calls=["absent"])
    assert env.imports_cleanly("app")
    assert env.audit("app").findings == ()


@pytest.mark.parametrize(
    "source",
    [
        "from . import gpu",
        "try:\n    from . import gpu\nexcept ImportError as error:\n    raise ImportError('no GPU') from error",
        "try:\n    from . import gpu\nexcept ModuleNotFoundError:\n    pass",
        "try:\n    from . import gpu\nexcept ImportError:\n    pass\nfrom . import gpu",
    ],
)
def test_a_module_that_must_load_and_cannot_is_an_error(env, source):
    env.module("app/__init__.py", source)
    env.extension("app/gpu", needs=["libabsent.so.1"])
    assert not env.imports_cleanly("app")
    assert [finding.rule for finding in env.audit("app").failing] == ["library-missing"]


def test_a_module_may_be_named_like_a_script(env):
    env.module("blis/__init__.py")
    env.extension("blis/py")
    assert env.predicted("blis.py") == ["py"]


def test_a_clash_inside_one_import_names_the_packages_that_it_imports(env):
    methods = "".join(f"int _ZN4acme5Table4get{index}Ev(int *table) {{ return FIELD; }}" for index in range(6))
    calls = " + ".join(f"_ZN4acme5Table4get{index}Ev(table)" for index in range(6))
    env.module(
        "first/__init__.py", "import os, sys\nsys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)\nfrom . import core"
    )
    env.extension("first/core", methods.replace("FIELD", "table[0] * table[0]"))
    env.module("second/__init__.py", "from . import core\ncore.run()")
    check = f"int table[] = {{0, 1}}; if ({calls} != 6) __builtin_trap()"
    env.extension("second/core", methods.replace("FIELD", "table[1]"), run=check)
    env.module("app.py", "import first, second")
    assert not env.imports_cleanly("app")
    (finding,) = env.audit("app").findings
    assert "Use second and first in separate processes" in finding.fix
    assert finding.cures[0].order == ("second", "app")
    assert env.imports_cleanly("second", "app")
