version: 1

rules:
  - id: file-overwritten
    severity: error
    summary: A file was written to while a process had it loaded.
    forbid: {fact: changed-file, change: overwritten}
    priority: 5
    message: "{path} was overwritten in place after the process loaded it."
    consequence: The process has lost that file's relocations and data, and crashes when it next runs its code.
    fix: Restart the process. Update a library by renaming a new file over it, as `install` and `mv` do, and not with `cp`.
    examples:
      fires: [[{fact: changed-file, path: /opt/libapp.so, change: overwritten}]]
      passes: [[{fact: changed-file, path: /opt/libapp.so, change: replaced}]]

  - id: file-replaced
    severity: warning
    summary: A file has been replaced since a process loaded it.
    forbid: {fact: changed-file, change: replaced}
    once: true
    message: "{path} {path:has|have} been replaced since the process loaded {path:it|them}."
    consequence: The process keeps the old code, which is what was audited. Whatever it loads next may not fit that.
    fix: Restart the process, and update an environment only when nothing is running from it.
    examples:
      fires: [[{fact: changed-file, path: /opt/libapp.so, change: replaced}]]
      passes: [[{fact: changed-file, path: /tmp/libapp.so, change: deleted}]]

  - id: file-deleted
    severity: note
    summary: A file has been deleted since a process loaded it.
    forbid: {fact: changed-file, change: deleted}
    once: true
    message: "{path} {path:has|have} been deleted since the process loaded {path:it|them}."
    consequence: That is usual for code which is unpacked or compiled at run time. Any other file is missing at the next start.
    fix: If it belongs to a package that was updated or removed, restart the process.
    examples:
      fires: [[{fact: changed-file, path: /tmp/libapp.so, change: deleted}]]
      passes: [[{fact: changed-file, path: /opt/libapp.so, change: replaced}]]

  - id: process-crashed
    severity: note
    summary: A core dump is of a crash.
    forbid: {fact: snapshot, signal: "SIG*"}
    message:
      - "{target} crashed with {signal}, with code of {on_stack} on its stack."
      - "{target} crashed with {signal}."
    consequence: Findings about the files on the stack come first. If there is none, the cause may not be linkage.
    fix: A debugger shows the calls that led there.
    examples:
      fires: [[{fact: snapshot, target: app, signal: SIGSEGV}]]
      passes: [[{fact: snapshot, target: app, running: true}]]

  - id: threads-waiting
    severity: note
    summary: A running process has more busy threads than cores.
    forbid: {fact: snapshot, oversubscribed: true}
    message: "{target} has {busy_threads} busy threads out of {threads}, but cores for {cores}."
    consequence: They take turns, and one that spins while it waits for another wastes its turn.
    fix: Add --workers with the number of such processes, to see which pools they come from and what to set.
    examples:
      fires: [[{fact: snapshot, target: app, threads: 9, busy_threads: 8, cores: 2, oversubscribed: true}]]
      passes: [[{fact: snapshot, target: app, threads: 9, busy_threads: 2, cores: 2}]]
