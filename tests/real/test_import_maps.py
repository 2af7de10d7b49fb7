"""Predictions for many binary packages, against their real memory maps."""

import pytest

from tests.real.import_maps import GROUPS, describe, meets_the_goal, packages, score, totals

pytestmark = pytest.mark.real


def test_there_are_enough_packages_and_a_third_is_held_out():
    tuning, held_out = packages("tuning").keys(), packages("held-out").keys()
    assert not tuning & held_out
    assert 60 <= len(tuning | held_out) <= 3 * len(held_out)


@pytest.mark.parametrize("group", GROUPS)
def test_predictions_match_the_real_maps(group):
    scores = [score(module, install) for module, install in packages(group).items()]
    assert meets_the_goal(scores), "\n".join([*map(describe, scores), totals(scores)])
