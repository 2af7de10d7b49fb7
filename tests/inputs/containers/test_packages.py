"""Conda packages, what a package leaves to its requirements, and ``--into``, which is held to a real installation."""

import bz2
import json
import subprocess
import sys
import tarfile
import venv

import pytest

from auditor import AuditError, audit, why
from tests.support.command import linkaudit, refusal
from tests.support.images import tar_of
from tests.support.packages import conda_of, wheel_of

both_formats = pytest.mark.parametrize("ending", [".conda", ".tar.bz2"])


def said(report):
    assert not report.errors
    return [(each.severity, each.rule) for each in report.findings]


def user_of(build, *needs, calls=()):
    return build.library("libuser.so", needs=needs, calls=calls, rpath="$ORIGIN")


@both_formats
def test_a_conda_package_is_read_with_its_links(build, ending):
    own = build.library("libown.so.1.2", soname="libown.so.1")
    members = {
        "real/libown.so.1.2": own,
        "linked": "real",
        "lib/libown.so.1": "../linked/libown.so.1.2",
        "lib/libuser.so": user_of(build, own, "libabsent.so"),
        "info/test/libbroken.so": b"",
        "etc/conda/test-files/app/0/libbroken.so": b"",
    }
    package = conda_of(build, "app-1.0", members, ending=ending)
    for target in (package, package.parent):
        (finding,) = (report := audit(target)).findings
        assert f"{package.name}!real/libown.so.1.2" in [each.path for each in report.processes[0].objects]
        assert (finding.message.split()[0], finding.targets) == ("libabsent.so", (f"{package.name}!lib/libuser.so",))
        assert [(each.manager, each.package, each.version) for each in finding.owners] == [("conda", "app", "1.0")]


def test_conda_packages_that_are_named_together_lie_in_one_prefix(build):
    user = conda_of(build, "app-1.0", {"lib/libuser.so": user_of(build, "libfront.so", calls=["work"])}, ["front >=1"])
    front = conda_of(build, "front-1.0", {"lib/libfront.so": "libback.so"}, ["back"])
    assert said(audit(user)) == said(audit(user, front)) == [("note", "left-to-requirement")]
    for defines, expected in ((["work"], []), ([], [("error", "symbol-missing")])):
        back = conda_of(build, "back-1.0", {"lib/libback.so": build.library("libback.so", defines=defines)})
        assert said(audit(user, front, back)) == expected


def test_this_machines_library_does_not_stand_in_for_one_that_conda_will_bring(build):
    newer = build.library("libstdc++.so.6", defines=["work"], versions="GLIBCXX_9.9 { global: *; };")
    members = {"lib/libuser.so": user_of(build, newer, calls=["work"])}
    assert said(audit(conda_of(build, "app-1.0", members, ["libstdcxx >=99"]))) == [("note", "left-to-requirement")]
    assert said(audit(conda_of(build, "app-1.0", members, ["__glibc >=2.17"]))) == [("error", "version-missing")]


@pytest.mark.parametrize(
    ("depends", "needed", "is_excused"),
    [
        (["krb5"], "libcom_err.so.9", True),
        (["python", "libgcc >=13", "python_abi 3.11.*"], "libabsent.so", False),
        (["krb5"], "libapp.so.1", False),
    ],
)
def test_what_a_conda_requirement_excuses(build, depends, needed, is_excused):
    assert audit(conda_of(build, "app-1.0", {"lib/libuser.so": user_of(build, needed)}, depends)).passed == is_excused


@pytest.mark.parametrize(
    ("requires", "needed", "is_excused"),
    [
        (["torch (==2.5.1)"], "libc10.so", True),
        (["nvidia-cublas-cu12; platform_system == 'Linux'"], "libcublas.so.12", True),
        (["Base_Lib>=1"], "libbase.so.1", True),
        (["cmeel-boost"], "libboost_graph.so.9", True),
        (["holder-cu12"], "libabsent.so", True),
        (["torch", "numpy"], "libabsent.so", False),
        (["torch"], "libtorch_extras.so", False),
        (["base; extra == 'all'"], "libbase.so.1", False),
        ([], "libc10.so", False),
    ],
)
def test_what_a_wheels_requirement_excuses(build, requires, needed, is_excused):
    runpath = "$ORIGIN/../holder/lib:$ORIGIN/../torch/lib"
    module = build.library("core.so", defines=["PyInit_core"], calls=["work"], needs=[needed], runpath=runpath)
    members = {"app/__init__.py": b"from . import core", "app/core.so": module}
    expected = ("note", "left-to-requirement") if is_excused else ("error", "library-missing")
    assert said(audit(wheel_of(build, "app-1.0", members, requires))) == [expected]


def test_a_requirement_excuses_no_other_library_and_nothing_once_it_is_audited_too(build):
    members = {"app/core.so": build.library("core.so", needs=["libbase.so", "libabsent.so"])}
    package = wheel_of(build, "app-1.0", members, ["base"])
    assert [each.message.split()[0] for each in audit(package).failing] == ["libabsent.so"]
    assert len(audit(package, wheel_of(build, "base-1.0", {"base/__init__.py": b""})).failing) == 2


