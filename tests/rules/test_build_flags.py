"""Rules about how a file was built: the real effect, the finding on a stripped file, and a healthy twin."""

import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from auditor import audit
from tests.support.patching import overwrite
from tests.support.trial import Trial, verdicts


@pytest.mark.parametrize(("flags", "findings"), [(["--coverage"], ["coverage-build"]), ([], [])])
def test_coverage_counters(build, flags, findings):
    trial = Trial(build, build.library("libapp.so", "void run(void) {}", flags=["-s", *flags]))
    assert trial.run().status == 0
    assert bool(list(build.root.glob("*.gcda"))) == bool(findings)
    assert trial.verdicts() == findings


@pytest.mark.parametrize(("keyword", "findings"), [("execstack", ["executable-stack"]), ("noexecstack", [])])
def test_executable_stack(build, keyword, findings):
    trial = Trial(build, build.library("libapp.so", flags=["-s", "-z", keyword]))
    granted_or_refused = re.search(r" rwxp .*\[stack\]|cannot enable executable stack", trial.run().output)
    assert bool(granted_or_refused) == bool(findings)
    assert trial.verdicts() == findings


class TestFastMath:
    SOURCE = r"""
        #include <stdio.h>
        void run(void) { volatile double tiny = 1e-308; printf("flushed=%d\n", tiny / 100 == 0); }
    """

    def startup_file(self):
        """What GCC before 13 links into a shared library under -ffast-math."""
        return subprocess.check_output(["gcc", "-print-file-name=crtfastmath.o"], text=True).strip()

    @pytest.mark.parametrize("linking", [[], ["-Wl,-z,pack-relative-relocs"]])
    def test_loading_it_changes_the_arithmetic_of_its_neighbours(self, build, linking):
        fast = build.library("libfast.so", flags=["-s", self.startup_file(), *linking])
        trial = Trial(build, fast, build.library("libexact.so", self.SOURCE))
        assert trial.run().values("flushed") == [1]
        assert trial.verdicts() == ["fast-math"]

    def test_among_many_constructors_that_only_relocations_name(self, build):
        """That is how LLVM's linker writes them."""
        many = "".join(f"__attribute__((constructor)) static void start{i}(void) {{}}" for i in range(100))
        fast = build.library("libfast.so", many, flags=[self.startup_file()])
        with fast.open("rb") as file:
            array = ELFFile(file).get_section_by_name(".init_array")
        overwrite(fast, array["sh_offset"], bytes(array["sh_size"]))
        trial = Trial(build, fast, build.library("libexact.so", self.SOURCE))
        assert trial.run().values("flushed") == [1]
        assert trial.verdicts() == ["fast-math"]

    def test_a_function_that_sets_the_mode_on_request_does_not(self, build):
        source = "void go_fast(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }"
        trial = Trial(
            build, build.library("libfast.so", source, flags=["-O2"]), build.library("libexact.so", self.SOURCE)
        )
        assert trial.run().values("flushed") == [0]
        assert trial.verdicts() == []

    def test_a_program_may_choose_it_for_itself(self, build):
        assert verdicts(audit(build.program("app", flags=[self.startup_file()]))) == []


class TestStaticTls:
    def library(self, build, name, size, model="initial-exec"):
        source = f"static __thread char block[{size}]; char *address(void) {{ return block; }}"
        return build.library(name, source, flags=["-s", f"-ftls-model={model}"])

    @pytest.mark.parametrize(
        ("sizes", "model", "fits"),
        [
            ([4096], "initial-exec", False),
            ([1024, 1024], "initial-exec", False),
            ([1024], "initial-exec", True),
            ([1600], "initial-exec", True),
            ([1800], "initial-exec", False),
            ([65536], "global-dynamic", True),
        ],
    )
    def test_against_the_spare_room(self, build, sizes, model, fits):
        trial = Trial(build, *(self.library(build, f"lib{i}.so", size, model) for i, size in enumerate(sizes)))
        assert ("cannot allocate memory in static TLS block" not in trial.run().output) == fits
        assert trial.verdicts() == ([] if fits else ["static-tls"])

    def test_the_owner_of_the_variable_pays(self, build):
        owner = build.library("libowner.so", "__thread char block[4096];")
        source = "extern __thread char block[]; char *address(void) { return block; }"
        user = build.library("libuser.so", source, needs=[owner], runpath="$ORIGIN", flags=["-ftls-model=initial-exec"])
        trial = Trial(build, user)
        assert "static TLS block" in trial.run().output
        assert trial.verdicts() == ["static-tls"]

    def test_a_preload_or_a_tunable_makes_room(self, build):
        library = self.library(build, "libapp.so", 4096)
        for env in ({"LD_PRELOAD": library}, {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192"}):
            trial = Trial(build, build.library("libuser.so", needs=[library], runpath="$ORIGIN"), **env)
            assert trial.run().status == 0
            assert trial.verdicts() == []


class TestSearchPath:
    @pytest.mark.parametrize("tag", ["rpath", "runpath"])
    @pytest.mark.parametrize(("entry", "unsafe"), [(".", True), ("", True), ("../work", True), ("${ORIGIN}/x", False)])
    def test_the_working_folder_decides_what_loads(self, build, tag, entry, unsafe):
        meant, stray = build.library("lib/libdep.so"), build.library("work/libdep.so")
        trial = Trial(build, build.library("libapp.so", needs=[meant], **{tag: f"{entry}:$ORIGIN/lib"}))
        assert (stray if unsafe else meant) in trial.run(cwd=stray.parent).mapped
        assert trial.verdicts() == (["search-path-unsafe"] if unsafe else [])

    @pytest.mark.parametrize(("folder", "findings"), [("cuda/lib64/stubs", ["search-path-unsafe"]), ("cuda/lib64", [])])
    def test_a_cuda_stub_is_loaded(self, build, folder, findings):
        driver = build.library(f"{folder}/libcuda.so.1")
        trial = Trial(build, build.library("libapp.so", needs=[driver], runpath=f"$ORIGIN/{folder}"))
        assert driver in trial.run().mapped
        assert trial.verdicts() == findings
