version: 1

rules:
  - id: load-unread
    severity: warning
    summary: Reading cannot tell which library a line of Python opens, or in which mode.
    forbid: {fact: unread-load}
    message: "Reading cannot settle the {unknown} of the load at {source}, which runs in {loaded_by}."
    consequence:
      - {if: {unknown: mode}, say: "The process was judged both ways, with and without RTLD_GLOBAL."}
      - {if: {unknown: [path, code]}, say: "The files that it may open count as possible, so a conflict may be missed."}
    fix: Run `linkaudit imports {modules} --run` to audit what really happens.
    examples:
      fires: [[{fact: unread-load, unknown: mode, source: "app/__init__.py:3"}]]
      passes: [[{name: libapp.so}]]

  - id: submodule-unloadable
    severity: warning
    summary: A submodule that its package imports on demand would fail to load.
    forbid: {fact: failing-submodule, not: {lacks: ["libcuda.so*", "libnvidia-ml.so*"]}}
    group-by: loaded_by
    message: "{name} would fail to load, because of {lacks}."
    consequence: "{loaded_by} does not need it, but the first use of that part of the package raises ImportError."
    fix: If you use that part, install what it lacks. Name the submodule in `linkaudit imports` for the details.
    examples:
      fires: [[{fact: failing-submodule, name: gpu.so, lacks: libfoo.so.1}]]
      passes: [[{fact: failing-submodule, name: gpu.so, lacks: libcuda.so.1}]]
