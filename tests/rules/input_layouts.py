"""Layouts for the rules that need a running process, a core dump or a package's requirements."""

import os
import signal

from tests.rules.layouts import layout
from tests.support.packages import wheel_of
from tests.support.processes import Job, waiting_host

READY = 'puts("ready"); fflush(stdout); getchar();'


def running(build, change=None):
    """A process that has opened a library, which then undergoes a ``change``. It lives as long as the builder."""
    library = build.library("libapp.so")
    build.job = Job([waiting_host(build), f"local:{library}"], build.root)
    if change:
        change(library)
    return {"pid": build.job.pid}


@layout
def file_overwritten(build, broken):
    return running(build, broken and (lambda path: path.write_bytes(path.read_bytes())))


@layout
def file_replaced(build, broken):
    return running(build, broken and build.library("libnew.so").replace)


@layout
def file_deleted(build, broken):
    return running(build, broken and os.unlink)


@layout
def process_crashed(build, broken):
    job = Job([build.program("app", f"#include <stdio.h>\nmain() {{ {READY} abort(); }}")], build.root)
    return {"target": job.dumped_by_kernel(None if broken else signal.SIGABRT)}


@layout
def threads_waiting(build, broken):
    source = f"""#include <pthread.h>
        #include <stdio.h>
        void *work(void *unused) {{ for (;;) {"sched_yield" if broken else "pause"}(); }}
        pthread_t id;
        main() {{ for (int i = 0; i < 2; i++) pthread_create(&id, 0, work, 0); usleep(50000); {READY} }}"""
    build.job = Job(["taskset", "-c", min(os.sched_getaffinity(0)), build.program("app", source)], build.root)
    return {"pid": build.job.pid}


@layout
def left_to_requirement(build, broken):
    module = build.library("core.so", needs=["libbase.so"] * broken)
    return {"target": wheel_of(build, "app-1.0", {"app/core.so": module}, ["base"])}
