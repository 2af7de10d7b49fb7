version: 1

rules:
  - id: symbol-clash
    severity: error
    summary: A global load or a preload captures references in a family that is known to break.
    forbid:
      fact: capture
      nature: fragile
      # Code that links the family's own library is built to work with it.
      not: {provider_is_home: true, provider_is_linked: true}
    replaces: [symbol-captured, global-export-risk]
    message: "{provider} captures references from {consumer} to the {family} code in {rightful}: {symbols}."
    consequence: Two copies of that code now share calls and data. If they differ, the process crashes or corrupts data.
    fix: &uncapture
      - Do not preload {intruder} or open it RTLD_GLOBAL, or else load {consumer} before it.
      - The lasting cure is to hide the copy inside {embedder}, with -Wl,--exclude-libs,ALL or a version script.
    examples:
      fires: [[{fact: capture, family: protobuf, nature: fragile}]]
      passes: [[{fact: capture, family: allocator, nature: harmless}]]

  - id: symbol-captured
    severity: warning
    summary: A global load or a preload captures other strong symbols.
    forbid:
      fact: capture
      nature: [other, host]
      # The BLAS and OpenMP rules judge those.
      between_runtimes: false
      between_copies: false
      # The parts of glibc define some of each other's symbols.
      not: {provider: [libc.so.6, libm.so.6, libpthread.so.0, librt.so.1, libdl.so.2, "ld-linux*"]}
    message: "{provider} captures references from {consumer} to the code in {rightful}: {symbols}."
    consequence: Another library's code runs under those names.
    fix: *uncapture
    examples:
      fires: [[{fact: capture, nature: other, provider: libneighbour.so}]]
      passes: [[{fact: capture, nature: other, provider: libm.so.6}]]

  - id: global-export-risk
    severity: warning
    summary: A library carries and exports a runtime, or a family that is known to break.
    when: [{fact: process, library_alone: true}]
    forbid: {fact: export, nature: [fragile, runtime], any: [{target: true}, {system: false}]}
    message: "{name} embeds and exports {family:all} code."
    consequence: >-
      Opened RTLD_GLOBAL, it captures its neighbours' calls to that code. A neighbour that is opened that way first
      captures its own.
    fix: Link {name} with -Wl,--exclude-libs,ALL, or with a version script that exports only its own interface.
    examples:
      fires: [[{fact: process, library_alone: true}, {fact: export, family: protobuf, nature: fragile}]]
      passes: [[{fact: process, library_alone: true}]]

  - id: unique-symbol-shared
    severity: warning
    summary: Unrelated RTLD_LOCAL libraries share one GNU_UNIQUE registry or singleton.
    forbid: {fact: singleton, related: false, not: {family: [libstdc++, c++-types]}}
    message: "{consumer} {consumer:shares|share} variables with {provider}, though neither is in the other's scope: {symbols}."
    consequence: >-
      GCC marks the static variables of inline functions and templates as unique, and the loader keeps one copy of each
      for the process. Entries are registered twice, or one version's code meets another version's data.
    fix: Build {consumer} with -fvisibility=hidden or -fno-gnu-unique.
    examples:
      fires: [[{fact: singleton, family: other, related: false}]]
      passes: [[{fact: singleton, family: other, related: true}]]
