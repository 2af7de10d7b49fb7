version: 1
rules:
  - id: no-usr-local
    severity: error
    summary: Nothing may come from /usr/local.
    forbid: {path: "/usr/local/*"}
    message: "{name} comes from {path}."
    fix: Use the packaged build of {name}.
    examples:
      fires: [[{path: /usr/local/lib/libfoo.so.1}]]
      passes: [[{path: /usr/lib/libfoo.so.1}]]
