"""``--pid`` and core dumps, held to /proc and to the loader's own log."""

import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from auditor import AuditError, audit, audit_imports, why
from auditor.inputs.live.loaded import read_loaded_files
from auditor.inputs.live.running import look_at_process
from auditor.loader.root import Root
from tests.support import roots
from tests.support.build import Builder
from tests.support.command import HEALTHY, TWO_OPENMP, json_of, linkaudit, refusal
from tests.support.images import Layout, copy_system
from tests.support.processes import Job, disagreements, waiting_host

WAYS = {
    "pid": lambda job: {"pid": job.pid},
    "gdb": lambda job: {"target": job.dumped_by_gdb()},
    "kernel": lambda job: {"target": job.dumped_by_kernel(signal.SIGQUIT)},
}
every_way = pytest.mark.parametrize("way", WAYS)


def looked_at(job, way="pid", **options):
    keywords = WAYS[way](job)
    return audit(keywords.pop("target", []), bindings=True, **keywords, **options)


def rules(report):
    return [finding.rule for finding in report.findings]


def provider(report, symbol):
    (path,) = {each.provider for each in report.processes[0].bindings if each.symbol == symbol}
    return path and os.path.basename(path)


@pytest.mark.parametrize(("seed", "way"), [*((seed, "pid") for seed in range(10)), (10, "gdb"), (11, "kernel")])
def test_any_order_of_loads_gives_the_files_and_bindings_of_the_real_loader(build, seed, way):
    choose, names, libraries = random.Random(seed), [f"f{number}" for number in range(6)], []
    for number in range(6):
        defined = choose.sample(names, 3)
        weak = "".join(f"__attribute__((weak)) int {name}(); void *to_{name}_{number} = {name};" for name in names)
        needs = choose.sample(libraries, min(len(libraries), choose.randrange(3)))
        options = {"defines": defined, "calls": defined, "needs": needs, "runpath": "$ORIGIN"}
        libraries.append(build.library(f"lib{number}.so", weak, **options))
    steps = [
        f"{choose.choice(['local', 'local', 'global', 'deepbind'])}:{each}" for each in choose.choices(libraries, k=9)
    ]
    job = Job([waiting_host(build), *steps], build.root)
    mapped = job.libraries()
    report = looked_at(job, way)
    (process,) = report.processes
    in_order = [os.path.realpath(line.partition("\t")[2]) for line in job.output if "/" in line]
    assert not report.errors
    assert [each.path for each in process.objects][1:] == in_order
    assert {each.path for each in process.objects} == mapped
    wrong, confirmed = disagreements(job, process)
    assert (wrong, confirmed > 20) == ({}, True)
    logged = job.bindings()
    for each in (each for each in process.bindings if each.symbol in names):
        assert {each.provider} == logged.get((each.consumer, each.symbol, None), {None})


@every_way
def test_a_conflict_fails_as_it_does_in_the_files(build, way):
    report = looked_at(Job([waiting_host(build), f"local:{TWO_OPENMP}"], build.root), way)
    assert not report.errors
    assert [each.rule for each in report.failing] == [each.rule for each in audit(TWO_OPENMP).failing] != []


@pytest.mark.parametrize("is_promoted_first", [True, False])
def test_when_a_library_became_global_is_read_from_the_bindings(build, is_promoted_first):
    """Both processes have the same list of files and the same global scope."""
    first = build.library("libfirst.so", defines=["work"])
    user = build.library(
        "libuser.so", calls=["work"], needs=[build.library("libown.so", defines=["work"])], runpath="$ORIGIN"
    )
    later = [f"global:{first}", f"local:{user}"]
    job = Job([waiting_host(build), f"local:{first}", *(later if is_promoted_first else later[::-1])], build.root)
    expected = "libfirst.so" if is_promoted_first else "libown.so"
    assert provider(looked_at(job), "work") == expected
    assert why("work", pid=job.pid).processes[0].symbols[0].lookups[0].provider.endswith(expected)


