"""Each kind of evidence that two builds of one library harm a process: the real harm, the error, and a healthy twin."""

import signal

import pytest

from auditor import audit, record
from tests.support.trial import HOST, Trial, verdicts

PRINT = "\n#include <stdio.h>\n#include <stdlib.h>\n"
METHODS = [f"_ZN4acme5Table4get{index}Ev" for index in range(6)]
FUNCTIONS = [f"acme_get{index}" for index in range(9)]


def getters(names, field):
    """Functions that read one field of a table. Each field makes code of another size."""
    padding = '__asm__("nop; nop; nop; nop");' * field
    return "".join(f"int {name}(int *table) {{ {padding} return table[{field}]; }}" for name in names)


def caller(names, field=1):
    """It fills in the field that its own build reads, and prints how many of the functions find it."""
    calls = " + ".join(f"{name}(table)" for name in names)
    declared = "".join(f"int {name}(int *);" for name in names)
    body = f'int table[2] = {{0}}; table[{field}] = 1; printf("right=%d\\n", {calls});'
    return f"{PRINT}{declared} void run(void) {{ {body} }}"


def builds(build, names, their_names=None, their_field=0):
    theirs = build.library("libacme.so.1", getters(their_names or names, their_field))
    ours = build.library("libacme.so.2", getters(names, 1))
    return theirs, build.library("libuser.so", caller(names), needs=[ours], runpath="$ORIGIN")


def ahead(build, how, theirs, user):
    if how == "link order":
        return Trial(build, build.library("libapp.so", needs=[theirs, user], runpath="$ORIGIN"))
    return Trial(build, user, LD_PRELOAD=theirs) if how == "preload" else Trial(build, f"global:{theirs}", user)


@pytest.mark.parametrize("how", ["global", "preload", "link order"])
class TestHoweverTheOtherGotAhead:
    def test_cxx_code_of_another_build(self, build, how):
        trial = ahead(build, how, *builds(build, METHODS))
        assert trial.run().values("right") == [0]
        (finding,) = trial.audit().findings
        assert (finding.rule, finding.severity) == ("symbol-clash", "error")
        assert all(name in finding.message for name in ("libacme.so.1", "libacme.so.2", "acme::Table::get0()"))

    def test_one_build_under_two_names_is_harmless(self, build, how):
        names = METHODS + FUNCTIONS
        trial = ahead(build, how, *builds(build, names, their_field=1))
        assert trial.run().values("right") == [len(names)]
        assert trial.verdicts() == []

    def test_a_caller_that_reaches_both_builds(self, build, how):
        trial = ahead(build, how, *builds(build, FUNCTIONS, their_names=FUNCTIONS[:5]))
        assert trial.run().values("right") == [4]
        assert trial.verdicts() == ["symbol-clash"]


def test_a_c_interface_that_moves_whole_is_no_error(build):
    theirs = build.library("libacme.so.1", getters(FUNCTIONS, 1), flags=["-O2"])
    user = build.library(
        "libuser.so", caller(FUNCTIONS), needs=[build.library("libacme.so.2", getters(FUNCTIONS, 1))], runpath="$ORIGIN"
    )
    trial = Trial(build, f"global:{theirs}", user)
    assert trial.run().values("right") == [len(FUNCTIONS)]
    assert (trial.verdicts(), trial.audit().passed) == (["symbol-captured"], True)


@pytest.mark.parametrize(("size", "beyond", "found"), [(1, 7, ["symbol-clash"]), (2, 1, ["symbol-captured"])])
def test_a_variable_of_another_size(build, size, beyond, found):
    data = f".data; .globl level; .type level, %object; .size level, {4 * size}; level: .fill {size}, 4, 1; .long 7"
    theirs = build.library("libtheirs.so", f'__asm__("{data}");')
    ours = build.library("libours.so", PRINT + 'int level[2] = {1, 1}; void run() { printf("last=%d\\n", level[1]); }')
    trial = Trial(build, f"global:{theirs}", ours)
    assert trial.run().values("last") == [beyond]
    assert trial.verdicts() == found


