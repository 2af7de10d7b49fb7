"""Owners of files, from the records that pip, conda and dpkg really write."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from auditor import audit
from auditor.engine.owners.lookup import owners_of
from auditor.engine.owners.records import Records
from auditor.loader.root import Root
from auditor.loader.sysroot import Sysroot
from tests.support.command import linkaudit


def owner(path, root=None):
    found = owners_of([str(path)], Records(root or Root())).get(str(path))
    return found and (found.manager, found.package, found.version)


def pip_install(build, files, *options, project="My-Pkg"):
    stem = f"{project.lower().replace('-', '_')}-1.2"
    info = f"{stem}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {project}\nVersion: 1.2\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    wheel = build.root / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        archive.writestr(f"{info}/RECORD", "".join(f'"{name}",,{len(files[name])}\n' for name in files))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]
    subprocess.run([*pip, *options, wheel], check=True, capture_output=True)


@pytest.mark.parametrize("layout", ["--prefix", "--target"])
def test_pip(build, layout):
    names = ["other/libx.so", "my_pkg.libs/lib,é.so", "my_pkg-1.2.data/data/lib64/libdata.so"]
    pip_install(build, dict.fromkeys(names, ""), layout, build.root / "env")
    installed = list(build.root.glob("env/**/*.so"))
    assert list(map(owner, installed)) == [("pip", "My-Pkg", "1.2")] * 3
    assert owner(build.write("env/elsewhere/libx.so", "")) is None


def test_a_finding_names_the_owner(build):
    library = build.library("libx.so", needs=["libabsent.so"])
    pip_install(build, {"my_pkg/libx.so": library.read_bytes()}, "--target", build.root / "site")
    (finding,) = audit(build.root / "site/my_pkg/libx.so").findings
    assert [(each.path, each.package) for each in finding.owners] == [(f"{build.root}/site/my_pkg/libx.so", "My-Pkg")]


@pytest.mark.parametrize(
    ("installer", "expected"), [("conda", ("conda", "numpy-base", "2.0")), ("uv", ("pip", "numpy", "2.1"))]
)
def test_conda_unless_a_wheel_was_installed_over_it(build, installer, expected):
    site = "lib/python3.12/site-packages"
    build.write(
        "conda-meta/n.json", json.dumps({"name": "numpy-base", "version": "2.0", "files": [f"{site}/numpy/a.so"]})
    )
    build.write(f"{site}/numpy-2.1.dist-info/RECORD", "numpy/a.so,,\r\n")
    build.write(f"{site}/numpy-2.1.dist-info/INSTALLER", f"{installer}\n")
    assert owner(build.write(f"{site}/numpy/a.so", "")) == expected


@pytest.mark.parametrize("name", ["libc.so.6", "libgomp.so.1", "libgcc_s.so.1"])
@pytest.mark.real
def test_dpkg_agrees_with_dpkg_query(name):
    def output(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    path = os.path.realpath(output("gcc", f"-print-file-name={name}"))
    package = output("dpkg-query", "--search", "*/" + "/".join(path.split("/")[-2:])).partition(": ")[0]
    version = output("dpkg-query", "--show", "--showformat=${Version}", package)
    assert owner(path) == ("dpkg", package.partition(":")[0], version)


def test_a_sysroot_has_its_own_database_with_merged_usr_architectures_and_diversions(build):
    build.symlink("lib", "/usr/lib")
    lists = {"libx:amd64": "/lib/64/libx.so", "libx:i386": "/lib/32/libx.so", "mesa": "/usr/lib/gl.so"}
    lists["vendor"] = lists["mesa"]
    for package, file in lists.items():
        build.write(f"var/lib/dpkg/info/{package}.list", f"/.\n{file}\n")
    build.write("var/lib/dpkg/diversions", "/usr/lib/gl.so\n/usr/lib/gl.so.old\nvendor\n")
    paragraphs = (f"Package: libx\nArchitecture: {each}\nVersion: 1-{each}\n" for each in ("amd64", "i386"))
    build.write("var/lib/dpkg/status", "\n".join(paragraphs))
    expected = {
        "/usr/lib/64/libx.so": ("dpkg", "libx", "1-amd64"),
        "/usr/lib/32/libx.so": ("dpkg", "libx", "1-i386"),
        "/usr/lib/gl.so": ("dpkg", "vendor", None),
        "/usr/lib/gl.so.old": ("dpkg", "mesa", None),
        "/usr/bin/dpkg": None,
    }
    for path in expected:
        build.write(path[1:], "")
    assert {path: owner(path, Sysroot(str(build.root))) for path in expected} == expected


@pytest.mark.parametrize("content", [b'\xff\0/a.so"', b'{"files": "a.so"}', b'"x\ra.so\r,', b"[" * 9999 + b'"a.so"'])
def test_damaged_records_own_nothing(build, content):
    build.write("conda-meta/a.json", content), build.write("a-1.dist-info/RECORD", content)
    os.mkfifo(build.root / "conda-meta/pipe.json")
    assert owner(build.write("a.so", "")) is None


def test_a_file_that_another_wheel_has_overwritten(build):
    old = build.library("old/libacme.so", defines=["acme_a", "acme_b", "acme_c"])
    new = build.library("new/libacme.so", "char more[9999] = {1};", defines=["acme_a", "acme_b", "acme_c", "acme_d"])
    user = build.library("libuser.so", calls=["acme_a", "acme_b", "acme_c", "acme_d"], needs=[new], runpath="$ORIGIN")
    files = {"acme/libacme.so": new.read_bytes(), "acme/libuser.so": user.read_bytes()}
    pip_install(build, files, "--prefix", build.root / "env", project="acme-gpu")
    (installed,) = (build.root / "env").rglob("libuser.so")
    assert audit(installed).passed
    pip_install(build, {"acme/libacme.so": old.read_bytes()}, "--prefix", build.root / "env", project="acme-cpu")
    assert "acme-cpu has overwritten the libacme.so of acme-gpu 1.2" in linkaudit(installed).stdout
    installed.with_name("libacme.so").write_bytes(old.read_bytes() + b"x")
    assert "libacme.so has changed since" in linkaudit(installed).stdout
