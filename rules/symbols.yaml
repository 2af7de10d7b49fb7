version: 1

rules:
  - id: symbol-clash
    severity: error
    summary: Two builds of one library are mixed, in a way that is known to break.
    forbid:
      fact: two-builds
      any:
        # One runtime can take the place of another, as long as it takes all of it.
        - {fragile: true, same_build: false, not: {between_runtimes: true, rightful_bypassed: true}}
        # The rules for each kind of runtime judge the rest of what moves between two runtimes.
        - between_runtimes: false
          any:
            - {resized: "?*"}
            - {differing_cxx: ">=5"}
            # One caller reaches both builds.
            - {differing: ">=3", kept: ">=3", overlap: ">=25"}
            - {doubled: "?*", any: [{overlap: ">=50"}, {same_name: true}]}
            - {at_crash: true}
            - {failed_there: true, differing: ">=50"}
    replaces: [symbol-captured, builds-mixed, global-export-risk, unique-symbol-shared]
    group-by: intruder
    priority: 2
    message:
      - if: {by: reused-name}
        say: "{consumers} {consumers:gets|get} {reused} in place of a file of that name of its own, and so {consumers:uses|use} two builds of one library: {rightful} and {provider}."
      - if: {by: plug-in}
        say: "{provider} opens a plug-in that is built on a second build of it, {rightful}."
      - "{provider} {provider:captures|capture} references that are meant for another build of the same code, in {rightful}: {symbols}."
    consequence:
      - if: {at_crash: true}
        say: The recorded run crashed between them.
      - if: {at_crash: false, failed_there: true}
        say: The recorded run failed after loading {consumers}.
      - "{resized} {resized:is a variable|are variables} of another size there, so memory is overrun or misread."
      - "Each build has its own {doubled}, so what one sets up, the other does not know."
      - if: {differing: ">0"}
        say: The builds differ, and {consumers} now {consumers:runs|run} on the wrong one. The process crashes or corrupts data.
      - if: {differing: 0, at_crash: false, not: {doubled: "?*"}}
        say: For {consumers}, two copies of that code now share calls and data. If they differ, the process crashes or corrupts data.
    fix:
      - {if: {by: [global, reused-name]}, kind: order, say: "Put {victim} before {intruder}."}
      - {if: {by: [global, reused-name]}, say: "Use {victim} and {intruder} in separate processes."}
      - {if: {by: preload}, kind: undo, say: "Take {intruder} out of LD_PRELOAD."}
      - {if: {by: global, intruder: "import *"}, kind: rebuild, say: "Open {provider} without RTLD_GLOBAL."}
      - {if: {by: global, not: {intruder: "import *"}}, say: "Open {intruder} without RTLD_GLOBAL, if you can."}
      - if: {by: [link-order, program]}
        say: Build or install everything in the process for one of the two, either {provider} or {rightful}.
      - if: {by: plug-in}
        say: Keep the plug-in of {victim} off the search path of {provider}, or use a build of it that has none.
      - {kind: rebuild, say: "Hide the copy inside {embedder}, with -Wl,--exclude-libs,ALL or a version script."}
    examples:
      fires:
        - [{fact: two-builds, fragile: true}]
        - [{fact: two-builds, resized: FLAGS_minloglevel}]
        - [{fact: two-builds, differing: 57, kept: 7, overlap: 60}]
      passes:
        - [{fact: two-builds, fragile: true, same_build: true}]
        - [{fact: two-builds, differing: 122, kept: 0, overlap: 90}]

  - id: builds-mixed
    severity: warning
    summary: By link order, or because the program has it, another build of a C library answers in place of a file's own.
    forbid: {fact: two-builds, by: [program, link-order], differing: ">=20", between_runtimes: false}
    message: "{provider} answers the references of {consumers} in place of another build of the same code, in {rightful}: {symbols}."
    consequence: That works only if the two builds are compatible.
    fix:
      - Build or install everything in the process for one of the two, either {provider} or {rightful}.
      - {kind: rebuild, say: "Hide the copy inside {rightful}, with -Wl,--exclude-libs,ALL or a version script."}
    examples:
      fires: [[{fact: two-builds, by: program, differing: 762}]]
      passes: [[{fact: two-builds, by: program, differing: 3}]]

  - id: state-torn
    severity: warning
    summary: A caller gets one stateful part of the C or C++ runtime from two builds.
    forbid: {fact: torn-state, shipped_together: false}
    error-if: {at_crash: true}
    priority: 1
    message:
      - if: {deepbind: true}
        say: "{consumer} {consumer:is|are} opened with RTLD_DEEPBIND, and {consumer:gets|get} {part} partly from each of {providers}."
      - "{consumer} {consumer:gets|get} {part} partly from each of {providers}."
    consequence:
      - What one copy sets up, the other reads or frees.
      - if: {at_crash: true}
        say: The recorded run crashed in {consumer}.
      - if: {at_crash: false}
        say: It crashes if that code runs and the copies differ. Only a run can tell, so try `linkaudit record`.
    fix:
      - {if: {deepbind: false}, kind: order, say: "Put {victim} before {intruder}."}
      - {if: {deepbind: false}, say: "Use {victim} and {intruder} in separate processes."}
      - {if: {deepbind: true}, kind: undo, say: "Run without {intruder}."}
      - {kind: rebuild, say: "Hide the copy of {part} in the file that carries it, with -Wl,--exclude-libs,ALL."}
    examples:
      fires: [[{fact: torn-state, part: "std::call_once"}]]
      passes: [[{fact: torn-state, part: "std::call_once", shipped_together: true}]]

  - id: library-shadowed
    severity: warning
    summary: A file gets another build of a library in place of its own, since that has the same name and came first.
    forbid: {fact: shadowed-library, differing: ">0", runtime: false, mixes_safely: false}
    error-if: {any: [{resized: "?*"}, {at_crash: true}]}
    priority: 1
    message: "{consumer} {consumer:gets|get} {path} in place of {own_path}, which is another build."
    consequence:
      - The loader keeps one file for each name. That works only if the two builds are compatible.
      - "{resized} {resized:is a variable|are variables} of another size there, so memory is overrun or misread."
      - if: {at_crash: true}
        say: The recorded run crashed between them.
    fix:
      - Use {intruder} and {victim} in separate processes, or install releases of them that share one {name}.
      - {kind: rebuild, say: "Give each bundled build a name of its own, as `auditwheel repair` does."}
    examples:
      fires: [[{fact: shadowed-library, name: libacme.so.1, differing: 12}]]
      passes: [[{fact: shadowed-library, name: libacme.so.1, differing: 0}]]

  - id: symbol-captured
    severity: warning
    summary: A global load or a preload captures strong symbols, with no evidence of harm.
    forbid:
      fact: capture
      nature: [other, host, fragile]
      # The rules for each kind of runtime judge those.
      between_runtimes: false
      between_copies: false
      same_build: false
      mixes_safely: false
      shipped_together: false
      not:
        any:
          # The parts of glibc define some of each other's symbols.
          - provider: [libc.so.6, libm.so.6, libpthread.so.0, librt.so.1, libdl.so.2, "ld-linux*"]
          # Code that links the family's own library is built to work with it.
          - {provider_is_home: true, provider_is_linked: true}
    message: "{provider} captures references from {consumer} to the code in {rightful}: {symbols}."
    consequence: Another library's code runs under those names. That works only if it behaves the same.
    fix:
      - {kind: order, say: "Do not preload {intruder} or open it RTLD_GLOBAL, or else load {consumer} before it."}
      - Keep {provider} and {consumer} in separate processes.
      - {kind: rebuild, say: "Hide the copy inside {embedder}, with -Wl,--exclude-libs,ALL or a version script."}
    examples:
      fires: [[{fact: capture, nature: other, provider: libneighbour.so}]]
      passes: [[{fact: capture, nature: other, provider: libm.so.6}]]

  - id: global-export-risk
    severity: warning
    summary: A library carries and exports a runtime, or a family that is known to break.
    when: [{fact: process, library_alone: true, installed_as: none}]
    forbid: {fact: export, nature: [fragile, runtime], any: [{target: true}, {system: false}]}
    message: "{name} embeds and exports {family:all} code."
    consequence: >-
      Opened RTLD_GLOBAL, it captures its neighbours' calls to that code. A neighbour that is opened that way first
      captures its own.
    fix:
      - kind: rebuild
        say: Link {name} with -Wl,--exclude-libs,ALL, or with a version script that exports only its own interface.
    examples:
      fires: [[{fact: process, library_alone: true, installed_as: none}, {fact: export, family: protobuf, nature: fragile}]]
      passes: [[{fact: process, library_alone: true}]]

  - id: unique-symbol-shared
    severity: warning
    summary: Unrelated RTLD_LOCAL libraries share one GNU_UNIQUE registry or singleton.
    forbid: {fact: singleton, related: false, not: {family: [libstdc++, c++-types]}}
    message: "{consumer} {consumer:shares|share} variables with {provider}, though neither is in the other's scope: {symbols}."
    consequence: >-
      GCC marks the static variables of inline functions and templates as unique, and the loader keeps one copy of each
      for the process. Entries are registered twice, or one version's code meets another version's data.
    fix: [{kind: rebuild, say: "Build {consumer} with -fvisibility=hidden or -fno-gnu-unique."}]
    examples:
      fires: [[{fact: singleton, family: other, related: false}]]
      passes: [[{fact: singleton, family: other, related: true}]]
