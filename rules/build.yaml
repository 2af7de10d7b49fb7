# How a file was compiled and linked.
version: 1

rules:
  - id: coverage-build
    severity: warning
    summary: Coverage counters are compiled in.
    forbid: {traits: coverage}
    message: "{name} is built with coverage counters."
    consequence: All threads write to the same counters, so parallel code can run many times slower.
    fix:
      - kind: rebuild
        say: Build {name} without --coverage, -fprofile-arcs, -fprofile-generate or -fprofile-instr-generate.
    examples:
      fires: [[{name: libapp.so, traits: coverage}]]
      passes: [[{name: libapp.so}]]

  - id: executable-stack
    severity: warning
    summary: A library asks for an executable stack.
    forbid: {any: [{executable_stack: true, program: false}, {stack_refused: true}]}
    error-if: {stack_refused: true}
    priority: 5
    message: "{name} asks for an executable stack."
    consequence: glibc 2.41 and later refuse to dlopen it. Older releases make the stack of every thread executable.
    fix:
      - kind: rebuild
        say: >-
          Link {name} with -Wl,-z,noexecstack. The usual cause is an assembly file without a .note.GNU-stack section;
          only code that takes the address of a nested function needs such a stack.
    examples:
      fires: [[{name: libapp.so, executable_stack: true}]]
      passes: [[{name: app, executable_stack: true, program: true}]]

  - id: static-tls
    severity: warning
    summary: Libraries that are opened at run time need more static TLS than the loader keeps spare.
    when: [{fact: process, not: {installed_as: library, library_alone: true}}]
    forbid: {fact: tls, fits: false}
    error-if: {refused: true}
    priority: 5
    message: "Libraries opened at run time need {needed} bytes of static TLS, and {spare} are spare: {libraries}."
    consequence:
      - dlopen fails with "cannot allocate memory in static TLS block".
      - The variables of {overaligned} are aligned more strictly than the block, so no amount of room is enough.
      - The TLS descriptors of {optional} take room first, although they would work without.
    fix:
      - "Preload the one that needs most, so that it is there from the start:"
      - $ export LD_PRELOAD={largest_path:sh}
      - {kind: rebuild, say: "Build without the initial-exec TLS model."}
    examples:
      fires: [[{fact: process}, {fact: tls, needed: 4096, spare: 1664, fits: false}]]
      passes: [[{fact: process}, {fact: tls, needed: 136, spare: 1664, fits: true}]]

  - id: search-path-unsafe
    severity: warning
    summary: An RPATH or RUNPATH entry is relative or empty, or a library comes from a CUDA stubs folder.
    forbid:
      any: [{relative_search_paths: "*"}, {folder: "*/stubs", name: ["libcu*", "libnv*", "libnpp*"]}]
    message: "The search path of {name} is unsafe."
    consequence:
      - It searches {relative_search_paths}, so the working folder decides which code is loaded.
      - if: {folder: "*/stubs"}
        say: It is found in {folder}, whose files are only for linking. Every call to them fails.
    fix:
      - kind: rebuild
        say: Remove {relative_search_paths} from the RPATH or RUNPATH of {name}, or start from $ORIGIN.
      - if: {folder: "*/stubs"}
        say: Take {folder} off LD_LIBRARY_PATH and every RPATH. It belongs only after -L.
    examples:
      fires: [[{name: libapp.so, relative_search_paths: lib}], [{name: libcuda.so.1, folder: /opt/cuda/lib64/stubs}]]
      passes: [[{name: libapp.so}]]

  - id: fast-math
    severity: warning
    summary: Loading a library turns on flush-to-zero for the process.
    forbid: {program: false, traits: flushes-to-zero}
    message: "Loading {name} turns on flush-to-zero."
    consequence: Tiny floating-point numbers become zero in all other code too, such as NumPy's, and in every later thread.
    fix:
      - kind: rebuild
        say: Link {name} without -ffast-math, -Ofast and -funsafe-math-optimizations. They may stay on the compile lines.
    examples:
      fires: [[{name: libapp.so, traits: flushes-to-zero}]]
      passes: [[{name: app, program: true, traits: flushes-to-zero}]]

traits:
  # The runtimes of gcov and of LLVM's profiles. Both make folders, and testing for that first saves most searches.
  - name: coverage
    match:
      imports: mkdir
      text: [GCOV_PREFIX_STRIP, "LLVM Profile Error: "]
      not: {text: Offline tool to handle gcda counts}  # gcov-tool links the runtime to merge files.
  # The function in GCC's crtfastmath.o, which Clang links too; each form with and without a landing pad.
  - name: flushes-to-zero
    match:
      constructor:
        - 0fae5c24fc 814c24fc40800000  # x86-64: stmxcsr; or $0x8040
        - f30f1efa 0fae5c24fc 814c24fc40800000
        - 0020a052 00441bd5  # AArch64: mov w0, #0x1000000; msr fpcr, x0
        - 5f2403d5 0020a052 00441bd5
