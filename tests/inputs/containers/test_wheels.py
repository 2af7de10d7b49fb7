"""Wheels are audited as they would be once installed."""

import ctypes
import os
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from auditor import audit
from tests.support.command import HEALTHY, SAMPLES, linkaudit, refusal
from tests.support.patching import E_MACHINE, overwrite
from tests.support.real import fetched
from tests.support.trial import Trial


def test_a_wheel_gives_the_answer_of_its_installed_files(wheel, tmp_path):
    sample = SAMPLES / "openblas-masks-mkl"
    path = wheel("app-1.0", {f"app/{file.name}": file for file in sample.iterdir()})
    packed, installed = audit(path, bindings=True), audit(sample, bindings=True)
    unpacked = repr(packed.processes).replace(f"{path.name}!app", str(sample)).replace("'wheel'", "None")
    assert unpacked.replace("owner='app'", "owner=None") == repr(installed.processes)
    (finding,) = packed.findings
    assert finding.targets == (f"{path.name}!app/libapp.so",)
    assert {(owner.package, owner.version) for owner in finding.owners} == {("app", "1.0")}


def test_paths_into_a_sibling_wheel_resolve(build, wheel):
    site, prefix = build.library("libsite.so"), build.library("libprefix.so")
    module = build.library("m.so", needs=[site, prefix], runpath="$ORIGIN/../base/lib:$ORIGIN/../../..")
    app = wheel("app-1.0", {"app-1.0.data/platlib/app/m.so": module})
    base = wheel("base-2.0", {"base/lib/libsite.so": site, "base-2.0.data/data/lib/libprefix.so": prefix})
    assert [missing.tried[0] for missing in audit(app).processes[0].missing] == [
        f"{app.name}!base/lib/libsite.so",
        f"{app.name}!base/lib/libprefix.so",
    ]
    (process,) = audit(app, base).processes
    assert [each.path for each in process.objects[1:3]] == [
        f"{base.name}!base/lib/libsite.so",
        f"{base.name}!base-2.0.data/data/lib/libprefix.so",
    ]


def test_two_builds_of_one_package_are_both_audited(build, wheel):
    good = wheel("app-1.0", {"app/m.so": build.library("good.so")})
    bad = wheel("app-1.1", {"app/m.so": build.library("bad.so", needs=["libgone.so"])})
    for targets in ([good, bad], [bad, good], [good.parent]):
        assert [finding.targets for finding in audit(targets).findings] == [(f"{bad.name}!app/m.so",)]


def test_it_shows_what_comes_from_outside_and_leaves_nothing_behind(build, wheel):
    path = wheel("app-1.0", {"app/m.so": build.library("m.so", needs=["libm.so.6"])})
    (scratch := build.root / "scratch").mkdir()
    shown = linkaudit(path, env={"TMPDIR": str(scratch)}).stdout
    assert "libm.so.6" in shown.partition("From outside the wheel")[2]
    assert os.listdir(scratch) == []


def test_a_bundled_runtime_that_nothing_loads_is_a_note(build, wheel):
    gomp = SAMPLES / "healthy/libgomp.so.1"
    unused = wheel("unused-1.0", {"app/m.so": build.library("m.so"), "app/libgomp.so.1": gomp})
    (finding,) = audit(unused).findings
    assert (finding.rule, finding.severity) == ("runtime-unused", "note")
    assert finding.objects == (f"{unused.name}!app/libgomp.so.1",)
    module = build.library("m.so", needs=[gomp], runpath="$ORIGIN")
    assert not audit(wheel("used-1.0", {"app/m.so": module, "app/libgomp.so.1": gomp})).findings
    assert not audit(wheel("only-1.0", {"app/libgomp.so.1": gomp})).findings


@pytest.mark.parametrize("member", ["../escape.so", "/tmp/escape.so", "app/../../escape.txt"])
def test_a_member_that_escapes_is_refused(build, wheel, member):
    assert member in refusal(wheel("app-1.0", {member: build.library("m.so")}))


def test_a_member_that_inflates_past_the_limit_is_refused(wheel):
    message = refusal(wheel("bomb-1.0", {"app/m.so": b"\x7fELF" + bytes(100 << 20)}))
    assert "app/m.so" in message
    assert "limit" in message


def test_a_damaged_or_pure_wheel_is_not_a_pass(build, wheel):
    path = wheel("app-1.0", {"app/m.so": build.library("m.so")})
    data = path.read_bytes()
    for damaged in (b"", data[:-30], data[:200] + bytes(50) + data[250:]):
        path.write_bytes(damaged)
        assert f"{path}: not a readable wheel" in refusal(path)
    assert "nothing to audit" in refusal(wheel("pure-1.0", {"pure/__init__.py": b""}))


