"""What a recording learns from real runs of small programs."""

import os
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor import audit
from auditor.api.record import record
from tests.support.system import interpreter_of

STAY = "usleep(500000)"
"""Long enough to be seen in /proc."""


def opens(name, flags="RTLD_NOW"):
    return f'dlopen("{name}", {flags});'


def saved(*command, **options):
    """The file that a recording saves, which must replay to the same report."""
    report = record(command, save="run.yaml", **options).report
    assert audit(scenario="run.yaml") == report
    return yaml.safe_load(Path("run.yaml").read_text())


def loads(*command):
    return saved(*command).get("loads", [])


def files(report):
    """For each process, the files that are not the system's."""
    return {each.target: [file.name for file in each.objects if not file.system] for each in report.processes}


class TestLoads:
    @pytest.mark.parametrize(
        ("flags", "expected"),
        [
            ("RTLD_NOW", [{}]),
            ("RTLD_LAZY", [{"lazy": True}]),
            ("RTLD_NOW | RTLD_GLOBAL", [{"mode": "global"}]),
            ("RTLD_NOW | RTLD_DEEPBIND", [{"mode": "deepbind"}]),
            ("RTLD_NOW | RTLD_DEEPBIND | RTLD_GLOBAL", [{"mode": "deepbind"}, {"mode": "global"}]),
        ],
    )
    @pytest.mark.parametrize("linking", [[], ["-Wl,-Bsymbolic"]])
    def test_modes(self, build, program, flags, expected, linking):
        build.library("my lib.so", soname=None, needs=["libm.so.6"], flags=linking)
        assert loads(program(opens("./my lib.so", flags))) == [{"path": "./my lib.so"} | each for each in expected]

    def test_a_loaded_library_is_promoted_in_its_turn(self, build, program):
        build.library("a.so"), build.library("b.so")
        app = program(opens("./a.so") + opens("./b.so") + opens("a.so", "RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL"))
        assert loads(app) == [{"path": "./a.so"}, {"path": "./b.so"}, {"path": "./a.so", "mode": "global"}]

    def test_a_constructors_load_has_its_caller_and_comes_before_the_global_scope_grows(self, build, program):
        build.library("private/inner.so")
        source = 'void *dlopen(); __attribute__((constructor)) void start(void) { dlopen("inner.so", 2); }'
        build.library("outer.so", source, runpath="$ORIGIN/private")
        assert loads(program(opens("./outer.so", "RTLD_NOW | RTLD_GLOBAL"))) == [
            {"path": "./outer.so"},
            {"name": "inner.so", "caller": "./outer.so"},
            {"path": "./outer.so", "mode": "global"},
        ]

    @pytest.mark.parametrize("name", ["./a.so", "libm.so.6"])
    def test_asking_whether_a_library_is_loaded_loads_nothing(self, build, program, name):
        build.library("a.so")
        assert loads(program(opens(name, "RTLD_NOW | RTLD_NOLOAD"))) == []

    def test_another_namespace_is_left_out(self, build, program):
        build.library("a.so", needs=["libm.so.6"]), build.library("b.so")
        assert loads(program('dlmopen(LM_ID_NEWLM, "./a.so", RTLD_NOW);' + opens("./b.so"))) == [{"path": "./b.so"}]

    def test_a_deleted_library_is_named_and_left_out(self, build, program):
        build.library("jit.so")
        recording = record([program(opens("./jit.so") + 'unlink("jit.so")')])
        assert (recording.lost, files(recording.report)) == (("./jit.so",), {"app": ["app"]})


