"""The coverage rule on LLVM's real profile runtime. tests/rules covers GCC's."""

import pytest

from auditor import audit
from tests.real.runtimes import debian, packaged
from tests.support.trial import Trial, verdicts

pytestmark = pytest.mark.real

COUNTER = 'long counter __attribute__((section("__llvm_prf_cnts"))); void run(void) { counter++; }'


def test_a_library_that_writes_a_profile(build):
    flags = ["-s", "-u__llvm_profile_runtime", debian("libclang-rt-14-dev", "libclang_rt.profile-x86_64.a")]
    trial = Trial(build, build.library("libapp.so", COUNTER, flags=flags))
    assert trial.run().status == 0
    assert (build.root / "default.profraw").exists()
    assert trial.verdicts() == ["coverage-build"]


def test_a_compiler_only_knows_the_names():
    assert "coverage-build" not in verdicts(audit(packaged("zoo", "llvmlite/binding/libllvmlite.so")))