@pytest.mark.parametrize(("package", "found"), [("first", []), ("second", ["symbol-clash"])])
def test_what_a_python_package_does_to_itself_is_no_finding(build, package, found):
    theirs = build.library("site-packages/first/libcore.so", getters(METHODS, 0))
    module = build.library(f"site-packages/{package}/module.so", getters(METHODS, 1) + caller(METHODS))
    assert Trial(build, f"global:{theirs}", module).verdicts() == found


STORE = (
    "int store_type; void store_open(void) { store_type = 42; } int store_is(int type) { return type == store_type; }"
)
HELPER = "extern int store_type; int store_is(int); int helper_is(int type) { return store_type && store_is(type); }"
USER = f"""{PRINT} extern int store_type; void store_open(void); int helper_is(int);
    void run(void) {{ store_open(); printf("right=%d\\n", helper_is(store_type)); }}"""


@pytest.mark.parametrize(("second_helper", "right"), [("libhelper.so", 0), ("libhelper-2.so", 1)])
def test_a_name_that_is_loaded_already_brings_its_own_build_with_it(build, second_helper, right):
    def package(name, helper_name, source):
        store = build.library(f"{name}/libstore-{name}.so", STORE)
        helper = build.library(f"{name}/{helper_name}", HELPER, needs=[store], runpath="$ORIGIN")
        return build.library(f"{name}/module.so", source, needs=[helper, store], runpath="$ORIGIN", soname=None)

    trial = Trial(build, package("first", "libhelper.so", ""), package("second", second_helper, USER))
    assert trial.run().values("right") == [right]
    assert trial.verdicts() == ["symbol-clash"] * (not right)
    assert right or "first/libhelper.so" in trial.audit().findings[0].message


@pytest.mark.parametrize("second", ["first", "second"])
def test_modules_that_each_hold_the_statics_of_inline_code_are_not_two_builds(build, second):
    """Link-time optimisation makes such variables global, so each module's copy answers the library that it loads."""
    inline = "int _ZZN3Any4typeEvE4info = 42; int any_type_%s(void) { return _ZZN3Any4typeEvE4info; }"
    core = build.library("site-packages/first/libcore.so", inline % "core")
    front = build.library(
        f"site-packages/{second}/libfront.so", inline % "front", needs=[core], runpath="$ORIGIN/../first"
    )
    run = f"""{PRINT} int any_type_core(), any_type_front();
        void run() {{ printf("right=%d\\n", any_type_core() == any_type_front()); }}"""
    modules = [
        build.library(
            f"site-packages/{name}.so", "int _ZZN3Any4typeEvE4info = 42;" + code, needs=needs, runpath="$ORIGIN"
        )
        for name, code, needs in (("first/_core", "", [core]), (f"{second}/_front", run, [front, core]))
    ]
    trial = Trial(build, *modules)
    assert trial.run().values("right") == [1]
    assert trial.audit().passed


@pytest.mark.parametrize(("linked", "right"), [("libstore-1a2b.so", 0), ("libstore.so", 1)])
def test_a_plug_in_that_is_built_on_a_second_build_of_its_opener(build, linked, right):
    check = f'((void (*)()) dlsym(dlopen("{build.root}/plugin.so", RTLD_NOW), "check"))'
    opens = f"#include <dlfcn.h>\nvoid run() {{ store_open(); {check}(); }}"
    stores = {name: build.library(name, f"{STORE}\n{opens}") for name in ("libstore.so", linked)}
    check = f'{PRINT} extern int store_type; void check() {{ printf("right=%d\\n", store_type == 42); }}'
    build.library("plugin.so", check, needs=[stores[linked]], runpath="$ORIGIN")
    assert Trial(build, stores["libstore.so"]).run().values("right") == [right]
    report = record([build.root / "trial-host", stores["libstore.so"]]).report
    assert verdicts(report) == ["symbol-clash"] * (not right)