@pytest.mark.real
@pytest.mark.parametrize(
    ("pattern", "bundled", "unused"),
    [
        ("scipy-*", {"openblas"}, set()),
        ("scikit_learn-*", {"gnu"}, set()),
        ("mxnet-*", {"openblas"}, set()),
        ("mxnet_mkl-*", {"openblas", "onednn"}, {"libiomp5.so", "libmklml_intel.so"}),
    ],
)
def test_real_wheels_pass_and_list_their_runtimes(pattern, bundled, unused):
    report = audit(next(fetched("wheels").glob(pattern)))
    runtimes = [runtime for process in report.processes for runtime in process.runtimes]
    assert report.passed
    assert {runtime.vendor for runtime in runtimes if ".whl!" in runtime.paths[0]} == bundled
    noted = (path for finding in report.findings if finding.rule == "runtime-unused" for path in finding.objects)
    assert set(map(os.path.basename, noted)) == unused


def test_a_module_is_judged_after_what_its_package_loads_first(build, wheel):
    core = build.library("libcore.so", defines=["core"])
    base = {"base/__init__.py": b"from . import _C\n", "base/lib/libcore.so": core}
    base["base/_C.so"] = build.library("_C.so", defines=["PyInit__C"], needs=[core], runpath="$ORIGIN/lib")
    module = build.library("_ops.so", defines=["PyInit__ops"], calls=["core"], needs=[core])
    for source, loads in ((b"import base\nfrom . import _ops\n", True), (b"from . import _ops\n", False)):
        wheels = wheel("base-1.0", base), wheel("ops-1.0", {"ops/__init__.py": source, "ops/_ops.so": module})
        site = build.root / f"site-{loads}"
        for path in wheels:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(site)
        program = "import ctypes, sys; sys.argv[1:] and ctypes.CDLL('base/_C.so'); ctypes.CDLL('ops/_ops.so')"
        real = subprocess.run([sys.executable, "-c", program, *["first"] * loads], cwd=site, capture_output=True)
        assert audit(wheels).passed == audit(site).passed == (real.returncode == 0) == loads


def test_an_optional_back_end_that_cannot_load_is_only_a_warning(build, wheel):
    module = build.library("_gpu.so", defines=["PyInit__gpu"], needs=["libgone.so"])
    source = b"try:\n    from . import _gpu\nexcept ImportError:\n    pass\n"
    (finding,) = audit(wheel("app-1.0", {"app/__init__.py": source, "app/_gpu.so": module})).findings
    assert (finding.rule, finding.severity) == ("library-missing", "warning")


@pytest.mark.parametrize(
    ("member", "method", "cause"),
    [
        ("", zipfile.ZIP_STORED, "has no name"),
        ("a/" * 100 + "m.so", zipfile.ZIP_STORED, "limit of 100 levels"),
        ("m.so", zipfile.ZIP_BZIP2, "not compressed with deflate"),
        ("m.so", zipfile.ZIP_LZMA, "not compressed with deflate"),
    ],
)
def test_odd_archives_are_refused(tmp_path, member, method, cause):
    with zipfile.ZipFile(tmp_path / "odd.whl", "w") as archive:
        archive.writestr(zipfile.ZipInfo(member), HEALTHY.read_bytes(), method)
    assert cause in refusal(tmp_path / "odd.whl")


def test_a_bad_wheel_in_a_folder_does_not_hide_the_rest(build, wheel):
    good = wheel("good-1.0", {"m.so": build.library("m.so")})
    foreign = wheel("foreign-1.0", {"m.so": overwrite(build.library("m.so"), E_MACHINE, b"\xf3\0")})
    cut = build.write("dist/cut.whl", good.read_bytes()[:100])
    report = audit(good.parent)
    assert [each.target for each in report.errors] == [str(cut), foreign.name]
    assert [each.target for each in report.processes] == [f"{good.name}!m.so"]


def test_a_folder_of_wheels_may_lie_outside_the_sysroot(build, wheel):
    path = wheel("app-1.0", {"m.so": build.library("m.so", flags=["-nostdlib"])})
    build.write("root/lib64/ld-linux-x86-64.so.2", Path("/lib64/ld-linux-x86-64.so.2").read_bytes())
    in_folder, alone = (audit(target, sysroot=build.root / "root") for target in (path.parent, path))
    assert replace(in_folder, inventory=alone.inventory) == alone


