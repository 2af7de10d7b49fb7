version: 1

rules:
  - id: mkl-sequential
    severity: error
    summary: MKL will run on one thread, though threading was intended.
    forbid:
      fact: runtime
      vendor: mkl
      any:
        - {threading: sequential, expected_threading: parallel}
        - {threading: sequential, expected_threading: none, losing_threading: [openmp, tbb]}
        - {held_to_one_by: "?*", expected_threading: parallel}
    replaces: [mkl-sequential-suspect, expectation]
    message:
      - {if: {threading: sequential}, say: "MKL will run on one thread, because of {threading_file}."}
      - "MKL will run on one thread, because of {held_to_one_by}."
    consequence:
      - Every MKL routine uses one core.
      - {if: {threading: sequential}, say: "{threading_file} ignores MKL_NUM_THREADS."}
      - "{losing_files} {losing_files:is|are} loaded too, but later."
    fix: &thread-mkl
      - if: {threading: sequential}
        kind: rebuild
        say: Wherever {threading_file} is linked, link -lmkl_gnu_thread -lgomp (GCC) or -lmkl_intel_thread -liomp5 instead.
      - {if: {threading: sequential}, say: "$ unset {threading_chosen_by}"}
      - $ unset {variables_to_unset:sh}
      - Set {variable_to_set} to the cores that MKL may use. At present it has {held_to_one_by}.
    examples:
      fires:
        - [{fact: runtime, vendor: mkl, threading: sequential, losing_threading: openmp, expected_threading: none}]
        - [{fact: runtime, vendor: mkl, threading: sequential, expected_threading: parallel}]
        - [{fact: runtime, vendor: mkl, threading: openmp, held_to_one_by: OMP_NUM_THREADS=1, expected_threading: parallel}]
      passes: [[{fact: runtime, vendor: mkl, threading: sequential, expected_threading: none}]]

  - id: mkl-sequential-suspect
    severity: warning
    summary: MKL is sequential in a process that seems to want threads.
    forbid:
      fact: runtime
      vendor: mkl
      threading: sequential
      expected_threading: none
      any: [{callers_use: openmp}, {asked_for_threads: true}]
    message: "MKL will run on one thread ({threading_file}), in a process that asks for more."
    consequence:
      - Every MKL routine uses one core. If that is meant, declare it with --expect threading=sequential.
      - "{thread_setting} does not reach it."
    fix: *thread-mkl
    examples:
      fires: [[{fact: runtime, vendor: mkl, threading: sequential, expected_threading: none, callers_use: openmp}]]
      passes: [[{fact: runtime, vendor: mkl, threading: sequential, expected_threading: sequential, callers_use: openmp}]]

  - id: mkl-incomplete
    severity: error
    priority: 6
    summary: A layer of MKL is missing, or its threading layer has no matching OpenMP runtime.
    forbid: {fact: gap, vendor: mkl}
    replaces: [symbol-missing, library-missing]
    message:
      - "MKL is incomplete: it lacks {unopened}."
      - "MKL is incomplete: it lacks its {absent} {absent:layer|layers}, and an OpenMP runtime that suits {pool_callers}."
      - "MKL is incomplete: it lacks its {absent} {absent:layer|layers}."
      - "MKL is incomplete: it lacks an OpenMP runtime that suits {pool_callers}."
      - "MKL is incomplete: it lacks {symbols}."
    consequence: The process fails with "undefined symbol" or a fatal MKL error, at load or at the first call.
    fix:
      # Intel's threading layer would load, and then share its calls with the runtime that is there already.
      - unless: {fact: runtime, role: openmp, vendor: gnu}
        say: Put {unopened} beside libmkl_rt.
      - Choose layers that are installed, with MKL_THREADING_LAYER, in place of those that need {unopened}.
      - kind: rebuild
        say: "{pool_callers} names no OpenMP runtime itself. Link -liomp5 for Intel's layer, or -lgomp for GNU's."
      - kind: rebuild
        say: >-
          Link the {absent} {absent:layer|layers} too, and keep the linker from dropping any, as in
          -Wl,--no-as-needed -lmkl_intel_lp64 -lmkl_gnu_thread -lmkl_core -lgomp -lm
      - All of MKL's files must come from one release.
    examples:
      fires: [[{fact: gap, vendor: mkl, symbols: __kmpc_fork_call}]]
      passes: [[{fact: runtime, vendor: mkl, parts: [interface, threading, core]}]]

  - id: mkl-without-libm
    severity: warning
    summary: MKL's layers use libm without linking it, and nothing else in the program brings it in.
    forbid: {fact: missing-symbol, consumer_vendor: mkl, self_opened: true, host_may_supply: false, unloaded_library: libm.so.6}
    # Products and factorisations do without it. Eigenvalues and least squares need it for some of their inputs.
    error-if:
      any: [{in_run: failed}, {in_run: unknown, runtime_calls: ["*ev_", "*ev[drx]_", "LAPACKE_*ev*", "*gels*"]}]
    once: true
    priority: 4
    message: "MKL's {consumer} can call {symbols} in {unloaded_library}, which nothing loads."
    consequence: A routine that needs one of them ends the process with "undefined symbol".
    fix:
      - "Preload {unloaded_library}:"
      - $ export LD_PRELOAD={unloaded_library:sh}
      - {kind: rebuild, say: "Link the program with -Wl,--no-as-needed -lm."}
    examples:
      fires: [[{fact: missing-symbol, consumer_vendor: mkl, self_opened: true, unloaded_library: libm.so.6}]]
      passes: [[{fact: missing-symbol, consumer_vendor: mkl, self_opened: true}]]

  - id: mkl-local-scope
    severity: error
    priority: 3
    summary: An old MKL's layers are loaded RTLD_LOCAL, where its CPU kernels cannot find them.
    forbid: {fact: runtime, vendor: mkl, stranded_plugin: "?*"}
    message: "MKL's layers are outside the global scope, and its CPU kernels, such as {stranded_plugin}, do not link them."
    consequence: The first call ends the process with "undefined symbol" and "Intel MKL FATAL ERROR".
    fix:
      - Update MKL, or open the library that links its layers with RTLD_GLOBAL.
      - {kind: rebuild, say: Link -lmkl_rt in place of the layers.}
    examples:
      fires: [[{fact: runtime, vendor: mkl, stranded_plugin: libmkl_def.so.1}]]
      passes: [[{fact: runtime, vendor: mkl}]]

  - id: mkl-subset
    severity: warning
    summary: MKLML is in use, and the calls that it lacks go to another library.
    when: [{vendor: mkl, linkage: shared, traits: mkl-subset}]
    forbid: {fact: calls, family: [blas, lapack], partner_vendors: mkl, not: {any: [{vendor: mkl}, {displaced: mkl}]}}
    once: true
    message: "{partners} is only a subset of MKL, so the calls of {consumer} to {symbols} go to {provider}."
    consequence: Those routines get neither MKL's speed nor its thread settings.
    fix: [{kind: rebuild, say: "Link {consumer} against the full MKL, with -lmkl_rt, in place of both."}]
    examples:
      fires:
        - - {vendor: mkl, linkage: shared, traits: mkl-subset}
          - {fact: calls, family: lapack, vendor: openblas, partner_vendors: mkl}
      passes:
        - - {vendor: mkl, linkage: shared, traits: mkl-subset}
          - {fact: calls, family: lapack, vendor: mkl}
