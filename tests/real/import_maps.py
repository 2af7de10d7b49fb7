"""Compare what `linkaudit imports` predicts with the memory map of a real import, for many binary packages.

    python -m tests.real.import_maps [tuning|held-out] [NAME...]

The reader is developed against `tuning`, which is the default. `held-out` shows how it does on packages that it was
not fitted to, so move a package to `tuning` once a fix is made for it. LINKAUDIT names another command to score.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from auditor.engine.engine import Engine
from auditor.inputs.python.simulator import ImportSimulator
from tests.field.installs import Install, digest
from tests.support import real
from tests.support.command import COMMAND

LEAST_LISTED = 0.98
SECONDS = 300

# Dependencies are pinned too, since they are part of each map.
_TUNING = """
    aiohappyeyeballs==2.7.1 aiohttp==3.14.5 aiosignal==1.4.0 anyio==4.17.0 argon2-cffi==25.1.0
    argon2-cffi-bindings==26.2.0 attrs==26.2.0 certifi==2026.10.19.post1 cffi==2.1.1 click==8.5.1 contourpy==1.3.3
    cryptography==51.0.1 cycler==0.12.1 duckdb==2.0.1 filelock==4.7.0 flatbuffers==26.12.11 fonttools==4.69.1
    frozenlist==1.8.0 fsspec==2026.9.0 gevent==26.9.0 greenlet==3.5.6 grpcio==1.86.1 h11==0.16.0 h5py==3.16.0
    hf-xet==1.8.2 highspy==1.16.1 httpcore2==2.18.4 httpx2==2.18.4 huggingface-hub==2.9.0 idna==3.22 imageio==2.39.0
    iminuit==2.33.0 kiwisolver==1.5.1 lazy-loader==0.6 llvmlite==0.50.0 lxml==6.2.1 matplotlib==3.11.2
    msgpack==1.2.4 multidict==7.3.0 networkx==3.6.1 nlopt==2.11.0 numexpr==2.14.2 numpy==2.4.6 onnxruntime==1.32.0
    orjson==3.13.0 packaging==26.4 pandas==3.1.2 pillow==13.0.0 propcache==0.5.4 protobuf==7.37.1
    psycopg2-binary==2.9.13 pycparser==3.12 pycryptodome==4.8.1 pydantic-core==2.50.5 pynacl==1.6.2 pyparsing==3.3.4
    pypdfium2==5.16.1 pyproj==3.7.2 python-dateutil==4.0.0 pyyaml==6.0.5 pyzmq==27.3.0 rtree==1.4.1
    scikit-image==0.26.0 scipy==1.17.1 scs==3.4.0 sentencepiece==0.2.3 shapely==2.2.0 soundfile==0.14.0
    swiglpk==5.0.13 tifffile==2026.3.3 tokenizers==1.0.1 tqdm==4.70.2 truststore==0.10.5 typing-extensions==4.16.0
    tzdata==2026.6 yarl==1.25.1 z3-solver==5.5.0.0 zope-event==6.2 zope-interface==8.7
"""
_MORE_TUNING = """
    affine==3.0.1 attrs==26.2.0 av==18.1.1 awkward==2.16.0 awkward-cpp==60 blosc2==4.18.0 boost-histogram==1.8.1
    casadi==3.8.2 cbcbox==2.939 certifi==2026.10.19.post1 cffi==2.1.1 cftime==1.6.7 charset-normalizer==3.5.3
    clarabel==0.11.1 click==8.5.1 click-plugins==1.1.1.2 cligj==0.7.2 cloudpickle==3.1.3 coincurve==21.0.0
    curl-cffi==0.18.0 fsspec==2026.9.0 gemmi==0.7.5 idna==3.22 jinja2==3.1.6 joblib==1.6.0 libclang==18.1.1
    markupsafe==3.0.4 mip==3.0.0 msgpack==1.2.4 ndindex==1.10.1 netcdf4==1.7.6 numexpr==2.14.2 numpy==2.4.6
    osqp==1.1.3 packaging==26.4 psycopg==3.3.11 psycopg-binary==3.3.11 py-cpuinfo==9.0.0 pycparser==3.12
    pygame-ce==2.5.9 pygit2==1.21.1 pymunk==7.4.0 pyparsing==3.3.4 pywavelets==1.9.0 pyyaml==6.0.5 rapidfuzz==4.0.1
    rasterio==1.4.4 regex==2026.12.32 rendercanvas==3.1.2 requests==2.34.2 safetensors==0.8.0 scipy==1.17.1
    setuptools==84.2.1 tables==3.12.0 tcod==21.2.5 threadpoolctl==3.8.0 tiktoken==0.14.0 typing-extensions==4.16.0
    urllib3==2.8.1 uvloop==0.24.0 wgpu==0.33.0
