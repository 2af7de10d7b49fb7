"""Container images that umoci and skopeo make, held to the roots that umoci unpacks."""

import bz2
import gzip
import json
import lzma
import os
import random
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from auditor import AuditError, audit, audit_imports, why
from auditor.inputs.images.reading import open_image
from tests.support.build import Builder
from tests.support.command import TWO_OPENMP, linkaudit, refusal
from tests.support.images import Layout, copy_system, run, tar_of


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    """A system, and an application of which a later layer removes a library."""
    build = Builder(tmp_path_factory.mktemp("image"))
    copy_system(build.root / "system", "/bin/sh")
    needed = build.library("libneeded.so.1.2", soname="libneeded.so.1")
    shutil.copytree(TWO_OPENMP.parent, build.root / "system/opt/two")
    application = {
        "opt/lib/libneeded.so.1.2": needed,
        "opt/lib/libneeded.so.1": "/opt/lib/libneeded.so.1.2",
        "opt/lib/libgone.so": build.library("libgone.so"),
        "opt/bin/app": build.program("app", needs=[needed, "libgone.so"], runpath="/opt/lib"),
        "opt/bin/same": "=opt/bin/app",
    }
    return (
        Layout(build.root / "layout").add(build.root / "system").add(application).add({"opt/lib/.wh.libgone.so": b""})
    )


def compressed(path, compress):
    path.write_bytes(compress(path.read_bytes()))
    return path


def root_tar(layout, path, *options):
    run("tar", "-cf", path, *options, "-C", layout.unpack(path.with_name("top")), ".")
    return path


