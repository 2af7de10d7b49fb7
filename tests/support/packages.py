"""Make wheels and conda packages from their members, as `tar_of` takes them."""

import bz2
import io
import json
import subprocess
import zipfile
from pathlib import Path

from tests.support.images import tar_of


def wheel_of(build, name, members, requires=(), tags="py3-none-linux_x86_64"):
    """``name`` has the version, as in ``app-1.0``."""
    project, _, version = name.partition("-")
    headers = ["Metadata-Version: 2.1", f"Name: {project}", f"Version: {version}"]
    headers += (f"Requires-Dist: {each}" for each in requires)
    about = {"METADATA": "\n".join(headers), "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tags}\n"}
    members = members | {f"{name}.dist-info/{file}": text.encode() for file, text in about.items()}
    record = f"{name}.dist-info/RECORD"
    members[record] = "".join(f"{member},,\n" for member in (*members, record)).encode()
    return build.write(f"dist/{name}-{tags}.whl", _zip_of(members))


def conda_of(build, name, members, depends=(), ending=".conda", subdir="linux-64"):
    project, _, version = name.rpartition("-")
    index = {"name": project, "version": version, "build": "0", "build_number": 0, "subdir": subdir}
    info = {
        "info/index.json": json.dumps(index | {"depends": list(depends)}).encode(),
        "info/files": "".join(f"{member}\n" for member in members).encode(),
    }
    if ending == ".tar.bz2":
        return build.write(f"dist/{name}-0{ending}", bz2.compress(tar_of(members | info)))
    parts = {
        f"{part}-{name}-0.tar.zst": subprocess.check_output(["zstd", "-c"], input=tar_of(content))
        for part, content in (("pkg", members), ("info", info))
    }
    return build.write(f"dist/{name}-0{ending}", _zip_of({"metadata.json": b'{"conda_pkg_format_version": 2}'} | parts))


def _zip_of(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content.read_bytes() if isinstance(content, Path) else content)
    return buffer.getvalue()
