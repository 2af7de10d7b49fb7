version: 1
levels:
  openmp-multiple: note
rules:
  - id: no-usr-local
    severity: error
    forbid: {path: "/usr/local/*"}
    message: "{name} comes from {path}."