@pytest.mark.parametrize(("call", "expected"), [([], "libfirst.so"), (["call:start"], "libown.so")])
def test_a_lazy_call_that_has_not_been_made_will_search_the_scope_as_it_is_now(build, call, expected):
    own, first = (build.library(name, defines=["work"]) for name in ("libown.so", "libfirst.so"))
    user = build.library(
        "libuser.so",
        "int work(); int start() { return work(); }",
        needs=[own],
        runpath="$ORIGIN",
        flags=["-Wl,-z,lazy"],
    )
    job = Job([waiting_host(build), f"lazy:{user}", *call, f"global:{first}"], build.root)
    assert provider(looked_at(job), "work") == expected


def test_a_call_that_nothing_defines_is_only_a_warning_while_it_has_not_been_made(build):
    user = build.library("libuser.so", calls=["absent"], flags=["-Wl,-z,lazy"])
    assert rules(looked_at(Job([waiting_host(build), f"lazy:{user}"], build.root))) == ["call-unresolved"]


def test_musl_has_its_global_scope_worked_out_from_the_bindings(build):
    musl = {"compiler": "musl-gcc"}
    first, user = (
        build.library("libfirst.so", defines=["work"], **musl),
        build.library("libuser.so", calls=["work"], **musl),
    )
    report = looked_at(Job([waiting_host(build, **musl), f"global:{first}", f"local:{user}"], build.root))
    assert (provider(report, "work"), report.findings, report.errors) == ("libfirst.so", (), ())


@pytest.mark.parametrize("flags", [["-static"], ["-static-pie"], ["-no-pie"]])
@pytest.mark.parametrize("way", ["pid", "kernel"])
def test_a_program_of_any_kind(build, flags, way):
    program = build.program(
        "app", '#include <stdio.h>\nmain() { puts("ready"); fflush(stdout); getchar(); }', flags=flags
    )
    job = Job([program], build.root)
    mapped, report = job.libraries(), looked_at(job, way)
    assert (report.passed, {each.path for each in report.processes[0].objects}) == (True, mapped)


def test_the_files_are_those_that_were_loaded_whatever_a_search_finds_now(build):
    """Here the search path was an option of the loader, which was run as a program."""
    needed = build.library("hidden/libneeded.so", defines=["work"])
    build.library("libneeded.so")
    host = waiting_host(build, calls=["work"], needs=[needed], runpath="$ORIGIN")
    loader = next(path for path in Job(["sh", "-c", "echo ready; read _"], build.root).libraries() if "/ld-" in path)
    job = Job([loader, "--library-path", needed.parent, host], build.root)
    report = looked_at(job)
    assert (report.passed, {each.path for each in report.processes[0].objects}) == (True, job.libraries())


@pytest.mark.parametrize("change", ["renamed over", "link moved", "deleted", "program"])
def test_a_file_that_has_changed_is_noticed_and_the_old_one_is_audited(build, change):
    old = build.library("lib/libold.so.1", defines=["work"], soname="libwork.so", versions="V1 { global: *; };")
    link, new = build.symlink("lib/libwork.so", old.name), build.library("libnew.so", soname="libwork.so")
    job = Job([host := waiting_host(build, calls=["work"], needs=[old], runpath="$ORIGIN/lib")], build.root)
    before = looked_at(job)
    if change == "link moved":
        build.symlink("link", new).replace(link)
    elif change == "deleted":
        shutil.rmtree(old.parent)
    else:
        new.replace(host if change == "program" else old)
    after = looked_at(job)
    assert (rules(before), rules(after)) == ([], ["file-deleted" if change == "deleted" else "file-replaced"])
    assert (after.processes, after.errors) == (before.processes, ())


def test_a_file_that_was_overwritten_is_an_error_and_does_crash_the_process(build):
    needed = build.library("libwork.so", "#include <stdlib.h>\nint work() { return rand(); }")
    source = '#include <stdio.h>\nmain() { work(); puts("ready"); fflush(stdout); getchar(); work(); }'
    job = Job([build.program("app", source, needs=[needed], runpath="$ORIGIN")], build.root)
    needed.write_bytes(needed.read_bytes())
    assert rules(looked_at(job)) == ["file-overwritten"]
    assert rules(audit(job.dumped_by_kernel())) == ["file-overwritten", "process-crashed"]