"""
_LAST_TUNING = """
    blis==1.3.4 bottleneck==1.6.1 cffi==2.1.1 cryptography==51.0.1 daqp==0.12.1 fastavro==1.16.0 formulaic==1.2.2
    glfw==2.11.1 gmpy2==2.3.2 interface-meta==2.0.1 mujoco==4.2.0 mujoco-core==4.2.0 mujoco-studio==4.2.0
    mujoco-studio-wasm==4.2.0 narwhals==2.31.0 numpy==2.4.6 oracledb==26.2.0 packaging==26.4 pandas==3.1.2
    patsy==1.0.3 pycparser==3.12 pyedflib==0.1.42 pyopengl==4.0.0 pysam==0.24.1 python-dateutil==4.0.0 scipy==1.17.1
    statsmodels==0.15.0 symengine==0.16.0 typing-extensions==4.16.0 tzdata==2026.6 websockets==17.4 wrapt==2.5.2
"""
_HELD_OUT = """
    backports-zstd==1.9.0 certifi==2026.10.19.post1 cf-units==3.3.1 cftime==1.6.7 click==8.5.1 cloudpickle==3.1.3
    coloredlogs==15.0.2 configobj==5.0.9 contourpy==1.3.3 cvc5==1.5.0 cycler==0.12.1 cypari2==2.2.0 cysignals==1.12.5
    cysimdjson==26.27 cyvcf2==0.35.1 dnaio==1.2.4 donfig==0.8.1.post1 dtaidistance==2.5.1 ducc0==0.42.0
    edlib==1.3.9.post1 fastcluster==1.3.0 finufft==2.6.0 fonttools==4.69.1 fugashi==1.5.2 gensim==4.4.0 gsw==3.6.23
    hdbscan==0.8.44 humanfriendly==10.1 ijson==3.6.0 immutables==0.21 inflate64==1.0.4 isal==1.9.1 jinja2==3.1.6
    joblib==1.6.0 kiwisolver==1.5.1 kmedoids==0.5.5 lap==0.5.14 markupsafe==3.0.4 matplotlib==3.11.2 meshpy==2026.1.1
    narwhals==2.31.0 nh3==0.3.8 numpy==2.4.6 packaging==26.4 parasail==1.3.4 pillow==13.0.0 platformdirs==4.16.0
    pot==0.9.7.post1 primecountpy==0.2.1 psutil==7.2.2 pybigwig==0.3.30 pyfastx==2.3.1 pyfqmr==0.5.0 pyhmmer==0.12.3
    pykdtree==1.4.3 pylibjpeg-openjpeg==2.6.0 pymcubes==0.1.6 pyopencl==2026.1.5 pyparsing==3.3.4 pyproj==3.7.2
    pyresample==1.35.0 pystemmer==3.1.0 python-dateutil==4.0.0 python-gdcm==3.2.6 python-sat==1.9.dev27
    pytools==2026.1.1 pyyaml==6.0.5 pyzstd==0.20.1 qoi==0.8.0 samplerate==0.2.4 scikit-learn==1.9.1 scikit-misc==0.5.3
    scipy==1.17.1 selectolax==1.0.2 shapely==2.2.0 siphash24==1.9 six==1.17.0 smart-open==10.1.0 sqlean-py==3.50.4.5
    ssh2-python==1.2.0.post1 sudachipy==0.7.0 threadpoolctl==3.8.0 triangle==20250106 typing-extensions==4.16.0
    tzdata==2026.6 wordcloud==1.9.6 wrapt==2.5.2 xopen==2.1.0 yappi==1.7.6 zlib-ng==1.1.0 zopfli==0.4.3
    zxing-cpp==3.2.3
