"""``auditor.audit()``"""

import gc
import inspect
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from typing import get_type_hints

import pytest

from auditor import AuditError, audit
from auditor.config.keywords import AuditKeywords
from auditor.config.options import Options
from tests.support.command import HEALTHY, MASKED, SAMPLES, TWO_OPENMP


def test_a_report_is_frozen_and_survives_pickling(capfd):
    report = audit(MASKED, bindings=True, workers=2)
    assert pickle.loads(pickle.dumps(report)) == report
    assert not report.passed
    with pytest.raises(AttributeError):
        report.findings[0].severity = "note"
    assert capfd.readouterr() == ("", "")


def test_audits_and_their_errors_cross_a_process_pool():
    with ProcessPoolExecutor(1) as pool:
        assert [report.passed for report in pool.map(audit, [HEALTHY, TWO_OPENMP])] == [True, False]
        with pytest.raises(AuditError, match=r"nowhere\.so: No such file"):
            pool.submit(audit, "nowhere.so").result()


def test_the_collector_is_left_as_it_was_even_by_an_error():
    with pytest.raises(AuditError):
        audit("nowhere.so")
    assert gc.isenabled()


def test_targets_may_be_paths_text_or_lists():
    assert audit(HEALTHY, str(MASKED)) == audit([HEALTHY, MASKED])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"fail_onn": "note"}, "did you mean 'fail_on'"),
        ({"fail_on": "Warning"}, "did you mean 'warning'"),
        ({"workers": 0}, "workers"),
        ({"env": ["A=1"]}, "env"),
        ({"load": "a\0b"}, "a"),
    ],
)
def test_a_bad_option_raises_the_one_family_of_errors(options, said):
    with pytest.raises(AuditError, match=said):
        audit(HEALTHY, **options)


def test_no_answer_is_carried_over_from_an_earlier_audit(build):
    app = build.library("libapp.so", needs=["libdep.so"], runpath="$ORIGIN")
    assert not audit(app).passed
    build.library("libdep.so")
    assert audit(app).passed


def test_many_audits_do_not_pile_up_open_files():
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(30):
        audit(SAMPLES)
    assert len(os.listdir("/proc/self/fd")) - before <= 512


def test_an_editor_is_shown_every_option_and_the_other_functions_take_the_same():
    hints = get_type_hints(audit)
    parameters = inspect.signature(audit).parameters.values()
    shown = {each.name: hints[each.name] for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert shown.pop("executor")  # Only audit() has parts to send away.
    assert shown == get_type_hints(AuditKeywords)
    assert set(shown) == {*Options.__struct_fields__, "settings", "progress"}