def test_libraries_that_were_never_in_a_folder(build):
    script = """if True:
        import ctypes, os, sys
        for path in sys.argv[1:]:
            os.write(descriptor := ctypes.CDLL(None).memfd_create(b"plug-in", 0), open(path, "rb").read())
            ctypes.CDLL(f"/proc/self/fd/{descriptor}", os.RTLD_GLOBAL)
        input("ready\\n")"""
    files = build.library("a.so", defines=["work"], soname=None), build.library("b.so", calls=["work"], soname=None)
    report = looked_at(Job([sys.executable, "-c", script, *files], build.root))
    assert (report.passed, rules(report), provider(report, "work")) == (True, [], "memfd:plug-in")


def test_another_namespace_leaves_the_audit_incomplete(build):
    opens = f'dlmopen(-1, "{build.library("libaway.so")}", RTLD_NOW);'
    source = f"#define _GNU_SOURCE\n#include <dlfcn.h>\n__attribute__((constructor)) void start() {{ {opens} }}"
    report = looked_at(Job([waiting_host(build), f"local:{build.library('libopener.so', source)}"], build.root))
    assert any("libaway.so with dlmopen" in each.message for each in report.errors)


@every_way
def test_its_own_variables_and_threads_are_used_and_no_secret_is_shown(build, way, monkeypatch):
    script = """if True:
        import os, threading
        os.environ["MKL_NUM_THREADS"] = "5"
        for _ in range(3):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        input("ready\\n")"""
    rule = "{id: set, severity: note, forbid: {fact: process}, message: '{settings:all}'}"
    job = Job(
        [sys.executable, "-c", script, "BLIS_NUM_THREADS=7", "hunter2"],
        build.root,
        {"OMP_NUM_THREADS": "3", "TOKEN": "hunter2"},
    )
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "9")
    report = looked_at(job, way, rules=build.write("rules.yaml", f"{{version: 1, rules: [{rule}]}}"))
    assert [each.message for each in report.findings] == ["OMP_NUM_THREADS=3 and MKL_NUM_THREADS=5"]
    assert (report.processes[0].threads, "hunter2" in repr(report)) == (4, False)


def test_the_thread_budget_counts_the_threads_that_there_are(build):
    job = Job([waiting_host(build), f"local:{HEALTHY}"], build.root, {"OMP_NUM_THREADS": "8"})
    predicted = audit(HEALTHY, env={"OMP_NUM_THREADS": 8}, workers=4, cores=4)
    real = looked_at(job, workers=4, cores=4)
    assert (rules(predicted), rules(real)) == (["oversubscription"], [])
    assert real.processes[0].thread_budget.threads == 4


def test_the_process_is_never_stopped(build):
    job = Job([waiting_host(build)], build.root)

    def switches():
        with open(f"/proc/{job.pid}/status") as status:
            return [line for line in status if "ctxt_switches" in line]

    assert linkaudit("--pid", str(job.pid)).returncode == 0
    before = switches()
    assert json_of("--pid", str(job.pid))["processes"][0]["target"] == f"host (pid {job.pid})"
    assert switches() == before


@pytest.mark.parametrize("namespace", [[], ["--mount"]])
def test_a_process_in_another_root_and_its_core(build, namespace):
    root = build.root / "root"
    copy_system(root, "/bin/sh")
    build.library("root/opt/libinside.so")
    waiting_host(build, "root/opt/host")
    job = Job(
        ["unshare", "--map-root-user", *namespace, f"--root={root}", "/opt/host", "local:/opt/libinside.so"], build.root
    )
    report = looked_at(job)
    paths = [each.path for each in report.processes[0].objects]
    assert (report.passed, rules(report), paths[0], paths[-1]) == (True, [], "/opt/host", "/opt/libinside.so")
    job.folder = root
    core = job.dumped_by_kernel(signal.SIGQUIT).rename(build.root / "dump")
    for sysroot in (root, Layout(build.root / "image").add(root).path):
        assert audit(core, sysroot=sysroot).processes[0].objects == report.processes[0].objects
    assert "--sysroot" in refusal(core)


def test_a_crash_names_the_files_on_the_stack(build):
    faulty = build.library("libfaulty.so", "int work() { return *(volatile int *)0; }")
    source = '#include <stdio.h>\nmain() { puts("ready"); fflush(stdout); getchar(); work(); }'
    job = Job([build.program("app", source, needs=[faulty], runpath="$ORIGIN")], build.root)
    (note,) = audit(core := job.dumped_by_kernel()).findings
    assert "crashed with SIGSEGV, with code of libfaulty.so" in note.message
    build.library("libfaulty.so", "int other[999] = {1}; int work() { return 0; }")
    assert "libfaulty.so, which has been replaced by another build" in audit(core).errors[0].message
    faulty.unlink()
    assert "libfaulty.so, which is not there" in audit(core).errors[0].message


