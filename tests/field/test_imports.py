"""The field's Python cases as `linkaudit imports` sees them. Each command becomes a script, which is never run."""

import os

import pytest

from tests.field.cases import chosen
from tests.field.scoring import import_verdict

pytestmark = pytest.mark.real

CASES = [
    case
    for case in chosen(["first"])
    if '/bin/python -c "' in case.healthy and (not case.large or os.environ.get("LINKAUDIT_FIELD") == "all")
]
NEEDS_A_RUN = {"pyarrow-tensorflow"}
"""The state that is torn there lies dormant in healthy processes too."""


@pytest.mark.parametrize("run", [False, True], ids=["read", "run"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_case(case, run):
    for side in case.sides:
        result = import_verdict(case, side, run)
        assert result.right == (run or side == "healthy" or case.id not in NEEDS_A_RUN), f"{side}: {result.said}"
