"""Each file of an environment is judged as it is used there."""

import shutil
import sys
import sysconfig

import pytest

from auditor import audit
from tests.inputs.environments.prefixes import OPENER, levels, works
from tests.inputs.python.environments import SUFFIX

MISSING_LIBRARY, MISSING_SYMBOL = ("library-missing", "error"), ("symbol-missing", "error")
OPTIONAL = ("optional-part-unloadable", "note")


def process_of(report, path):
    (process,) = (each for each in report.processes if each.target == str(path))
    return [each.name for each in process.objects]


def test_a_module_finds_libraries_through_the_rpath_of_its_interpreter(prefix):
    python, library = prefix.opener("python3.12", defines=["PyLong_FromLong"]), prefix.library("lib/libdep.so.1")
    module = prefix.library(
        "lib/python3.12/site-packages/core.so", defines=["PyInit_core"], calls=["PyLong_FromLong"], needs=[library]
    )
    assert works(python, module)
    assert not audit(module).passed
    assert levels(audit(prefix.root)) == levels(audit(module.parent)) == []
    library.unlink()
    assert not works(python, module)
    assert levels(audit(prefix.root)) == [MISSING_LIBRARY]


def test_a_module_for_a_newer_python_fails(venv):
    venv.extension("core", calls=["PyFuture_Function"])
    assert not venv.imports_cleanly("core")
    assert levels(audit(venv.folder)) == [MISSING_SYMBOL]


def test_a_module_for_another_version_is_not_held_to_this_interpreter(venv):
    suffix = SUFFIX.replace(sysconfig.get_config_var("py_version_nodot"), f"3{sys.version_info.minor + 1}")
    venv.extension("core", calls=["PyFuture_Function"], suffix=suffix)
    assert levels(audit(venv.folder)) == []


def test_a_venv_whose_interpreter_is_gone_is_no_pass(venv):
    venv.extension("core")
    venv.python.unlink()
    venv.python.symlink_to("/removed/bin/python")
    assert "its interpreter is gone" in audit(venv.folder.parent).errors[0].message


@pytest.mark.parametrize("is_packaged", [True, False])
@pytest.mark.parametrize("calls", [["server_log"], ["server_log", "server_start", "server_stop"]])
def test_a_plugin_is_judged_under_the_program_that_opens_it(prefix, calls, is_packaged):
    server = prefix.opener("server", defines=calls)
    plugin = prefix.library("lib/server/libplugin.so", calls=calls)
    if is_packaged:
        prefix.package("server", server, plugin)
    assert works(server, plugin)
    for report in map(audit, (prefix.root, plugin.parent)):
        assert (levels(report), process_of(report, plugin)[0]) == ([], "server")
    prefix.opener("server", defines=calls[1:])
    assert not works(server, plugin)
    assert levels(report := audit(prefix.root)) == [MISSING_SYMBOL]
    assert report.findings[0].symbols == ("server_log",)


def test_a_plugin_whose_host_is_not_installed(prefix):
    plugin = prefix.library("lib/extension.so", calls=["server_log"])
    assert levels(audit(prefix.root)) == [("symbol-missing", "warning")]
    prefix.package("client", plugin, prefix.library("lib/libclient.so.1"))
    assert levels(audit(prefix.root)) == [OPTIONAL]


def test_a_library_may_leave_mpi_to_its_caller_but_nothing_else(prefix):
    mpi = prefix.library("lib/libmpi.so.12", defines=["MPI_Comm_rank", "helper"])
    solver = prefix.library("lib/libsolver.so.1", calls=["MPI_Comm_rank"])
    assert works(prefix.program("../caller", needs=[solver, mpi], rpath=mpi.parent))
    report = audit(prefix.root)
    assert (levels(report), "libmpi.so.12" in process_of(report, solver)) == ([], True)
    prefix.library("lib/libsolver.so.1", calls=["helper"])
    assert levels(audit(prefix.root)) == [MISSING_SYMBOL]


def test_a_symbol_that_a_linked_library_has_lost_is_no_optional_extra(prefix):
    base = prefix.library("lib/libbase.so.1", defines=["kept"])
    user = prefix.library("lib/libuser.so.1", calls=["kept", "lost"], needs=[base], rpath="$ORIGIN")
    prefix.package("user", user, prefix.opener("tool"))
    assert levels(audit(prefix.root)) == [MISSING_SYMBOL]