"""

GROUPS = {
    "tuning": {
        Install(recipe="stack"): "numpy scipy.linalg sklearn pandas torch",
        Install(recipe="zoo"): "xgboost lightgbm faiss cv2 numba ctranslate2",
        Install(recipe="unprofiled"): "pyarrow cvxopt pyscf pykdtree.kdtree",
        Install(pip=" ".join(_TUNING.split())): (
            " lxml.etree yaml h5py shapely pyproj zmq gevent aiohttp skimage.morphology grpc"  # Cython
            " matplotlib.pyplot duckdb onnxruntime highspy iminuit"  # pybind11
            " pydantic_core orjson cryptography.x509 tokenizers"  # Rust
            " nacl.secret soundfile argon2 Crypto.Cipher.AES"  # cffi
            " llvmlite.binding z3 rtree pypdfium2"  # ctypes
            " sentencepiece swiglpk nlopt"  # SWIG
            " PIL.Image psycopg2 numexpr scs"  # C
        ),
        Install(pip=" ".join(_MORE_TUNING.split())): (
            " netCDF4 rasterio av uvloop pywt tables blosc2 rapidfuzz psycopg"  # Cython
            " gemmi osqp boost_histogram awkward"  # pybind11 and nanobind
            " tiktoken safetensors clarabel"  # Rust
            " pygit2 curl_cffi coincurve wgpu.backends.wgpu_native tcod pymunk mip.cbc"  # cffi
            " clang.cindex casadi pygame"  # ctypes, SWIG and C
        ),
        Install(pip=" ".join(_LAST_TUNING.split())): (
            " statsmodels.api symengine mujoco gmpy2 pysam fastavro pyedflib blis.py daqp oracledb"
        ),
    },
    "held-out": {
        Install(pip=" ".join(_HELD_OUT.split())): (
            " gensim skmisc.loess ot dtaidistance pyfqmr mcubes triangle meshpy.tet pyresample gsw cf_units ducc0"
            " finufft fastcluster hdbscan kmedoids lap pysat.solvers cvc5 cypari2 primecountpy pyzstd inflate64"
            " zopfli.zlib qoi openjpeg gdcm pyopencl zxingcpp selectolax.lexbor fugashi sudachipy Stemmer edlib"
            " parasail pyfastx cyvcf2 pyBigWig pyhmmer dnaio ijson cysimdjson yappi immutables nh3 ssh2.session"
            " sqlean wordcloud samplerate"
        ),
    },
}

# It imports nothing itself, so that the map holds only what the package brings.
_PROBE = """
import sys
def mapped():
    return {line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if " r-xp " in line and " /" in line}
before = mapped()
__import__(sys.argv[1])
for name, paths in ("before", before), ("after", mapped()):
    with open(f"{sys.argv[2]}/{name}", "w") as file:
        file.write("\\n".join(paths))
"""


class RealMap(msgspec.Struct):
    """Real paths."""

    at_start: set[str]
    imported: set[str]
    """What the import adds. Only these count towards the share that is listed."""
    made_global: set[str]


class Score(NamedTuple):
    """How the prediction for one module compares with its map."""

    module: str
    mapped: int
    certain: int
    """How many of the mapped files are predicted as certain."""
    needless: int
    """How many possible loads did not happen."""
    wrongly_certain: set[str]
    missed_runtimes: set[str]
    missed_global_loads: set[str]
    missed_files: set[str]
    complaint: str
    """Why the audit did not pass, though the import works."""


def packages(group):
    """The install that holds each module of a group."""
    return {module: install for install, modules in GROUPS[group].items() for module in modules.split()}


def _run(command, folder, **variables):
    """The import and the audit get the same few variables."""
    env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "LANG": "C.UTF-8", **variables}
    return subprocess.run(
        command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=SECONDS
    )


def real_map(folder, module):
    """It is kept on disk for as long as the same versions are installed."""
    versions = sorted(map(str, folder.glob("lib/python3*/site-packages/*.dist-info")))
    kept = real.ROOT / "import-maps" / f"{module}-{digest([versions, _PROBE])}.json"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_bytes(msgspec.json.encode(_really_import(folder, module)))
        draft.replace(kept)
    return msgspec.json.decode(kept.read_bytes(), type=RealMap)


def _really_import(folder, module):
    with tempfile.TemporaryDirectory() as scratch:
        # The loader writes a log for each process, so the shell tells which one is Python's.
        command = ["sh", "-c", 'echo $$; exec "$@"', "-", folder / "bin/python", "-c", _PROBE, module, scratch]
        result = _run(command, folder, HOME=scratch, LD_DEBUG="scopes", LD_DEBUG_OUTPUT=f"{scratch}/log")
        assert result.returncode == 0, f"import {module} fails:\n{result.stderr}"
        before, after, log = (
            Path(scratch, name).read_text().splitlines()
            for name in ("before", "after", f"log.{result.stdout.split()[0]}")
        )
    mapped = set(filter(os.path.isfile, after))
    made_global = {os.path.realpath(line.split()[2]) for line in log if line.endswith(" to global scope")}
    return RealMap(set(before), mapped - set(before), made_global & mapped)


@cache
def _engine():
    return Engine.of({})


def _is_runtime(path):
    return bool(_engine().recogniser.identities(_engine().machine.read(path)))


def _predicted_global(folder, module):
    """No report shows the global scope, so this asks the checkout's own simulator, whatever LINKAUDIT says."""
    process = ImportSimulator(_engine(), str(folder)).simulate([module]).analysis.process
    return {os.path.realpath(mapped.path) for mapped in process.global_scope}