class TestAsItsUsersGetIt:
    @pytest.fixture
    def parts(self, build):
        library = build.library("build/libdep.so.1")
        return build.library("m.so", needs=[library], runpath="$ORIGIN/../app.libs:$ORIGIN/../base"), library

    def failing(self, *targets, **options):
        return [target for finding in audit(targets, **options).failing for target in finding.targets]

    @pytest.mark.parametrize(("name", "tags"), [("app-1", "cp311-cp311"), ("App-2", "cp312-cp312")])
    def test_another_build_of_its_project_lends_nothing(self, wheel, parts, name, tags):
        module, library = parts
        whole = wheel(name, {"app/m.so": module, "app.libs/libdep.so.1": library}, f"{tags}-linux_x86_64")
        lacking = wheel("app-1", {"app/m.so": module}, "cp312-cp312-linux_x86_64")
        assert self.failing(whole, lacking) == self.failing(whole.parent) == [f"{lacking.name}!app/m.so"]

    @pytest.mark.parametrize(
        ("tags", "fits"),
        [
            ("cp312-cp312-manylinux_2_28_x86_64", True),
            ("cp39-abi3-linux_x86_64", True),
            ("cp311-cp311-manylinux_2_28_x86_64", False),
            ("cp312-cp312-musllinux_1_2_x86_64", False),
        ],
    )
    def test_another_project_lends_only_if_both_can_be_installed(self, wheel, parts, tags, fits):
        app = wheel("app-1", {"app/m.so": parts[0]}, "cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64")
        assert bool(self.failing(app, wheel("base-1", {"base/libdep.so.1": parts[1]}, tags))) != fits

    def test_the_shells_search_path_lends_nothing_but_a_flag_does(self, wheel, parts, monkeypatch):
        app, env = wheel("app-1", {"app/m.so": parts[0]}), {"LD_LIBRARY_PATH": str(parts[1].parent)}
        assert not self.failing(app, env=env)
        monkeypatch.setenv("LD_LIBRARY_PATH", env["LD_LIBRARY_PATH"])
        assert self.failing(app)
        assert not self.failing(parts[0])

    @pytest.mark.parametrize("way", ["rpath", "runpath", "path", "working folder"])
    def test_the_build_tree_lends_nothing(self, build, wheel, way, monkeypatch):
        library = build.library("build/libdep.so.1", soname=None if way == "path" else True)
        search = {"path": {}, "working folder": {"runpath": "build"}}.get(way, {way: library.parent})
        module = build.library("m.so", needs=[library], **search)
        monkeypatch.chdir(build.root)
        assert Trial(build, module).run().status == 0
        (finding,) = audit(wheel("app-1", {"app/m.so": module})).failing
        assert (finding.rule, str(library) in finding.fix) == ("library-missing", True)
        library.unlink()
        assert "cannot open shared object file" in Trial(build, module).run().output

    def test_an_expectation_is_not_met_by_another_build(self, build, wheel):
        with_mkl = wheel("app-1", {f"app/{file.name}": file for file in HEALTHY.parent.iterdir()})
        plain = {"app/m.so": build.library("m.so")}
        assert self.failing(with_mkl, wheel("app-2", plain), expect={"blas": "mkl"})
        assert not self.failing(with_mkl, wheel("other-1", plain), expect={"blas": "mkl"})


@pytest.mark.parametrize(
    ("member", "passes"),
    [
        ("app/_c.cpython-311-x86_64-linux-gnu.so", False),
        ("app/_c.abi3.so", False),
        ("app/libopened.so", False),
        ("app/_c.cpython-311-aarch64-linux-gnu.so", True),
        ("app/linux-arm64/libhelper.so", True),
    ],
)
def test_a_file_for_another_processor_must_say_so_in_its_path(build, wheel, member, passes):
    foreign = overwrite(build.library("foreign.so"), E_MACHINE, b"\xb7\0")
    with pytest.raises(OSError, match="foreign"):
        ctypes.CDLL(foreign)
    report = audit(wheel("app-1", {"app/m.so": build.library("m.so"), member: foreign}))
    (listed,) = report.skipped if passes else report.errors
    assert (report.passed, listed.target.partition("!")[2]) == (passes, member)


@pytest.mark.parametrize("platform", ["manylinux_2_28_aarch64", "musllinux_1_2_x86_64", "linux_i686"])
def test_a_wheel_whose_files_contradict_its_tag_is_not_a_pass(build, wheel, platform):
    module = build.library("m.so", needs=["libc.so.6"])
    assert "though its package is for" in refusal(wheel("app-1", {"app/m.so": module}, f"cp311-cp311-{platform}"))


def test_wheels_of_one_name_are_told_apart(build, wheel):
    wheel("app-1", {"m.so": build.library("good.so")}, folder="dist/a")
    bad = wheel("app-1", {"m.so": build.library("bad.so", needs=["libgone.so"])}, folder="dist/b")
    assert [finding.targets for finding in audit(build.root / "dist").findings] == [(f"{bad}!m.so",)]


def test_more_wheels_than_descriptors(build, wheel):
    members = {"m.so": build.library("m.so", needs=["libgone.so"]), "__init__.py": b""}
    for index in range(300):
        path = wheel(f"app{index}-1", {f"app{index}/{name}": content for name, content in members.items()})
    result = linkaudit(path.parent, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert result.stdout.endswith("Failed: 1 error in 300 processes.\n")