def test_a_damaged_core_is_refused_or_read_but_never_crashes_the_audit(build):
    content = Job([waiting_host(build)], build.root).dumped_by_kernel(signal.SIGQUIT).read_bytes()
    assert "truncated" in refusal(build.write("short", content[: len(content) // 2]))
    choose, refused = random.Random(1), 0
    for _ in range(60):
        damaged = bytearray(content)
        for _ in range(choose.choice([3, 30, 3000])):
            damaged[choose.randrange(18, choose.choice([6000, len(content)]))] = choose.randrange(256)
        try:
            audit(build.write("damaged", bytes(damaged)))
        except AuditError:
            refused += 1
    assert 0 < refused < 60


def test_what_cannot_be_read_is_refused_with_the_reason(build):
    source = '#include <stdio.h>\nmain() { prctl(4, 0); puts("ready"); fflush(stdout); getchar(); }'
    job = Job([build.program("private", source)], build.root)
    no_privilege = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    assert "CAP_SYS_PTRACE" in refusal("--pid", str(job.pid), wrapper=no_privilege)
    assert f"--pid {job.pid}" in refusal(f"/proc/{job.pid}")
    assert "no --load or --host" in refusal("--pid", str(os.getpid()), "--host", "sh")
    with pytest.raises(AuditError, match="imports takes no --pid"):
        audit_imports("json", pid=job.pid)
    with subprocess.Popen(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
        assert "it has ended" in refusal("--pid", str(ended.pid))
    assert "No such process" in refusal("--pid", str(ended.pid))


@pytest.mark.real
@pytest.mark.parametrize("release", ["glibc-2.17", "glibc-2.28", "glibc-2.41"])
def test_the_private_lists_of_other_releases_of_glibc_are_read(tmp_path, release):
    build = Builder(tmp_path, roots.install(release, tmp_path).compiler)
    build.library("libfirst.so", defines=["work"])
    for name in ("libdeep.so", "libplain.so"):
        build.library(name, "int work() { return 0; } int start() { return work(); }", flags=["-Wl,-z,lazy"])
    waiting_host(build)
    steps = "global:/libfirst.so", "deepbind:/libdeep.so", "lazy:/libplain.so"
    job = Job(["unshare", "--map-root-user", f"--root={tmp_path}", "/host", *steps], tmp_path)
    loaded = read_loaded_files(look_at_process(job.pid, Root()))
    assert (loaded.global_scope[-1].real, [each.real for each in loaded.deep_bound]) == (
        "/libfirst.so",
        ["/libdeep.so"],
    )
    report = looked_at(job)
    work = {each.consumer: each.provider for each in report.processes[0].bindings if each.symbol == "work"}
    assert (report.errors, work) == ((), {"/libdeep.so": "/libdeep.so", "/libplain.so": "/libfirst.so"})


def test_a_process_whose_first_thread_has_ended(build):
    source = """#include <pthread.h>
        #include <stdio.h>
        pthread_t first;
        void *go_on(void *unused) { pthread_join(first, 0); usleep(20000); puts("ready"); fflush(stdout); getchar(); }
        main() { pthread_t id; first = pthread_self(); pthread_create(&id, 0, go_on, 0); pthread_exit(0); }"""
    assert looked_at(Job([build.program("app", source)], build.root)).passed


def test_a_process_that_keeps_opening_and_closing_libraries(build):
    opens = "".join(f'void *{name} = dlopen("{build.library(f"lib{name}.so")}", RTLD_NOW);' for name in "ab")
    loop = f"for (;;) {{ {opens} usleep(3000); dlclose(a); dlclose(b); }}"
    source = f'#include <dlfcn.h>\n#include <stdio.h>\nmain() {{ puts("ready"); fflush(stdout); {loop} }}'
    job = Job([build.program("app", source)], build.root, {"LD_DEBUG": ""})
    for _ in range(5):
        assert (rules(report := looked_at(job)), report.errors) == ([], ())
