"""``--any-order``, against real imports in every order."""

from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor import AuditError
from auditor.inputs.python.orders import distinct_orders
from tests.support.command import json_of, linkaudit

OPEN_GLOBALLY = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/{}', ctypes.RTLD_GLOBAL)"


def with_library(env, name, version, defines):
    """A package whose module needs a version of libshared.so.1, and brings that."""
    script = " ".join(f"V{index} {{ global: {symbol}; }};" for index, symbol in enumerate(defines))
    library = env.library(f"{name}/libshared.so.1", defines=defines, versions=script)
    env.extension(f"{name}/core", calls=[defines[version]], needs=[library], runpath="$ORIGIN")
    env.module(f"{name}/__init__.py", "from . import core")


def provider(env, name, symbol):
    env.library(f"{name}/lib{name}.so", defines=[symbol])
    env.module(f"{name}/__init__.py", OPEN_GLOBALLY.format(f"lib{name}.so"))


def verdict_on(order, report):
    """That of the one listed order that stands for this one."""
    (listed,) = (
        each
        for each in report.import_orders
        if all(order.index(first) < order.index(second) for first, second in each.pairs)
    )
    return listed.safe


def test_every_order_gets_the_verdict_of_a_real_run(env):
    with_library(env, "old", 0, ["first"])
    with_library(env, "new", 1, ["first", "second"])
    provider(env, "base", "shared")
    env.extension("plugin", calls=["shared"])
    modules = ("new", "old", "base", "plugin")
    report = env.audit(*modules, any_order=True)
    assert env.audit(*modules).passed
    assert not report.passed
    assert len(report.import_orders) == 4
    for order in permutations(modules):
        assert verdict_on(order, report) == env.imports_cleanly(*order), order


def test_a_library_that_another_module_brings_makes_a_pair(env):
    with_library(env, "owner", 0, ["first"])
    env.extension("guest", needs=["libshared.so.1"])
    report = env.audit("owner", "guest", any_order=True)
    assert [(each.modules, each.rules) for each in report.import_orders] == [
        (("owner", "guest"), ()),
        (("guest", "owner"), ("library-missing",)),
    ]
    assert env.imports_cleanly("owner", "guest")
    assert not env.imports_cleanly("guest", "owner")


def test_two_modules_that_compete_for_a_third_make_a_pair(env):
    provider(env, "one", "shared")
    provider(env, "two", "shared")
    env.extension("user", calls=["shared"])
    assert len(env.audit("one", "two", "user", any_order=True).import_orders) == 6


def test_modules_that_do_not_interact_are_tried_once(env):
    names = [f"m{index}" for index in range(12)]
    for name in names[1:]:
        env.extension(name)
    provider(env, names[0], "unwanted")
    report = env.audit(*names, any_order=True)
    assert report.passed
    assert [(each.modules, each.pairs) for each in report.import_orders] == [(tuple(names), ())]


def test_too_many_orders_are_refused(env):
    for index in range(7):
        env.module(f"m{index}.py", f"import os\nos.environ['OMP_NUM_THREADS'] = '{index + 1}'")
    with pytest.raises(AuditError, match="limit of 720 orders"):
        env.audit([f"m{index}" for index in range(7)], any_order=True)


def test_the_command_says_which_order_breaks_and_why(env):
    with_library(env, "old", 0, ["first"])
    with_library(env, "new", 1, ["first", "second"])
    arguments = ("imports", "new", "old", "--any-order", "--python", env.folder)
    result = linkaudit(*arguments)
    assert result.returncode == 1
    assert "  no conflict found  new, old\n  breaks             old, new  (version-missing)\n" in result.stdout
    report = json_of(*arguments)
    assert [finding["targets"] for finding in report["findings"]] == [[report["import_orders"][1]["target"]]]


@given(st.sets(st.sampled_from(list(combinations("abcde", 2)))))
def test_each_permutation_is_stood_for_exactly_once(pairs):
    def arrangement(order):
        return frozenset(pair for pair in pairs if order.index(pair[0]) < order.index(pair[1]))

    orders = list(distinct_orders("abcde", sorted(pairs)))
    assert orders[0] == tuple("abcde")
    assert len(orders) == len(set(map(arrangement, orders)))
    assert set(map(arrangement, orders)) == set(map(arrangement, permutations("abcde")))


def test_an_environment_that_passes_points_to_the_pairs_that_it_did_not_try(env):
    with_library(env, "old", 0, ["first"])
    with_library(env, "new", 1, ["first", "second"])
    alone = linkaudit(env.folder)
    assert alone.returncode == 0
    assert "linkaudit imports --all" in alone.stdout
    pairs = linkaudit("imports", "old", "new", "--all", env={"VIRTUAL_ENV": str(env.folder)}).stdout
    assert "import new before old  (otherwise error: " in pairs
    assert f"Python:{env.python}" in "".join(pairs.split())


@pytest.mark.parametrize("options", [{"any_order": True}, {"all": True}])
def test_workers_share_the_orders_and_change_nothing(env, options):
    names = ["first", "second", "third"]
    for version, name in enumerate(names):
        with_library(env, name, version, names[: version + 1])
    alone = env.audit(*names, **options)
    assert alone.failing[0].cures[0].simulated
    assert env.audit(*names, jobs=3, **options) == alone