class TestFailures:
    @pytest.mark.parametrize(
        ("fault", "rule"), [({"needs": ["libabsent.so"]}, "library-missing"), ({"calls": ["absent"]}, "symbol-missing")]
    )
    def test_a_failed_load_fails_the_gate_only_if_the_command_fails(self, build, program, fault, rule):
        build.library("bad.so", **fault)
        assert record([program(opens("./bad.so"))]).report.passed
        report = record([program(opens("./bad.so") + "exit(1)")]).report
        assert [finding.rule for finding in report.failing] == [rule]

    def test_a_probe_for_an_absent_library_is_listed_once_and_never_fails(self, program):
        report = record([program(opens("libabsent.so") * 3 + "exit(1)")]).report
        assert report.passed
        assert [each.name for each in report.processes[0].missing] == ["libabsent.so"]

    def test_a_program_that_cannot_start(self, program):
        recording = record([program("", needs=["libabsent.so"])])
        assert recording.status == 127
        assert [finding.rule for finding in recording.report.failing] == ["library-missing"]

    def test_a_crash_in_a_constructor(self, build, program):
        build.library("a.so", "__attribute__((constructor)) void start(void) { *(volatile int *) 0 = 1; }")
        recording = record([program(opens("./a.so"))])
        assert (recording.status, files(recording.report)) == (-signal.SIGSEGV, {"app": ["app", "a.so"]})


class TestUnloading:
    def test_files_that_were_never_together_stay_apart(self, build, program):
        build.library("a.so"), build.library("b.so")
        report = record([program('dlclose(dlopen("./a.so", RTLD_NOW));' + opens("./b.so"))]).report
        assert files(report) == {"app": ["app", "b.so"], "app, until it unloads a.so": ["app", "a.so"]}

    @pytest.mark.parametrize("then", ["", opens("./a.so")])
    def test_closing_at_the_end_or_opening_again_makes_one_process(self, build, program, then):
        build.library("a.so")
        report = record([program('dlclose(dlopen("./a.so", RTLD_NOW));' + then)]).report
        assert files(report) == {"app": ["app", "a.so"]}

    def test_a_need_that_cannot_be_unloaded_stays_global(self, build, program):
        kept = build.library("kept.so", defines=["helper"], flags=["-Wl,-z,nodelete"])
        build.library("a.so", needs=[kept], runpath="$ORIGIN"), build.library("b.so", calls=["helper"])
        report = record([program('dlclose(dlopen("./a.so", RTLD_NOW | RTLD_GLOBAL));' + opens("./b.so"))]).report
        assert files(report)["app"] == ["app", "kept.so", "b.so"]
        assert report.passed


class TestProcesses:
    def test_a_fork_has_its_parents_files_and_an_exec_has_none(self, build, program):
        for name in "abcd":
            build.library(f"{name}.so")
        program(opens("./d.so"), name="next")
        child = f'if (!fork()) {{ {opens("./b.so")} execl("./next", "./next", NULL); }} wait(NULL);'
        assert files(record([program(opens("./a.so") + child + opens("./c.so"))]).report) == {
            "app": ["app", "a.so", "c.so"],
            "fork of app": ["app", "a.so", "b.so"],
            "next": ["next", "d.so"],
        }

    def test_shells_tools_and_identical_workers_are_folded(self, build, program):
        build.library("a.so")
        program(opens("./a.so"))
        assert files(record(["sh", "-c", "ls; ldd ./app; ./app; ./app; date"]).report) == {"app": ["app", "a.so"]}

    @pytest.mark.parametrize("body", ["", STAY])
    def test_a_wrappers_loader_variables_are_learnt(self, build, program, body):
        need, preload = build.library("lib/libneed.so"), build.library("pre.so")
        program(body, needs=[need])
        script = f"LD_LIBRARY_PATH={need.parent} LD_PRELOAD={preload} exec ./app"
        assert saved("sh", "-c", script)["env"] == {"LD_LIBRARY_PATH": "./lib", "LD_PRELOAD": "./pre.so"}

    def test_a_wrappers_folder_and_name_for_the_program_are_seen_through(self, build, program):
        build.library("sub/a.so")
        program(opens("./a.so") + STAY, name="sub/app")
        content = saved("bash", "-c", "cd sub; OMP_NUM_THREADS=3 exec -a alias ./app")
        assert (content["host"], content["cwd"], content["env"]) == ("./sub/app", "./sub", {"OMP_NUM_THREADS": "3"})
        assert content["loads"][0]["path"] == "./sub/a.so"

    @pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
    @pytest.mark.parametrize("uses_environ", ["", "environ[0][0] += 0;"])
    def test_the_processs_own_settings_are_learnt(self, program, linking, uses_environ):
        body = f'{uses_environ} setenv("KMP_DUPLICATE_LIB_OK", "True", 1); setenv("TOKEN", "secret", 1); {STAY}'
        assert loads(program(body, flags=[linking])) == [{"set": {"KMP_DUPLICATE_LIB_OK": "True"}}]

    def test_the_loader_as_the_command(self, build, program):
        program("", needs=[build.library("lib/libneed.so")])
        report = record([interpreter_of("./app"), "--library-path", "lib", "./app"]).report
        assert files(report) == {"app": ["app", "libneed.so"]}


