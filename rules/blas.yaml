version: 1

rules:
  - id: openblas-masks-mkl
    severity: error
    summary: OpenBLAS takes the calls of code that links or embeds MKL.
    forbid: {fact: calls, vendor: openblas, displaced: mkl}
    replaces: [blas-masked, expectation]
    message: "{consumer} has MKL, but its calls to {symbols} go to OpenBLAS in {provider}."
    consequence: >-
      MKL is loaded and answers its own queries, while OpenBLAS does the work. Its speed and its settings, such as
      MKL_NUM_THREADS, do not apply.
    fix:
      - Link without OpenBLAS, or put {displaced_name} ahead of it on the outermost link line.
      - If OpenBLAS comes from an RTLD_GLOBAL load, open that RTLD_LOCAL, or later.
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
        - {displaced: mkl, not: {vendor: [mkl, unknown]}}
        - {displaced: [openblas, blis], vendor: [netlib, gsl]}
    message: "{consumer} links {displaced_name}, but its calls to {symbols} go to {provider}."
    consequence: It runs on a BLAS that it was not tested with, whose speed, threads and calling convention may differ.
    fix:
      - Keep one BLAS in the process, or put {displaced_name} ahead of {provider}.
    examples:
      fires: [[{fact: calls, family: blas, vendor: mkl, displaced: openblas, own: false}]]
      passes: [[{fact: calls, family: blas, vendor: mkl, displaced: openblas, own: true}]]

  - id: mkl-sequential
    severity: error
    summary: MKL will run on one thread, though threading was intended.
    forbid:
      fact: runtime
      vendor: mkl
      threading: sequential
      any:
        - {expected_threading: parallel}
        - {expected_threading: none, losing_threading: [openmp, tbb]}
    replaces: [mkl-sequential-suspect, expectation]
    message: "MKL will run on one thread: {threading_file} answers its threading calls."
    consequence:
      - Every MKL routine uses one core, whatever MKL_NUM_THREADS says.
      - "{losing_files} is loaded, but comes later and loses."
    fix: &thread-mkl
      - Link -lmkl_gnu_thread (GCC) or -lmkl_intel_thread, and no -lmkl_sequential, in every library of the process.
      - For libmkl_rt, do not set MKL_THREADING_LAYER to SEQUENTIAL.
    examples:
      fires:
        - [{fact: runtime, vendor: mkl, threading: sequential, losing_threading: openmp, expected_threading: none}]
        - [{fact: runtime, vendor: mkl, threading: sequential, expected_threading: parallel}]
      passes: [[{fact: runtime, vendor: mkl, threading: sequential, expected_threading: none}]]

  - id: mkl-sequential-suspect
    severity: warning
    summary: MKL is sequential in a process that seems to want threads.
    forbid:
      fact: runtime
      vendor: mkl
      threading: sequential
      expected_threading: none
      any: [{caller_uses_openmp: true}, {asked_for_threads: true}]
    message: "MKL will run on one thread ({threading_file}), in a process that asks for more."
    consequence:
      - Every MKL routine uses one core. If that is meant, declare it with --expect threading=sequential.
      - "{thread_setting} does not reach it."
    fix: *thread-mkl
    examples:
      fires: [[{fact: runtime, vendor: mkl, threading: sequential, expected_threading: none, caller_uses_openmp: true}]]
      passes: [[{fact: runtime, vendor: mkl, threading: sequential, expected_threading: sequential, caller_uses_openmp: true}]]