class TestOptionalParts:
    @pytest.fixture
    def parts(self, prefix):
        """A working program, and two back ends for libraries that are not there."""
        back_ends = [prefix.library(f"lib/tool/lib{name}.so", needs=[f"lib{name}drv.so.2"]) for name in ("gpu", "net")]
        tool = prefix.opener("tool")
        assert works(tool) and not works(tool, back_ends[0])
        return [tool, *back_ends]

    def test_they_are_one_note_for_each_package(self, prefix, parts):
        prefix.package("tool", *parts, depends=["__glibc >=2.17"])
        report = audit(prefix.root)
        assert levels(report) == [OPTIONAL]
        assert "libgpudrv.so.2 and libnetdrv.so.2: libgpu.so and libnet.so" in report.findings[0].message
        assert [each.target for each in report.skipped] == list(map(str, parts[1:]))

    def test_a_library_that_is_only_off_the_search_path_is_not_to_be_installed_again(self, prefix, parts):
        prefix.package("tool", *parts, prefix.library("lib/drivers/libgpudrv.so.2"))
        prefix.package("test", prefix.program("libexec/gputest", needs=["libgpudrv.so.2"]), parts[0])
        (finding,) = (each for each in audit(prefix.root).findings if each.message.startswith("test "))
        assert finding.fix.startswith("The environment has libgpudrv.so.2, but not on the search path of gputest.")

    def test_not_if_no_package_has_installed_them(self, prefix, parts):
        assert levels(audit(prefix.root)) == [MISSING_LIBRARY] * 2

    def test_not_if_the_library_was_installed_and_is_gone(self, prefix, parts):
        prefix.package("tool", *parts)
        prefix.package("driver", prefix.root / "lib/libgpudrv.so.2")
        assert levels(audit(prefix.root)) == [MISSING_LIBRARY, OPTIONAL]

    def test_they_stay_optional_beside_a_real_fault(self, prefix, parts):
        prefix.package("base", base := prefix.library("lib/libbase.so.1"))
        prefix.library("lib/tool/libgpu.so", needs=[base, "libgpudrv.so.2"], rpath="$ORIGIN/..")
        prefix.opener("tool", needs=[base])
        prefix.package("tool", *parts)
        base.unlink()
        assert levels(report := audit(prefix.root)) == [MISSING_LIBRARY, OPTIONAL]
        assert report.findings[0].message.startswith("libbase.so.1 is not found")

    def test_not_if_a_requirement_is_not_installed(self, prefix, parts):
        prefix.package("tool", *parts, depends=["driver >=2"])
        assert levels(audit(prefix.root)) == [MISSING_LIBRARY] * 2

    def test_not_if_a_requirement_has_another_version(self, prefix, parts):
        prefix.package("tool", *parts, depends=["driver"])
        prefix.package("driver", prefix.library("lib/libgpudrv.so.3"))
        assert levels(audit(prefix.root)) == [MISSING_LIBRARY, OPTIONAL]

    def test_not_if_nothing_of_the_package_works(self, prefix, parts):
        prefix.package("back-ends", *parts[1:])
        assert levels(audit(prefix.root)) == [MISSING_LIBRARY] * 2

    def test_a_command_is_never_one(self, prefix):
        prefix.package("tool", prefix.opener("tool"), prefix.opener("viewer", needs=["libscreen.so.1"]))
        assert levels(audit(prefix.root)) == [MISSING_LIBRARY]

    @pytest.mark.parametrize(
        ("source", "found"),
        [
            ("", OPTIONAL),
            ("try:\n from . import sound\nexcept ImportError:\n pass", OPTIONAL),
            ("from . import sound", MISSING_LIBRARY),
        ],
    )
    def test_a_module_is_one_unless_the_import_of_its_package_needs_it(self, venv, source, found):
        venv.module("app/__init__.py", source)
        venv.distribution("app", venv.extension("app/core"), venv.extension("app/sound", needs=["libsound.so.1"]))
        assert venv.imports_cleanly("app") == (found == OPTIONAL)
        assert levels(audit(venv.folder)) == [found]

    @pytest.mark.parametrize("calls", [["PyFuture_Function"], ["MPI_Comm_rank", "ompi_mpi_comm_world"]])
    @pytest.mark.parametrize(("opened", "found"), [("libshim_a.so", OPTIONAL), ("libshim_b.so", MISSING_SYMBOL)])
    def test_a_library_for_another_python_or_mpi_is_one_unless_it_is_opened(self, venv, calls, opened, found):
        venv.module("app/__init__.py", f"import ctypes\nctypes.CDLL(__path__[0] + '/{opened}')")
        venv.distribution("app", venv.library("app/libshim_a.so"), venv.library("app/libshim_b.so", calls=calls))
        assert venv.imports_cleanly("app") == (found == OPTIONAL)
        assert levels(report := audit(venv.folder)) == [found]
        assert found != OPTIONAL or "install the program or library that defines" in report.findings[0].fix

    @pytest.mark.parametrize(("name", "found"), [("libapp.so", MISSING_LIBRARY), ("libextra.so", OPTIONAL)])
    def test_the_library_that_is_named_after_its_package_is_never_one(self, venv, name, found):
        venv.module("app/__init__.py")
        venv.distribution("app", venv.extension("app/core"), venv.library(f"app/{name}", needs=["libmpi.so.12"]))
        assert levels(audit(venv.folder)) == [found]

    @pytest.mark.parametrize(
        ("module", "source", "level"),
        [
            ("fast", "from . import fast", "error"),
            ("fast", "try:\n from . import fast\nexcept ImportError:\n pass", "warning"),
            ("frozen/_ssl", "", "warning"),
            ("_json", "from . import _json", "error"),
        ],
    )
    def test_a_missing_version_is_an_error_only_where_the_module_is_needed(self, venv, module, source, level):
        def base(version):
            script = venv.write("versions", f"{version} {{ global: *; }};")
            return venv.library("app/libbase.so.1", defines=["base"], flags=[f"-Wl,--version-script={script}"])

        venv.module("app/__init__.py", source)
        extension = venv.extension(f"app/{module}", calls=["base"], needs=[base("NEW")], runpath=venv.root / "app")
        venv.distribution("app", extension, base("OLD"))
        assert venv.imports_cleanly("app") == (level == "warning")
        assert levels(audit(venv.folder)) == [("version-missing", level)]

    def test_what_its_package_loads_first_is_not_blamed(self, venv):
        base = venv.library("base/lib/libbase.so")
        venv.module("base/__init__.py", "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libbase.so')")
        venv.module("app/__init__.py", "import base")
        modules = venv.extension("app/core", needs=[base]), venv.extension("app/sound", needs=[base, "libsound.so.1"])
        venv.distribution("app", *modules)
        assert venv.imports_cleanly("app.core") and not venv.imports_cleanly("app.sound")
        (finding,) = audit(venv.folder).findings
        assert "for want of libsound.so.1: sound." in finding.message

    def test_damaged_records_excuse_nothing(self, prefix, parts):
        for number, content in enumerate(
            ("", "[", '{"name": 1}', '{"name": "x", "files": ["\\u0000/a.so"], "depends": [""]}')
        ):
            prefix.write(f"conda-meta/{number}.json", content)
        assert levels(audit(prefix.root))[:2] == [MISSING_LIBRARY] * 2


