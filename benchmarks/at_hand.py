"""The rows for running processes, cores, images and conda packages. They need gdb, umoci and skopeo."""

import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import LINKAUDIT, Command, Row
from tests.support.images import Layout, copy_system, run
from tests.support.processes import Job
from tests.support.real import fetched

_GDB = ("gdb", "-nx", "-batch", "-ex", "info sharedlibrary")


def rows(scratch: Path) -> Iterator[Row]:
    yield from _process_rows(scratch)
    yield from _image_rows(scratch)
    for package in sorted(fetched("conda-packages").iterdir()):
        name = f"{package.name.partition('-')[0]} conda package"
        unpack = f"micromamba package extract {package} {{0}}"
        yield (
            name,
            [LINKAUDIT, package],
            {"`micromamba package extract`, then an audit": _then_audit(unpack, "{0}", scratch)},
        )
    (wheel,) = fetched("torch-wheels").glob("torchaudio-*")
    yield "torchaudio wheel, `--into`", [LINKAUDIT, wheel, "--into", fetched("stack")], {}
    (wheel,) = fetched("wheels").glob("scipy-*")
    yield "scipy wheel, `--into`", [LINKAUDIT, wheel, "--into", fetched("stack")], {}


def _process_rows(scratch: Path) -> Iterator[Row]:
    python = fetched("stack") / "bin/python"
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # A shell starts background work, and so its jobs, ignoring it.
    for name, code in {"bare Python": "pass", "torch and sklearn": "import torch, sklearn.svm"}.items():
        (folder := scratch / name).mkdir()
        job = Job([python, "-c", f"{code}; input('ready\\n')"], folder, {"LD_DEBUG": ""})
        pid = str(job.pid)
        yield f"`--pid`, {name}", [LINKAUDIT, "--pid", pid], {"`gdb -p`, paths only": [*_GDB, "-p", pid]}
        core = job.dumped_by_kernel(signal.SIGQUIT)
        yield f"core, {name}", [LINKAUDIT, core], {"`gdb`, paths only": [*_GDB, python, core]}


def _image_rows(scratch: Path) -> Iterator[Row]:
    root = scratch / "root"
    copy_system(root, *(path for path in Path("/usr/bin").glob("[a-d]*") if _is_dynamic(path)), "/bin/sh")
    layout = Layout(scratch / "image").add(root)
    for name in ("system tools", "conda with MKL"):
        if name != "system tools":
            shutil.copytree(fetched("conda-mkl"), scratch / "more/opt/conda", symlinks=True)
            layout.add(scratch / "more")
        as_root = "--sysroot {0} {0}"
        peer = _then_audit(f"umoci raw unpack --rootless --image {layout.image} {{0}}", as_root, scratch)
        yield f"image, {name}", [LINKAUDIT, layout.path], {"`umoci raw unpack`, then an audit": peer}
        run("tar", "-cf", archive := scratch / "root.tar", "-C", layout.unpack(scratch / name), ".")
        peer = _then_audit(f"mkdir {{0}} && tar -xf {archive} -C {{0}}", as_root, scratch)
        yield f"image, {name}, plain tar", [LINKAUDIT, archive], {"`tar -x`, then an audit": peer}


def _then_audit(unpack: str, arguments: str, scratch: Path) -> Command:
    """``{0}`` stands for the folder, whose removal is a part of the job."""
    return ["sh", "-c", f"{unpack} && {LINKAUDIT} {arguments}; rm -rf {{0}}".format(scratch / "unpacked")]


def _is_dynamic(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"/ld-linux" in (start := file.read(2048)) and start.startswith(b"\x7fELF")