class TestWhereOnlyARunCanTell:
    def recorded(self, build, *loads, **keywords):
        return record([build.program("host", HOST), *loads], save=build.root / "run.yaml", **keywords)

    @pytest.mark.parametrize(("argument", "crashes"), [("0", True), ("&run", False)])
    def test_an_inline_function_of_another_build(self, build, argument, crashes):
        inline = "__attribute__((weak)) int _ZN3Map5clearEv(int *map)"
        theirs = build.library("libtheirs.so", inline + "{ return *map + *map; }")
        ours = build.library(
            "libours.so", inline + f"{{ return 0; }} void run() {{ _ZN3Map5clearEv((int *) {argument}); }}"
        )
        assert Trial(build, f"global:{theirs}", ours).verdicts() == []
        recording = self.recorded(build, f"global:{theirs}", ours)
        assert recording.status == -signal.SIGSEGV * crashes
        assert (
            verdicts(recording.report)
            == verdicts(audit(scenario=build.root / "run.yaml"))
            == ["symbol-clash"] * crashes
        )

    def test_a_crash_elsewhere_is_not_blamed_on_a_harmless_capture(self, build):
        theirs, user = builds(build, FUNCTIONS[:2])
        report = self.recorded(
            build, f"global:{theirs}", user, build.library("libbad.so", "void run() { abort(); }")
        ).report
        assert not report.failing
        assert "no linkage cause was found" in report.errors[0].message

    @pytest.mark.parametrize(("use", "level"), [('free(strdup("a"))', "error"), ("free(malloc(1))", "warning")])
    def test_a_heap_that_is_torn_between_two_allocators(self, build, use, level):
        arena = "static char arena[1 << 24]; static long used;"
        allocator = build.library(
            "liballocator.so",
            f"""{arena} void *malloc(long size) {{
                long at = used + 16; used = at + (size + 15 & ~15); return arena + at; }}
            void free(void *it) {{}} void *calloc(long count, long size) {{ return malloc(count * size); }}
            void *realloc(void *it, long size) {{
                return it ? __builtin_memmove(malloc(size), it, size) : malloc(size); }}""",
        )
        plugin = build.library("libplugin.so", f"{PRINT}#include <string.h>\nvoid run() {{ {use}; }}")
        recording = self.recorded(build, f"deepbind:{plugin}", env={"LD_PRELOAD": allocator})
        assert bool(recording.status) == (level == "error")
        (finding,) = recording.report.findings
        assert (finding.rule, finding.severity) == ("state-torn", level)
        assert "RTLD_DEEPBIND" in finding.message
        assert self.recorded(build, plugin, env={"LD_PRELOAD": allocator}).report.findings == ()

    @pytest.mark.parametrize(("argument", "level"), [("0", "error"), ("&run", "warning")])
    def test_two_builds_under_one_name(self, build, argument, level):
        def package(name, body, source):
            bundled = build.library(f"{name}/libacme.so.1", f"int peek(int *at) {{ return {body}; }}")
            return build.library(f"{name}/lib{name}.so", source, needs=[bundled], runpath="$ORIGIN")

        second = package("second", "0", f"void run() {{ peek({argument}); }}")
        recording = self.recorded(build, package("first", "*at + *at", ""), second)
        assert bool(recording.status) == (level == "error")
        (finding,) = recording.report.findings
        assert (finding.rule, finding.severity) == ("library-shadowed", level)
        assert "first/libacme.so.1 in place of" in finding.message
        assert self.recorded(build, second).report.findings == ()

    def test_a_large_c_library_that_moves_whole_is_blamed_only_if_the_run_fails_there(self, build):
        names = [f"acme_get{index}" for index in range(50)]
        theirs = build.library("libtheirs.so", getters(names, 0))
        all_agree = " & ".join(f"{name}(table)" for name in names)
        check = f'void run() {{ int table[2] = {{atoi(getenv("SAME")), 1}}; if (!({all_agree})) exit(1); }}'
        ours = build.library("libours.so", PRINT + getters(names, 1) + check)
        for same, found in ((0, ["symbol-clash"]), (1, ["symbol-captured"])):
            recording = self.recorded(build, f"global:{theirs}", ours, env={"SAME": same})
            assert (recording.status, verdicts(recording.report)) == (1 - same, found)

    def test_the_clash_at_the_crash_comes_before_a_larger_one(self, build):
        larger, user = builds(build, METHODS + FUNCTIONS)
        theirs = build.library("libtheirs.so", "int peek(int *at) { return *at + *at; }")
        ours = build.library("libours.so", "int peek(int *at) { return 0; } void run() { peek(0); }")
        first, second = self.recorded(build, f"global:{larger}", user, f"global:{theirs}", ours).report.failing
        assert ("libtheirs.so" in first.message, "libacme.so.1" in second.message) == (True, True)