def test_a_library_that_is_only_opened_by_name_is_missed_when_it_is_gone(prefix):
    tool, kernels = prefix.opener("tool"), prefix.library("lib/libkernels.so.1")
    prefix.package("tool", tool, kernels)
    assert (works(tool, kernels.name), levels(audit(prefix.root))) == (True, [])
    kernels.unlink()
    assert (works(tool, kernels.name), levels(audit(prefix.root))) == (False, [("library-gone", "warning")])


def test_a_prefix_that_borrows_from_the_host_fails_on_another_node(prefix, build):
    libraries = [build.library(f"node/lib{name}.so.1") for name in ("one", "two")]
    tools = [
        prefix.program(f"bin/{each.name[3:6]}", OPENER, needs=[each], rpath=f"$ORIGIN/../lib:{each.parent}")
        for each in libraries
    ]
    report = audit(prefix.root)
    assert levels(report) == [("library-borrowed", "warning")]
    assert "libone.so.1 and libtwo.so.1 from outside" in report.findings[0].message
    assert not any("LD_PRELOAD" in cure.env for cure in report.findings[0].cures)
    assert levels(audit(tools[0], env={"LD_PRELOAD": str(libraries[0])})) == [("library-borrowed", "warning")]
    prefix.write("lib/libone.so.1", libraries[0].read_bytes())
    shutil.rmtree(build.root / "node")
    assert [works(tool) for tool in tools] == [True, False]
    assert levels(audit(prefix.root)) == [MISSING_LIBRARY]


@pytest.mark.parametrize(
    ("source", "level", "verdict"),
    [
        ("from . import core", "error", "incomplete"),
        (
            "try:\n    from .core import run\nexcept ImportError:\n    raise OSError",
            "error",
            "incomplete",
        ),
        ("try:\n    from . import core\nexcept ImportError:\n    pass", "warning", "passed"),
        ("", "warning", "passed"),
    ],
)
def test_a_deleted_module_fails_if_its_package_needs_it(venv, source, level, verdict):
    core = venv.extension("solver/core")
    venv.distribution("solver", venv.module("solver/__init__.py", source), core, venv.extension("solver/other"))
    assert (levels(audit(venv.folder)), venv.audit("solver").verdict) == ([], "passed")
    core.unlink()
    assert venv.imports_cleanly("solver") == (verdict == "passed")
    assert (levels(audit(venv.folder)), venv.audit("solver").verdict) == ([("library-gone", level)], verdict)


def test_a_deleted_module_is_not_missed_if_its_source_is_there(venv):
    core, source = venv.extension("solver/core"), venv.module("solver/core.py")
    venv.distribution("solver", venv.module("solver/__init__.py", "from . import core"), core, source)
    core.unlink()
    assert venv.imports_cleanly("solver")
    assert venv.audit("solver").passed
    assert audit(venv.folder).passed
