"""Time every command and the API beside their peers: ``python -m benchmarks.run [WORD...]`` prints a Markdown table.

Words choose the rows whose names hold them. Inputs and peers are fetched or built on first use.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path

from benchmarks import at_hand, fleet, synthetic
from benchmarks.timing import LINKAUDIT, Command, Row, importing_each, side_by_side
from tests.support.command import HEALTHY, MASKED
from tests.support.real import ROOT, fetched

API = (sys.executable, "-c", "import auditor, sys; auditor.audit(sys.argv[1], jobs=0)")
ROUNDS = 11
THREADPOOLCTL = "import torch, sklearn, threadpoolctl; threadpoolctl.threadpool_info()"
NATIVE_MODULES = """
import sys
from auditor.engine.engine import Engine
from auditor.inputs.python.simulator import ImportSimulator
print(*ImportSimulator(Engine.of({}), sys.argv[1]).distributions.native_modules())
"""


def rows(scratch: Path) -> Iterator[Row]:
    peers, stack = fetched("peers") / "bin", fetched("stack")
    site = next(stack.glob("lib/python3*/site-packages"))
    mxnet = fetched("mxnet") / "mxnet/libmxnet.so"
    for name, path in {
        "tiny library": HEALTHY,
        "libmxnet.so": mxnet,
        "libtorch_python.so": site / "torch/lib/libtorch_python.so",
    }.items():
        yield name, [LINKAUDIT, path], {
            "`LD_DEBUG=bindings ldd -r`": _bindings(path),
            "`auditwheel lddtree`, paths only": [peers / "auditwheel", "lddtree", path],
            "`abicheck deps tree`": [peers / "abicheck", "deps", "tree", path],
            "`ldd`, paths only": ["ldd", path],
            **({"`libtree`, paths only": ["libtree", path]} if shutil.which("libtree") else {}),
        }  # fmt: skip
        yield f"{name}, JSON", [LINKAUDIT, path, "--format", "json"], {"`LD_DEBUG=bindings ldd -r`": _bindings(path)}
        yield f"{name}, API", [*API, path], {}
    yield (
        "libmxnet.so, `--bindings`",
        [LINKAUDIT, mxnet, "--bindings", "--format", "json"],
        {"`LD_DEBUG=bindings ldd -r`": _bindings(mxnet)},
    )
    yield "site-packages", [LINKAUDIT, site], _ldd_on_each(site) | {"`--jobs 1`": [LINKAUDIT, site, "--jobs", "1"]}
    yield "site-packages, API", [*API, site], {}
    yield "site-packages, HTML", [LINKAUDIT, site, "--format", "html"], {}
    for name in ("scipy", "scikit_learn", "mxnet"):
        wheel = next(fetched("wheels").glob(f"{name}-*.whl"))
        yield f"{name} wheel", [LINKAUDIT, wheel], {"`auditwheel show`": [peers / "auditwheel", "show", wheel]}
    importing = [stack / "bin/python", "-c", THREADPOOLCTL]
    imports = [LINKAUDIT, "imports", "torch", "sklearn", "--python", stack]
    yield "`imports torch sklearn`", imports, {"a real import with threadpoolctl": importing}
    yield "`imports torch sklearn --any-order`", [*imports, "--any-order"], {}
    yield "`imports torch sklearn --run`", [*imports, "--run"], {"a real import with threadpoolctl": importing}
    for what, folder in {"that site-packages": stack, "15 numerical packages": fetched("zoo")}.items():
        everything = [LINKAUDIT, "imports", "--all", "--python", folder]
        yield f"`imports --all`, {what}", everything, {"importing each once": _each_import(folder)}
    yield (
        "`record` of that import",
        [LINKAUDIT, "record", "--save", scratch / "s.yaml", "--", *importing],
        {"the import alone": importing},
    )
    yield "`--scenario` of that `record`", [LINKAUDIT, "--scenario", scratch / "s.yaml"], {}
    yield (
        "`why cblas_dgemm` libmxnet.so",
        [LINKAUDIT, "why", "cblas_dgemm", mxnet],
        {"`LD_DEBUG=bindings ldd -r`": _bindings(mxnet)},
    )
    yield "`diff` of two libmxnet.so", [LINKAUDIT, "diff", mxnet, fetched("mxnet-mkl") / "mxnet/libmxnet.so"], {}
    yield (
        "`fix --dry-run`, tiny library",
        [LINKAUDIT, "fix", MASKED, "--to", MASKED.with_name("fixed.so"), "--dry-run"],
        {},
    )
    yield "`rules list`", [LINKAUDIT, "rules", "list"], {}
    yield from _scaling_rows()


def _scaling_rows() -> Iterator[Row]:
    for count in (300, 3000):
        folder = _built(synthetic.entry_points, count)
        yield (
            f"{count:,} entry points",
            [LINKAUDIT, folder],
            _ldd_on_each(folder),
        )
    for make, what, counts in (
        (synthetic.closure, "libraries in a closure", (100, 1000)),
        (synthetic.symbols, "symbols", (10**5, 10**6)),
    ):
        for count in counts:
            path = _built(make, count)
            yield f"{count:,} {what}", [LINKAUDIT, path], {"`LD_DEBUG=bindings ldd -r`": _bindings(path)}


def _built(make: Callable[[Path, int], Path], count: int) -> Path:
    folder = ROOT / f"synthetic/{make.__name__}-{count}"
    if not (note := folder.with_suffix(".target")).exists():
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1) as other:  # This process's memory would count for every command that it starts.
            note.write_text(str(other.submit(make, folder, count).result()))
    return Path(note.read_text())


def _ldd_on_each(folder: Path) -> dict[str, Command]:
    """linkaudit takes in the programs too, so the libraries alone are a second, smaller job."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and _is_elf(path)]
    jobs = {"libraries": [path for path in files if ".so" in path.name], "ELF files": files}
    by_size = {len(paths): (what, paths) for what, paths in jobs.items()}
    loop = ("sh", "-c", 'for file; do ldd -r "$file"; done', "sh")
    return {f"`ldd -r` on the {size:,} {what}": [*loop, *paths] for size, (what, paths) in reversed(by_size.items())}


def _each_import(environment: Path) -> Command:
    """Another process lists the modules, since this one's memory would count for every command that it starts."""
    modules = subprocess.check_output([sys.executable, "-c", NATIVE_MODULES, environment], text=True).split()
    return importing_each(environment / "bin/python", modules)


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _bindings(path: Path) -> Command:
    return ["env", "LD_DEBUG=bindings", "ldd", "-r", path]


def main(words: list[str]) -> None:
    print("| Work | linkaudit | Memory | Peer | Peer's time | Peer ÷ linkaudit |\n|---|--:|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, command, peers in chain.from_iterable(
            each(Path(scratch)) for each in (rows, at_hand.rows, fleet.rows)
        ):
            if words and not any(word in name for word in words):
                continue
            ours, *theirs = side_by_side([command, *peers.values()], ROUNDS)
            start = f"| {name} | {ours.seconds * 1000:,.0f} ms | {ours.megabytes:,.0f} MB |"
            ends = [
                f" {peer} | {timing.seconds * 1000:,.0f} ms | {timing.seconds / ours.seconds:.2f} |"
                for peer, timing in zip(peers, theirs, strict=True)
            ]
            for index, end in enumerate(ends or [" | | |"]):
                print(("| | | |" if index else start) + end, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
