version: 1

rules:
  - id: openblas-masks-mkl
    severity: error
    summary: OpenBLAS takes the calls of code that links or embeds MKL.
    forbid: {fact: calls, vendor: openblas, displaced: mkl}
    replaces: [blas-masked, blas-thread-mix, blas-not-thread-safe, expectation]
    message: "{consumer} {consumer:has|have} MKL, but {consumer:its|their} calls to {symbols} go to OpenBLAS in {provider}."
    consequence: >-
      MKL is loaded and answers its own queries, while OpenBLAS does the work. Its speed and its settings, such as
      MKL_NUM_THREADS, do not apply.
    fix: &unmask
      - if: {ahead_by: link-line}
        kind: rebuild
        say: Link {ahead_file} without {provider}, or put {displaced_name} ahead of it on the link line.
      - if: {ahead_by: global-load}
        kind: order
        say: Open {ahead_file} RTLD_LOCAL, or after the calling {consumer:library|libraries}.
      - if: {ahead_by: preload}
        kind: undo
        say: Take {ahead_file} out of LD_PRELOAD.
      - if: {ahead_by: opener}
        say: "{ahead_file} makes its layers global at its first call. Load {consumer} before that, or with RTLD_DEEPBIND."
    examples:
      fires: [[{fact: calls, family: blas, vendor: openblas, displaced: mkl}]]
      passes: [[{fact: calls, family: blas, vendor: mkl, displaced: openblas, own: true}]]

  - id: blas-masked
    severity: warning
    summary: Calls go to another BLAS than the caller's own.
    forbid:
      fact: calls
      family: [blas, lapack]
      any:
        # GSL's CBLAS is only a default, which GSL's manual tells people to replace.
        - {own: false, not: {displaced: gsl}}
        - {displaced: mkl, not: {vendor: mkl}}
        - {displaced: [openblas, blis], vendor: [netlib, gsl]}
      # FlexiBLAS reaches a back end through dlsym. The calls in between are there only to keep it linked.
      not: {consumer_traits: flexiblas-back-end}
    message: "The calls of {consumer} to {symbols} go to {provider}, and not to the BLAS in {displaced_name}."
    consequence: It runs on a BLAS that it was not tested with, whose speed, threads and calling convention may differ.
    fix: *unmask
    examples:
      fires: [[{fact: calls, family: blas, vendor: mkl, displaced: openblas, own: false}]]
      passes: [[{fact: calls, family: blas, vendor: mkl, displaced: openblas, own: true}]]

  - id: blas-width-mismatch
    severity: error
    priority: 3
    summary: A caller built for one integer width gets a BLAS of the other.
    forbid:
      fact: calls
      # Names that end in 64 or 64_ mean the same in every library.
      symbols: ["*[!4]_", "*[!4_]"]
      any: [{integers: ilp64, linked_integers: lp64}, {integers: lp64, linked_integers: ilp64}]
    replaces: [openblas-masks-mkl, blas-masked, blas-ilp64-unsuffixed, blas-thread-mix, symbol-clash]
    message: >-
      {consumer} {consumer:is|are} built for {linked_integers} integers, but {consumer:its|their} calls to {symbols} go
      to {provider} ({integers}).
    consequence: Sizes are misread and arrays of pivots are overrun. Results are wrong with no message, or it crashes.
    fix:
      - {kind: undo, say: "Keep {provider} out of the global scope and off the outer link line."}
      - Use one integer width throughout.
      - {kind: rebuild, say: "Build the ILP64 BLAS with SYMBOLSUFFIX=64_, so that it can share a process with an LP64 one."}
    examples:
      fires: [[{fact: calls, symbols: dgesv_, integers: ilp64, linked_integers: lp64}]]
      passes: [[{fact: calls, symbols: dgesv_64_, integers: lp64, linked_integers: ilp64}]]

  - id: blas-ilp64-unsuffixed
    severity: warning
    summary: A BLAS with 64-bit integers uses the plain names.
    forbid: {fact: runtime, role: blas, integers: ilp64, interface_traits: plain-blas-names}
    message: "{title} in {name} takes 64-bit integers under the plain BLAS names."
    consequence: Nothing stops a neighbour that passes 32-bit integers, such as SciPy, from binding to it, or the reverse.
    fix:
      - kind: rebuild
        say: Use names that carry the width, as OpenBLAS has with SYMBOLSUFFIX=64_ and MKL with dgemm_64, or hide the symbols.
    examples:
      fires: [[{fact: runtime, role: blas, integers: ilp64, interface_traits: plain-blas-names}]]
      passes: [[{fact: runtime, role: blas, integers: ilp64}]]

  - id: blas-complex-abi
    severity: error
    priority: 3
    summary: A caller with GNU's convention for complex results gets MKL's Intel interface.
    forbid:
      fact: calls
      symbols: ["[cz]dot[cu]_", "[cz]ladiv_"]
      interface_traits: intel-complex-results
      consumer_bypassed: false
      any: [{consumer_traits: gfortran}, {not: {linked_traits: intel-complex-results}}]
    replaces: blas-masked
    message: "{consumer} {consumer:expects|expect} complex results in registers, but {provider} returns them through a hidden argument."
    consequence: In a call to zdotc_ or its kin every argument is off by one, and the process crashes.
    fix:
      - "If it comes through libmkl_rt, have that use GNU's convention:"
      - $ export MKL_INTERFACE_LAYER=GNU,LP64
      - kind: rebuild
        say: Link {consumer} with -lmkl_gf_lp64 in place of -lmkl_intel_lp64, or call cblas_zdotc_sub.
    examples:
      fires: [[{fact: calls, symbols: zdotc_, interface_traits: intel-complex-results}]]
      passes: [[{fact: calls, symbols: zdotc_, interface_traits: intel-complex-results, linked_traits: intel-complex-results}]]

  - id: blas-thread-mix
    severity: warning
    summary: Code that opens OpenMP regions calls an OpenBLAS with its own threads.
    forbid: {fact: calls, vendor: openblas, threading: pthreads, one_thread: false, consumer_traits: opens-regions}
    message: >-
      {consumer} {consumer:opens|open} OpenMP regions, and {consumer:calls|call} the OpenBLAS in {provider}, which keeps a
      pool of pthreads.
    consequence: The two pools compete for the cores. OpenBLAS cannot tell when it is called from inside a region.
    fix:
      - "If the calls are made inside regions, give OpenBLAS one thread:"
      - $ export OPENBLAS_NUM_THREADS=1
      - {kind: rebuild, say: "Link {consumer} against an OpenBLAS that is built with USE_OPENMP=1."}
    examples:
      fires: [[{fact: calls, vendor: openblas, threading: pthreads, consumer_traits: opens-regions}]]
      passes: [[{fact: calls, vendor: openblas, threading: openmp, consumer_traits: opens-regions}]]

  - id: blas-not-thread-safe
    severity: warning
    summary: Threaded code calls a serial OpenBLAS that was built without locking.
    forbid:
      fact: calls
      vendor: openblas
      threading: sequential
      consumer_traits: [opens-regions, starts-threads]
      not: {interface_traits: takes-locks}
    message: >-
      {consumer} {consumer:runs|run} threads, and {consumer:calls|call} the serial OpenBLAS in {provider}, which takes no
      locks.
    consequence: Two calls at once can get the same work buffer, and give wrong results with no message.
    fix: Use a threaded OpenBLAS, or one built with USE_THREAD=0 USE_LOCKING=1.
    examples:
      fires: [[{fact: calls, vendor: openblas, threading: sequential, consumer_traits: starts-threads}]]
      passes:
        - [{fact: calls, vendor: openblas, threading: sequential, consumer_traits: starts-threads, interface_traits: takes-locks}]
