"""Make container images with umoci and skopeo, and unpack them with umoci. Nothing here uses the auditor."""

import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path


def run(*command):
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def copy_system(root, *programs):
    """Put some of this machine's programs into a folder, with the loader and the libraries that they need."""
    listed = subprocess.check_output(["ldd", *programs], text=True)
    for path in {*map(str, programs), *re.findall(r"(/\S+) \(0x", listed)}:
        (copy := Path(root, path.lstrip("/"))).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def tar_of(members):
    """From pairs of a name and a content: bytes, a file, None for a folder, or text for a link (``=NAME`` if hard)."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.mode = 0o755 if content is None or isinstance(content, Path) else 0o644
            data = content.read_bytes() if isinstance(content, Path) else content
            if isinstance(data, bytes):
                info.size = len(data)
            elif data is None:
                info.type = tarfile.DIRTYPE
            else:
                info.type = tarfile.LNKTYPE if data.startswith("=") else tarfile.SYMTYPE
                info.linkname = data.removeprefix("=")
            archive.addfile(info, io.BytesIO(data) if isinstance(data, bytes) else None)
    return buffer.getvalue()


class Layout:
    """An OCI layout with one image, which is built layer by layer."""

    def __init__(self, path, tag="v1"):
        self.path = Path(path)
        self.image = f"{path}:{tag}"
        if not self.path.exists():
            run("umoci", "init", "--layout", path)
        run("umoci", "new", "--image", self.image)

    def add(self, content):
        """A layer, from a folder or from what `tar_of` takes."""
        layer = self.path.with_name("layer.tar")
        if isinstance(content, Path):
            run("tar", "-cf", layer, "-C", content, ".")
        else:
            layer.write_bytes(tar_of(content))
        run("umoci", "raw", "add-layer", "--image", self.image, layer)
        layer.unlink()
        return self

    def configure(self, *options):
        run("umoci", "config", "--image", self.image, *options)
        return self

    def copy(self, transport, path, *options):
        """As ``docker-archive``, ``oci-archive`` or ``oci``."""
        run("skopeo", "--insecure-policy", "copy", *options, f"oci:{self.image}", f"{transport}:{path}:app:v1")
        return Path(path)

    def unpack(self, folder):
        run("umoci", "raw", "unpack", "--rootless", "--image", self.image, folder)
        return Path(folder)