def score(module, install):
    folder = install.folder()
    truth = real_map(folder, module)
    program = shlex.split(os.environ.get("LINKAUDIT", "")) or COMMAND
    result = _run([*program, "imports", module, "--python", folder, "--format", "json"], folder)
    report = msgspec.json.decode(result.stdout) if result.stdout else {"processes": [], "findings": []}
    objects = [each for process in report["processes"] for each in process["objects"]]
    listed, certain = {each["path"] for each in objects}, {each["path"] for each in objects if each["certain"]}
    runtimes = {path for process in report["processes"] for each in process["runtimes"] for path in each["paths"]}
    made_global = _predicted_global(folder, module) if objects and truth.made_global else set()
    errors = sorted({finding["rule"] for finding in report["findings"] if finding["severity"] == "error"})
    return Score(
        module=module,
        mapped=len(truth.imported),
        certain=len(truth.imported & certain),
        needless=len(listed - certain - truth.imported - truth.at_start),
        wrongly_certain=certain - truth.imported - truth.at_start,
        missed_runtimes=set(filter(_is_runtime, truth.imported - runtimes)),
        missed_global_loads=truth.made_global - made_global,
        missed_files=truth.imported - listed,
        complaint=f"exit {result.returncode}: {', '.join(errors) or result.stderr.strip()}" * bool(result.returncode),
    )


_FATAL = ("wrongly_certain", "missed_runtimes", "missed_global_loads")
_MISTAKES = (*_FATAL, "missed_files")


def share_listed(scores):
    return 1 - sum(len(each.missed_files) for each in scores) / max(1, sum(each.mapped for each in scores))


def meets_the_goal(scores):
    return share_listed(scores) >= LEAST_LISTED and not any(getattr(each, kind) for each in scores for kind in _FATAL)


def describe(each):
    lines = [f"{each.module}: {each.mapped} mapped, {each.certain} of them certain; {each.needless} possible in vain"]
    for kind in _MISTAKES:
        if paths := sorted(path.rpartition("site-packages/")[2] for path in getattr(each, kind)):
            lines += [f"  {kind.replace('_', ' ')}: {len(paths)}", *(f"    {path}" for path in paths)]
    return "\n".join([*lines, f"  {each.complaint}"] if each.complaint else lines)


def totals(scores):
    mapped, certain = sum(each.mapped for each in scores), sum(each.certain for each in scores)
    lines = [f"{len(scores)} packages, {mapped} mapped files: {share_listed(scores):.2%} listed, {certain} as certain"]
    for kind in _MISTAKES:
        counts = [len(paths) for each in scores if (paths := getattr(each, kind))]
        lines.append(f"{kind.replace('_', ' ')}: {sum(counts)} in {len(counts)} packages")
    lines.append(f"possible in vain: {sum(each.needless for each in scores)}")
    lines.append(f"audits that did not pass: {sum(bool(each.complaint) for each in scores)}")
    outcome = "is met" if meets_the_goal(scores) else "is missed"
    return "\n".join([*lines, f"The goal ({LEAST_LISTED:.0%} listed, and no grave miss) {outcome}."])


def main(arguments):
    group, names = (arguments[0], arguments[1:]) if arguments and arguments[0] in GROUPS else ("tuning", arguments)
    known = packages(group)
    if unknown := set(names) - {name for module in known for name in (module, module.partition(".")[0])}:
        sys.exit(f"not in {group}: {' '.join(sorted(unknown))}\nchoose from: {' '.join(known)}")
    scores = []
    for module, install in known.items():
        if not names or module in names or module.partition(".")[0] in names:
            scores.append(score(module, install))
            print(describe(scores[-1]), flush=True)
    print(f"\n{totals(scores)}")
    return 0 if meets_the_goal(scores) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