FORMS = {
    "layout": lambda layout, path: shutil.copytree(layout.path, path),
    "zstd layout": lambda layout, path: layout.copy("oci", path, "--dest-compress-format=zstd"),
    "OCI archive": lambda layout, path: layout.copy("oci-archive", path),
    "docker save": lambda layout, path: layout.copy("docker-archive", path),
    "docker save | gzip": lambda layout, path: compressed(layout.copy("docker-archive", path), gzip.compress),
    "root": root_tar,
    "root, zstd": lambda layout, path: root_tar(layout, path, "--zstd", "--sparse", "--format=pax"),
    "root, xz": lambda layout, path: compressed(root_tar(layout, path), lambda data: lzma.compress(data, preset=0)),
    "root in a folder": lambda layout, path: root_tar(layout, path, "--transform=s,^\\.,rootfs,S"),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_image_gets_the_report_of_its_unpacked_root(layout, form, tmp_path, monkeypatch):
    (tmp_path / "packed").mkdir()
    FORMS[form](layout, tmp_path / "packed/app")
    monkeypatch.chdir(tmp_path / "packed")
    whole, part = audit("app", bindings=True), audit("/opt/bin/app", sysroot="app")
    monkeypatch.chdir(layout.unpack(tmp_path / "app").parent)
    assert whole == audit("app", sysroot="app", bindings=True)
    assert part.processes[0].objects == audit("app/opt/bin/app", sysroot="app").processes[0].objects
    assert [each.message.split()[0] for each in part.findings] == ["libgone.so"]
    assert len(whole.failing) > 1


def random_layer(choose, earlier):
    """Folders come before what they hold, as in any real layer, but whiteouts come anywhere."""
    members, used = [], set()
    for _ in range(choose.randrange(3, 12)):
        parts = choose.choices("abc", k=choose.randrange(1, 4))
        folders, path = ["/".join(parts[:depth]) for depth in range(1, len(parts))], "/".join(parts)
        if path in used or any(folder in used and (folder, None) not in members for folder in folders):
            continue
        members += [(folder, None) for folder in folders if folder not in used]
        used.update(folders)
        files = [name for name, content in members if isinstance(content, bytes) and content]
        marker = "/".join([*parts[:-1], choose.choice([".wh..wh..opq", f".wh.{parts[-1]}", f".wh.{parts[-1]}"])])
        link = choose.choice(["/", "", "../"]) + choose.choice(earlier)
        choices = [(path, choose.randbytes(4)), (path, None), (path, link), (marker, b"")]
        members.append(member := choose.choice(choices + [(path, f"={name}") for name in files[:1]]))
        used.add(member[0])
        earlier.append(path)
    return members


@pytest.mark.parametrize("seed", range(25))
def test_any_layers_leave_the_files_that_umoci_leaves(seed, tmp_path):
    choose, layout, earlier = random.Random(seed), Layout(tmp_path / "layout"), ["a"]
    for _ in range(4):
        layout.add(random_layer(choose, earlier))
    unpacked, root = layout.unpack(tmp_path / "root"), open_image(str(layout.path)).root
    pending = [""]
    for folder in pending:
        assert root.names(folder or "/") == sorted(os.listdir(f"{unpacked}{folder}"))
        for path in (f"{folder}/{name}" for name in root.names(folder or "/")):
            if (real := Path(f"{unpacked}{path}")).is_symlink():
                assert root.look(path)[1] == os.readlink(real)
            elif real.is_dir():
                pending.append(path)
            else:
                assert root.read(path) == real.read_bytes()


def test_a_layer_may_write_through_a_link_or_replace_it(tmp_path):
    base = {"usr/lib/kept": b"1", "lib": "/usr/lib", "lib64": "usr/lib"}
    layout = Layout(tmp_path / "layout").add(base).add({"lib/added": b"2", "lib64": None, "lib64/.wh..wh..opq": b""})
    root, unpacked = open_image(str(layout.path)).root, layout.unpack(tmp_path / "root")
    assert root.names("/usr/lib") == sorted(os.listdir(unpacked / "usr/lib")) == ["added", "kept"]
    assert root.names("/lib64") == []


def test_a_layer_that_umoci_inserts_lacks_its_end_and_is_read(layout, build):
    shutil.copytree(layout.path, build.root / "copy")
    run("umoci", "insert", "--image", f"{build.root}/copy:v1", build.library("libgone.so"), "/opt/lib/libgone.so")
    assert audit("/opt/bin/app", sysroot=build.root / "copy").passed


def test_its_own_variables_apply_and_no_others_are_shown(layout, build, monkeypatch):
    library = build.library("libgone.so")
    image = Layout(build.root / "layout").add(layout.unpack(build.root / "root")).add({"extra/libgone.so": library})
    monkeypatch.setenv("LD_LIBRARY_PATH", "/extra")
    assert not audit("/opt/bin/app", sysroot=image.path).passed
    image.configure("--config.env=LD_LIBRARY_PATH=/extra", "--config.env=TOKEN=hunter2", "--config.workingdir=/opt")
    image.configure("--config.env=PATH=/opt/bin")
    monkeypatch.delenv("LD_LIBRARY_PATH")
    assert audit("bin/app", sysroot=image.path).passed
    assert audit("/extra/libgone.so", host="app", sysroot=image.path).processes[0].objects[0].path == "/opt/bin/app"
    assert not audit("bin/app", sysroot=image.path, env={"LD_LIBRARY_PATH": ""}).passed
    assert why("libgone.so", image.path).processes
    assert "hunter2" not in linkaudit(image.path, "--format", "json").stdout


def test_imports_find_the_python_on_the_images_path(layout, build):
    site = "env/lib/python3.11/site-packages"
    python = {
        "env/bin/python3": build.program("python3"),
        "env/lib/python3.11/os.py": b"",
        f"{site}/pkg/__init__.py": b"#" * 9000 + b"\nfrom . import core",
        f"{site}/pkg/core.so": build.library("core.so", defines=["PyInit_core"], needs=["libabsent.so"]),
    }
    image = Layout(build.root / "layout").add(layout.unpack(build.root / "root")).add(python)
    image.configure("--config.env=PATH=/env/bin:/bin")
    assert [each.rule for each in audit_imports("pkg", sysroot=image.path).failing] == ["library-missing"]
    assert why("core.so", imports="pkg", sysroot=image.path).processes


def test_wheels_are_audited_inside_an_image_and_against_one(layout, build):
    wheel = Path(shutil.make_archive(build.root / "w", "zip", TWO_OPENMP.parent)).rename(
        build.root / "w-1-py3-none-any.whl"
    )
    image = Layout(build.root / "layout").add(layout.unpack(build.root / "root")).add({f"dist/{wheel.name}": wheel})
    inside, against = audit("/dist", sysroot=image.path), audit(wheel, sysroot=image.path)
    assert inside.failing
    assert inside.findings == against.findings


def test_a_file_that_was_not_kept_is_inflated_again_when_it_is_read(tmp_path):
    data = b"\0" + random.Random(0).randbytes(100_000)
    layout = Layout(tmp_path / "layout").add({"before": data, "data": data[::-1], "after": data})
    assert open_image(str(layout.path)).root.read("/data") == data[::-1]


def test_one_of_several_images_is_named_by_its_tag(layout, tmp_path):
    shutil.copytree(layout.path, tmp_path / "two")
    Layout(tmp_path / "two", "empty").add({"etc/hostname": b"x"})
    assert "several images; add a colon and one of these to its name: empty, linux/" in refusal(tmp_path / "two")
    assert "no image called v2" in refusal(f"{tmp_path}/two:v2")
    assert "nothing to audit" in refusal(f"{tmp_path}/two:empty")
    together = audit(f"{tmp_path}/two:v1", layout.path, TWO_OPENMP)
    assert len(together.processes) == 2 * len(audit(layout.path).processes) + 1


def test_of_several_platforms_this_machines_is_audited_and_the_others_are_listed(layout, tmp_path):
    shutil.copytree(layout.path, path := tmp_path / "both")
    Layout(path, "other").add({"etc/hostname": b"x"}).configure("--architecture=s390x")
    index = json.loads((path / "index.json").read_text())
    (path / "index.json").write_text(
        json.dumps({"manifests": [{"digest": each["digest"]} for each in index["manifests"]]})
    )
    report = audit(path)
    assert (bool(report.failing), report.skipped[-1].target) == (True, f"{path}:linux/s390x")


def test_damage_is_refused_with_its_cause(layout, build):
    archive = layout.copy("docker-archive", build.root / "saved.tar").read_bytes()
    root = tar_of({"usr/a": b"1", "usr/b": b"2"})
    packed = gzip.compress(root)
    damaged = {
        "it ends too soon": [archive[: len(archive) // 2], root[:1024], packed[:-4]],
        "the header at byte 1,024 is damaged": [root[:1030] + b"x" + root[1031:]],
        "CRC check failed": [packed[:-8] + bytes(4) + packed[-4:]],
        "would be unpacked outside": [tar_of({"usr/../../x": b""})],
        "which is not a file there": [tar_of({"usr/x": "=/etc/passwd"})],
        "Too many levels of symbolic links": [tar_of([("usr", "usr"), ("usr/x", b"")])],
        "deeper than the limit": [tar_of({"usr/" * 300 + "x": b""})],
        "more than 4,096 characters": [tar_of({"x" * 5000: b""})],
        "header is larger than the limit": [gzip.compress(tar_of({"x" * 2_000_000: b""}))],
        "inflate past the limit of 64 MiB": [gzip.compress(tar_of({"usr/x": b"\x7fELF" + bytes(65 << 20)}), 1)],
        "not of an image or a system's root": [tar_of({"src/a.c": b""}), bz2.compress(tar_of({"a": b""}))],
        "unpack it with `gzip -d`": [gzip.compress(TWO_OPENMP.read_bytes())],
    }
    for cause, contents in damaged.items():
        for content in contents:
            with pytest.raises(AuditError, match=f"bad.*{cause}"):
                audit(build.write("bad", content))
    shutil.copytree(layout.path, copy := build.root / "copy")
    largest = max(copy.glob("blobs/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(b"short")
    assert "has 5 bytes, and should have" in refusal(copy)
    largest.unlink()
    assert f"{largest.name} is missing" in refusal(copy)
    (copy / "index.json").write_text('{"manifests": [{"digest": "sha256:../../x"}]}')
    assert "is not a digest" in refusal(copy)
    (copy / "index.json").write_text('{"x": ' + "[" * 100_000)
    assert "index.json" in refusal(copy)


def test_any_damage_to_an_archive_gives_an_error_or_a_report(build):
    members = {
        "usr/lib/libapp.so": b"\x7fELF" + bytes(5000),
        "lib": "usr/lib",
        "usr/x": "=usr/lib/libapp.so",
        "y" * 200: b"",
    }
    choose, content = random.Random(2), tar_of(members)
    with tarfile.open(build.write("sound", content)) as archive:
        headers = [each.offset for each in archive]
    for _ in range(60):
        damaged = bytearray(content)
        header = choose.choice(headers)
        damaged[header + choose.choice([*range(100, 160), 0])] = choose.choice(b"0179xgKLS\xff\x80-")
        damaged[header + 148 : header + 156] = b" " * 8
        damaged[header + 148 : header + 156] = b"%06o\0 " % sum(damaged[header : header + 512])
        try:
            assert not audit(build.write("bad", choose.choice([bytes, gzip.compress])(damaged))).passed
        except AuditError as error:
            assert "bad" in str(error)


def test_nothing_is_written_and_no_link_leads_out(layout, build):
    outside = build.library("libgone.so")
    links = [("opt/lib/libgone.so", str(outside)), ("out", str(build.root)), ("out/escaped", b"x")]
    image = Layout(build.root / "layout").add(layout.unpack(build.root / "root")).add(links)
    (scratch := build.root / "scratch").mkdir()
    before = sorted(build.root.rglob("*"))
    result = linkaudit("--sysroot", image.path, "/opt/bin/app", env={"TMPDIR": str(scratch)})
    assert (result.returncode, sorted(build.root.rglob("*"))) == (1, before)
    assert "fix cannot work in" in refusal("fix", "--sysroot", image.path, "/opt/bin/app", "--to", "/opt/bin/new")


def test_formats_that_are_not_read_are_named_with_the_command_that_unpacks_them(build):
    control = "Package: a\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n"
    subprocess.run(["dpkg-deb", "-b", build.write("a/DEBIAN/control", control).parents[1]], check=True)
    run("mksquashfs", build.root / "a", build.root / "a.img")
    sif = build.write("a.sif", b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0")
    assert "a Debian package, which is not read; unpack it with `dpkg-deb -x" in refusal(build.root / "a.deb")
    assert "`unsquashfs" in refusal("--sysroot", build.root / "a.img", "/bin/sh")
    assert "`apptainer build --sandbox" in refusal(sif)
    assert "`rpm2cpio" in refusal(build.write("a.rpm", b"\xed\xab\xee\xdb\x03\0"))
