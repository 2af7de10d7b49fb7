version: 1

rules:
  - id: left-to-requirement
    severity: note
    summary: A package needs libraries that the packages which it requires should bring.
    forbid: {fact: requirement}
    replaces: [library-missing, symbol-missing]
    message: "{package} leaves {libraries} to what it requires: {requirements}."
    consequence: That was not audited, so nothing shows that {libraries:the library is|the libraries are} there, or will fit.
    fix: Add --into with an environment that has {requirements:it|them}, or name {requirements:that package|those packages} too.
    examples:
      fires: [[{fact: requirement, package: app.whl, libraries: libc10.so, requirements: torch}]]
      passes: [[{fact: process}]]