class TestSaving:
    def test_only_variables_of_linking_and_threads_are_saved(self, program, monkeypatch):
        for name, value in {"TOKEN": "secret", "OMP_NUM_THREADS": "2", "LD_DEBUG": "all"}.items():
            monkeypatch.setenv(name, value)
        record([program(""), "--password=secret"], save="run.yaml")
        text = Path("run.yaml").read_text()
        assert "secret" not in text
        assert yaml.safe_load(text)["env"] == {"OMP_NUM_THREADS": "2"}

    def test_options_reach_the_command_and_the_file(self, program, monkeypatch):
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
        app = program('exit(getenv("OMP_NUM_THREADS") || !getenv("MKL_NUM_THREADS"))')
        options = {"clean_env": True, "env": {"MKL_NUM_THREADS": 3}, "expect": {"openmp": "none"}}
        assert record([app], **options).status == 0
        content = saved(app, **options)
        assert (content["env"], content["expect"]) == ({"MKL_NUM_THREADS": "3"}, {"openmp": "none"})

    def test_a_moved_project_replays_with_its_own_files(self, build, program, tmp_path_factory):
        build.library("lib/a.so")
        saved(program(opens("a.so")), env={"LD_LIBRARY_PATH": build.root / "lib"})
        moved = shutil.copytree(build.root, tmp_path_factory.mktemp("other") / "checkout")
        (process,) = audit(scenario=moved / "run.yaml").processes
        assert [each.path for each in process.objects if not each.system] == [f"{moved}/app", f"{moved}/lib/a.so"]


PLAYER = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i += 2) dlopen(argv[i], atoi(argv[i + 1]));
    for (int i = 1; i < argc; i += 2) {
        int (*ask)(void) = dlsym(dlopen(argv[i], RTLD_NOW), "ask");
        printf("%s/lib%d.so\n", getenv("PWD"), ask());
    }
}
"""


def test_random_runs_replay_to_the_providers_that_really_answered(build):
    source = "int who(void) {{ return {}; }} int ask(void) {{ return who(); }}"
    libraries = [str(build.library(f"lib{number}.so", source.format(number))) for number in range(4)]
    player = build.program("player", PLAYER)
    flags = [os.RTLD_NOW | mode for mode in (0, os.RTLD_GLOBAL, os.RTLD_DEEPBIND, os.RTLD_GLOBAL | os.RTLD_DEEPBIND)]

    @settings(max_examples=25)
    @given(st.lists(st.tuples(st.sampled_from(libraries), st.sampled_from(flags)), min_size=2, max_size=7))
    def check(calls):
        with (build.root / "answers").open("w+") as answers:
            words = [str(word) for call in calls for word in call]
            report = record([player, *words], stdout=answers, env={"PWD": build.root}, bindings=True).report
            answers.seek(0)
            real = dict(zip(words[::2], answers.read().splitlines(), strict=True))
        assert {each.consumer: each.provider for each in report.processes[0].bindings if each.symbol == "who"} == real

    check()
