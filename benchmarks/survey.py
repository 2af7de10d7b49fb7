"""Audit popular wheels and this machine's own files: ``python -m benchmarks.survey`` prints what was found.

Each error in a folder is held against the real loader, by ``ldd -r`` on its first target.
"""

import subprocess
from collections import Counter
from pathlib import Path

from auditor import Finding, Report, audit
from tests.support.real import ROOT, wheels

PACKAGES = """
    av catboost cryptography ctranslate2 cvxopt duckdb faiss-cpu grpcio h5py jaxlib lightgbm llvmlite lxml matplotlib
    mxnet==1.9.1 netCDF4 numba numexpr numpy onnxruntime opencv-python-headless paddlepaddle pandas pillow
    polars-runtime-32 protobuf psycopg2-binary pyarrow pyproj pyscf pyzmq rasterio scikit-image scikit-learn scipy
    sentencepiece shapely spacy statsmodels tables tensorflow-cpu tokenizers torch==2.13.0 xgboost-cpu
"""
FOLDERS = ("/usr/lib", "/usr/bin")


def main() -> None:
    if not (folder := ROOT / "survey").exists():
        wheels(PACKAGES)(folder)
    paths = sorted(folder.glob("*.whl"))
    _show(f"{len(paths)} wheels", [audit(path, clean_env=True) for path in paths])
    for name in FOLDERS:
        _show(name, [audit(name, clean_env=True)])


def _show(title: str, reports: list[Report]) -> None:
    findings = [finding for report in reports for finding in report.findings]
    counts = dict(Counter(finding.severity for finding in findings))
    entry_points, unread = (sum(len(getattr(report, name)) for report in reports) for name in ("processes", "errors"))
    print(f"{title}: {entry_points:,} entry points, {unread} files not audited, {counts}")
    for finding in findings:
        print(f"  {finding.severity} {finding.rule}{_confirmation(finding)}: {finding.message} [{finding.targets[0]}]")


def _confirmation(finding: Finding) -> str:
    if finding.severity != "error" or not Path(finding.targets[0]).exists():
        return ""
    said = subprocess.run(["ldd", "-r", finding.targets[0]], capture_output=True, text=True).stdout
    is_confirmed = all(symbol in said for symbol in finding.symbols) if finding.symbols else "not found" in said
    return " (the loader agrees)" if is_confirmed else " (NOT CONFIRMED)"


if __name__ == "__main__":
    main()
