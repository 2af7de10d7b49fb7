"""The first cure of each broken set-up is carried out for real, and the fault must be gone."""

import json
import os
import re
import shlex
import shutil
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from tests.field.cases import GROUPS, chosen
from tests.field.installs import uv_variables
from tests.field.scoring import audit, run, surprise
from tests.support.system import in_private_system

pytestmark = pytest.mark.real

CASES = [
    case
    for case in chosen(GROUPS)
    if case.broken and not case.missed and (not case.large or os.environ.get("LINKAUDIT_FIELD") == "all")
]


def cures(case, quick=True):
    """Those of the first finding."""
    return json.loads(audit(case, "broken", quick).stdout)["findings"][0]["cures"]


def cured_run(case, cure):
    """The broken command, after what the cure says to paste, and with the import that it says to put first."""
    env, words = case.command(case.broken)
    if cure["order"]:
        words[words.index("-c") + 1] = f"import {cure['order'][0]}; {words[words.index('-c') + 1]}"
    exports = [f"export {shlex.quote(each)}" for each in env]
    # A package manager must not run under the variables that break the command.
    paste = [cure["command"] or ":"]
    steps = [*exports, *paste] if cure["env"] else [*paste, *exports]
    script = "\n".join([*steps, f"exec {case.under} {shlex.join(words)}"])
    shell = ["env", *uv_variables(), "CONDA_ALWAYS_YES=true", "MAMBA_ALWAYS_YES=true", "bash", "-ec", script]
    return run(*(in_private_system(shell) if "sudo " in script else shell))


def assert_works(result, cure):
    assert result.returncode == 0, f"{cure}\n{result.stdout[-900:]}{result.stderr[-900:]}"


@contextmanager
def own_copy(case):
    """The same case, in folders that can be changed."""
    installs = {name: each if each.recipe else replace(each, copy=case.id) for name, each in case.install.items()}
    copy = replace(case, id=f"{case.id}.cured", install=installs, build=case.build and f"{case.build}\n# to be cured")
    try:
        yield copy
    finally:
        folders = [each.folder() for each in installs.values() if each.copy]
        for folder in {*(copy.command("$built").words if copy.build else ()), *folders}:
            shutil.rmtree(folder)
            os.remove(os.path.join(os.path.dirname(folder), f".{os.path.basename(folder)}.fetched"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_the_first_cure_works_and_so_do_the_other_proven_ones(case):
    cure, *others = cures(case)
    for other in others:
        if other["simulated"] and (other["env"] or other["order"]):
            assert_works(cured_run(case, other), other)
    if case.by_hand:
        assert re.search(case.by_hand, cure["text"]), cure
        assert surprise(replace(case, healthy=case.cured or case.healthy), "healthy") is None
        return
    assert cure["command"] or cure["order"], cure
    if cure["kind"] in ("package", "edit") and "sudo " not in cure["command"]:
        with own_copy(case) as copy:
            result = cured_run(copy, cure := cures(copy, quick=False)[0])
    else:
        result = cured_run(case, cure)
    assert_works(result, cure)
