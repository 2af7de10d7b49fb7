"""Write the bodies of small programs, and read what their recordings say."""

from pathlib import Path

import yaml
from msgspec.structs import replace

from auditor import audit, record

FORBID = "{version: 1, rules: [{id: bad, severity: error, forbid: {name: bad.so}, message: It is loaded.}]}"


def opens(name, flags="RTLD_NOW"):
    return f'dlopen("{name}", {flags});'


def saved(*command, **options):
    """The file that a recording saves, which must replay to the same report."""
    report = record(command, save="run.yaml", **options).report
    assert replace(audit(scenario="run.yaml"), run=report.run) == report  # The options are now in the file.
    return yaml.safe_load(Path("run.yaml").read_text())


def loads(*command):
    return saved(*command).get("loads", [])


def files(report):
    """For each process, the files that are not the system's."""
    return {each.target: [file.name for file in each.objects if not file.system] for each in report.processes}


def reasons(report):
    """Why the audit is incomplete."""
    return " ".join(f"{each.target}: {each.message}" for each in report.errors)


def is_caught(*command):
    """Whether a rule against ``bad.so`` fails an audit that is otherwise complete."""
    Path("forbid.yaml").write_text(FORBID)
    report = record(command, rules="forbid.yaml").report
    assert not report.errors, reasons(report)
    return [finding.rule for finding in report.failing] == ["bad"]
