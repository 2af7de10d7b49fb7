version: 1

rules:
  - id: symbol-clash
    severity: error
    summary: A global load or a preload captures references in a family that is known to break.
    forbid: {fact: capture, nature: fragile}
    replaces: symbol-captured
    message: "{provider} captures {family} symbols that {consumer} would have got from {rightful}: {symbols}."
    consequence: Two copies of that code now share calls and data. If they differ, the process crashes or corrupts data.
    fix: &uncapture
      - Do not preload {intruder} or open it RTLD_GLOBAL, or else load {consumer} before it.
      - The lasting cure is to hide the copy inside {provider}, with -Wl,--exclude-libs,ALL or a version script.
    examples:
      fires: [[{fact: capture, family: protobuf, nature: fragile}]]
      passes: [[{fact: capture, family: allocator, nature: harmless}]]

  - id: symbol-captured
    severity: warning
    summary: A global load or a preload captures other strong symbols.
    forbid:
      fact: capture
      nature: [other, host]
      # The parts of glibc define some of each other's symbols.
      not: {provider: [libc.so.6, libm.so.6, libpthread.so.0, librt.so.1, libdl.so.2, "ld-linux*"]}
    message: "{provider} captures symbols that {consumer} would have got from {rightful}: {symbols}."
    consequence: "{consumer} runs another library's code under those names."
    fix: *uncapture
    examples:
      fires: [[{fact: capture, nature: other, provider: libneighbour.so}]]
      passes: [[{fact: capture, nature: other, provider: libm.so.6}]]

  - id: global-export-risk
    severity: warning
    summary: A library carries and exports a runtime, or a family that is known to break.
    when: [{fact: process, library_alone: true}]
    forbid: {fact: export, nature: [fragile, runtime], any: [{target: true}, {system: false}]}
    message: "{name} has its own copy of {family}, and exports it."
    consequence: >-
      Opened RTLD_GLOBAL, it captures its neighbours' calls to that code. A neighbour that is opened that way first
      captures its own.
    fix: Link {name} with -Wl,--exclude-libs,ALL, or with a version script that exports only its own interface.
    examples:
      fires: [[{fact: process, library_alone: true}, {fact: export, family: protobuf, nature: fragile}]]
      passes: [[{fact: process, library_alone: true}]]