def pip_install(environment, *wheels):
    options = "--quiet", "--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"
    subprocess.run([sys.executable, "-m", "pip", "--python", environment, "install", *options, *wheels], check=True)


@pytest.mark.parametrize("change", ["none", "symbol", "own library"])
def test_into_foretells_whether_the_wheel_imports_once_pip_has_installed_it(build, change):
    venv.create(environment := build.root / "env", symlinks=True)
    opens = b"import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(__file__), '%s'))\n"
    base, own = build.library("libbase.so", defines=["old"]), build.library("libown.so")
    calls = ["new" if change == "symbol" else "old"]
    core = build.library("libcore.so", calls=calls, needs=[base, own], runpath="$ORIGIN")
    members = {"app/__init__.py": b"import base\n" + opens % b"libcore.so", "app/libcore.so": core}
    installed = wheel_of(build, "base-1.0", {"base/__init__.py": opens % b"libbase.so", "base/libbase.so": base})
    pip_install(environment, installed, wheel_of(build, "app-1.0", {"app/libown.so": own}))
    package = wheel_of(
        build, "app-2.0", members | ({} if change == "own library" else {"app/libown.so": own}), ["base"]
    )
    report = audit(package, into=environment)
    assert why("libbase.so", package, into=environment).processes
    pip_install(environment, package)
    works = subprocess.run([environment / "bin/python", "-c", "import app"], capture_output=True).returncode == 0
    assert (report.passed, report.errors, works) == (change == "none", (), change == "none")
    assert [each.rule for each in report.findings] == [each.rule for each in audit(environment).findings]
    assert all(each.targets == (f"{package.name}!app/libcore.so",) for each in report.findings)


@both_formats
def test_a_conda_package_takes_the_place_of_the_installed_one(build, ending):
    base = build.library("env/lib/libbase.so.1", defines=["work"])
    old = build.library("env/lib/libold.so")
    build.write("env/conda-meta/app-0.9-0.json", json.dumps({"name": "app", "files": ["lib/libold.so"]}))
    build.write(
        "env/conda-meta/app-extras-0.9-0.json", json.dumps({"name": "app-extras", "files": ["lib/libbase.so.1"]})
    )
    for needs, status in (([base], 0), ([base, old], 1), (["libabsent.so"], 1)):
        package = conda_of(
            build, "app-1.0", {"lib/libuser.so": user_of(build, *needs, calls=["work"])}, ["base"], ending
        )
        assert linkaudit(package, "--into", build.root / "env").returncode == status
    assert sorted(path.name for path in (build.root / "env/lib").iterdir()) == ["libbase.so.1", "libold.so"]


def test_what_cannot_go_into_an_environment_is_refused(build):
    venv.create(environment := build.root / "env", symlinks=True)
    members = {"app/core.so": build.library("core.so")}
    fitting = wheel_of(build, "app-1.0", members, tags="cp37-abi3-linux_x86_64")
    assert audit(fitting, into=environment).passed
    other = wheel_of(build, "app-1.0", members, tags="cp37-cp37m-linux_x86_64")
    assert "built for cp37-cp37m, so it cannot go into" in refusal(other, "--into", environment)
    assert "one at a time" in refusal(fitting, other, "--into", environment)
    assert "not a Python environment" in refusal(fitting, "--into", build.root)
    assert "none is named" in refusal(members["app/core.so"], "--into", environment)
    conda = conda_of(build, "app-1.0", {"lib/python3.7/site-packages/core.so": members["app/core.so"]})
    assert "not a conda environment" in refusal(conda, "--into", environment)
    for name in ("prefix/conda-meta/history", "prefix/lib/python3.12/os.py"):
        build.write(name, "")
    assert "built for python3.7, so it cannot go into" in refusal(conda, "--into", build.root / "prefix")


def test_a_folder_may_hold_source_tarballs_and_condas_own_cache(build):
    build.write("dist/source-1.0-final.tar.bz2", bz2.compress(tar_of({"source/main.c": b""})))
    cached = conda_of(build, "app-1.0", {"lib/libuser.so": user_of(build)}, ending=".tar.bz2")
    with tarfile.open(cached) as archive:
        archive.extractall(build.root / "dist/app-1.0-0", filter="data")
    report = audit(build.root / "dist")
    assert (report.passed, [each.package_kind for each in report.processes]) == (True, [None])


@both_formats
def test_a_bad_conda_package_is_refused(build, ending):
    library = user_of(build)
    content = (package := conda_of(build, "app-1.0", {"lib/libuser.so": library}, ending=ending)).read_bytes()
    for damaged in (content[: len(content) // 2], content[:200] + bytes(50) + content[250:], b""):
        package.write_bytes(damaged)
        with pytest.raises(AuditError, match=f"{package.name}: not a readable"):
            audit(package)
    for members, cause in (
        ({"../libuser.so": library}, "would be installed outside"),
        ({"lib/libuser.so": "=absent"}, "hard link to absent"),
        ({"lib/libuser.so": b"\x7fELF" + bytes(65 << 20)}, "inflate past the limit"),
    ):
        assert cause in refusal(conda_of(build, "app-1.0", members, ending=ending))
    foreign = conda_of(build, "app-1.0", {"lib/libuser.so": library}, ending=ending, subdir="linux-s390x")
    assert "though its package is for s390" in refusal(foreign)
