# BLAS libraries. A file gets the first part that matches it, so what is known by elimination comes last.
version: 1

signatures:
  - kind: blas
    vendor: mkl
    name: Intel MKL
    also-reads: [MKL_CBWR, MKL_ENABLE_INSTRUCTIONS, MKL_NUM_STRIPES, MKL_SERVICE_FORCE_INTEL, MKL_VERBOSE]
    home: "libmklml_*"
    threads:
      - {threading: tbb}
      - when: {MKL_DYNAMIC: '[ "]*(FALSE|false)([ "]|$)'}
        variables: &mkl-variables
          # A list such as MKL_DOMAIN_ALL=1,MKL_DOMAIN_BLAS=4. Zero counts as unset, and what is not a number as 1.
          - name: MKL_DOMAIN_NUM_THREADS
            pattern: '[ "]*(?:MKL_DOMAIN_\w+[ =]+\d+[ ,;:]+)*?MKL_DOMAIN_BLAS[ =]++(?!0+\b)(\d+(?=[ ,;:"]|$))?'
            reset: ""
          - {name: MKL_NUM_THREADS, pattern: '(?!0*$)(\d+$)?'}
          - name: MKL_DOMAIN_NUM_THREADS
            pattern: '[ "]*(?:MKL_DOMAIN_\w+[ =]+\d+[ ,;:]+)*?MKL_DOMAIN_ALL[ =]++(?!0+\b)(\d+(?=[ ,;:"]|$))?'
          - OMP_NUM_THREADS
      - {variables: *mkl-variables, cores: physical, capped: true}
    files:
      - part: rt
        match: {exports: MKL_Set_Threading_Layer, not: {any: [{exports: mkl_serv_get_max_threads}, {imports: mkl_blas_dgemm}]}}
        opens:
          - choices: [{open: "libmkl_core{suffix}"}]
          # Only the first word of either variable counts, and only in capitals or all in lower case.
          - variable: MKL_THREADING_LAYER
            folders: [., ../../../compiler/lib/intel64]
            choices:
              - values: SEQUENTIAL
                pattern: '[ "]*(SEQ|seq|SEQUENTIAL|sequential)([ "]|$)'
                open: "libmkl_sequential{suffix}"
              - {values: TBB, pattern: '[ "]*(TBB|tbb)([ "]|$)', open: "libmkl_tbb_thread{suffix}"}
              - values: GNU
                pattern: '[ "]*(GNU|gnu)([ "]|$)'
                open: &gnu-layer [libgomp.so.1, "libmkl_gnu_thread{suffix}"]
              - values: PGI
                pattern: '[ "]*(PGI|pgi)([ "]|$)'
                if: {text: libmkl_pgi_thread}
                open: "libmkl_pgi_thread{suffix}"
              # Releases after 2021 look for a loaded libgomp first, by name.
              - {loaded: [libgomp.so, libgomp.so.1], if: {not: {soname: [libmkl_rt.so, libmkl_rt.so.1]}}, open: *gnu-layer}
              - {open: [libiomp5.so, "libmkl_intel_thread{suffix}"]}
          - variable: MKL_INTERFACE_LAYER
            choices:
              - values: GNU,ILP64
                pattern: '[ "]*+(?=([^ ]*,)?(GNU|gnu)([ ,"]|$))([^ ]*,)?(ILP64|ilp64)([ ,"]|$)'
                open: "libmkl_gf_ilp64{suffix}"
              - {values: ILP64, pattern: '[ "]*([^ ]*,)?(ILP64|ilp64)([ ,"]|$)', open: "libmkl_intel_ilp64{suffix}"}
              - {values: GNU, pattern: '[ "]*([^ ]*,)?(GNU|gnu)([ ,"]|$)', open: "libmkl_gf_lp64{suffix}"}
              - {open: "libmkl_intel_lp64{suffix}"}
      - part: interface
        required: true
        match: {exports: MKL_Get_Version, imports: mkl_blas_dgemm}
        integers: [{is: lp64, if: {imports: "mkl_pds_lp64_*"}}, {is: ilp64}]
      - part: core
        required: true
        match: {exports: [mkl_serv_get_version, mkl_serv_load_dll], imports: mkl_serv_get_max_threads}
        plugins: ["libmkl_def{suffix}", "libmkl_avx2{suffix}", "libmkl_avx512{suffix}"]
        version: &mkl-releases
          # The banner holds no release number, only the date of the build.
          - {is: "2024.2", if: {text: "20240605\0"}}
          - {is: "2026.2", if: {text: "20260915\0"}}
          - {is: "2026.1", if: {text: "20260612\0"}}
          - {is: "2025.3", if: {text: "20251007\0"}}
          - {is: "2021.4", if: {text: "20210904\0"}}
          - {is: "2024.2", if: {text: "20240823\0"}}
          - {is: "2023.1", if: {text: "20230303\0"}}
          - {is: "2022.1", if: {text: "20220311\0"}}
          - {is: "2019.0.5", if: {text: ["20190502\0", "20190808\0"]}}
      # All layers in one file: the MKLML subset, or MKL linked statically.
      - match:
          exports: mkl_serv_get_max_threads
          any: [{exports: [dgemm_, sgemm_, cblas_dgemm, cblas_sgemm]}, {text: "Math Kernel Library Version"}]
        static:
          not:
            any:
              - soname: "libmkl*"
              - {exports: cblas_ctbsv, not: {needs: "libstdc++*"}}
              - &nothing-but-blas
                exports-only: ["[sdcz]*_", "i[sdcz]a*_", "*_64_", "*blas*", "LAPACK*", "mkl_*", "MKL_*", "bli_*"]
        layer: &mkl-layers
          - {is: intel, if: {imports: __kmpc_fork_call}}
          - {is: gnu, if: {imports: [GOMP_parallel, GOMP_parallel_start]}}
        threading: &mkl-static-threading
          - {is: openmp, if: {text: [gnu_thread, intel_thread]}}
          - {is: openmp, if: {imports: __kmpc_fork_call}}
          - {is: tbb, if: {text: tbb_thread}}
          - {is: sequential, if: {text: sequential}}
        # The formats that MKL_VERBOSE prints calls with.
        integers: &mkl-static-width
          - {is: lp64, if: {text: ["SGEMM(%c,%c,%d", "DGEMM(%c,%c,%d"]}}
          - {is: ilp64, if: {text: ["SGEMM(%c,%c,%lli", "DGEMM(%c,%c,%lli"]}}
        version: *mkl-releases
      - part: threading
        required: true
        match: {exports: mkl_serv_get_max_threads}
        layer: *mkl-layers
        threading:
          - {is: openmp, if: {imports: [__kmpc_fork_call, GOMP_parallel, GOMP_parallel_start]}}
          - {is: tbb, if: {needs: "libtbb*"}}
          - {is: sequential}
      - part: kernels
        match: {soname: "libmkl_*", imports: "mkl_serv_*"}
      - match:
          all: [{text: "Math Kernel Library Version"}, {text: [MKL_VERBOSE, MKL_CBWR]}]
        static: true
        threading: *mkl-static-threading
        integers: *mkl-static-width
        version: *mkl-releases

  - kind: blas
    vendor: openblas
    name: OpenBLAS
    also-reads: [OPENBLAS_CORETYPE, OPENBLAS_MAIN_FREE, GOTOBLAS_MAIN_FREE, OPENBLAS_THREAD_TIMEOUT, OPENBLAS_VERBOSE]
    home: ["libopenblas.so*", "libopenblas64.so*"]
    starts-at-load: true
    threads:
      - threading: openmp
        variables: [OMP_NUM_THREADS]
        # MAX_THREADS is no text in the file, but an argument of snprintf: x86-64's `mov` to ecx or r9d. 20 is a length.
        most: &max-threads
          function: &openblas-config
            [openblas_get_config, openblas_get_config64_, scipy_openblas_get_config, scipy_openblas_get_config64_]
          pattern: '\xb9(?!\x14\x00)(.[\x00-\x10])\x00\x00'
      - variables:
          - OPENBLAS_NUM_THREADS
          - {name: OPENBLAS_DEFAULT_NUM_THREADS, if: {text: OPENBLAS_DEFAULT_NUM_THREADS}}
          - GOTO_NUM_THREADS
          - OMP_NUM_THREADS
        capped: true
        most: *max-threads
    files:
      - match: {exports: *openblas-config}
        # A static link takes only the routines that are used.
        static: &partial-openblas
          not:
            any:
              - soname: "*openblas*"
              - exports: [ctbsv_, ctbsv_64_, scipy_ctbsv_, scipy_ctbsv_64_]
                not: {needs: "libstdc++*"}
              - *nothing-but-blas
        threading: &openblas-threading
          - {is: openmp, if: {imports: [GOMP_parallel, GOMP_parallel_start, __kmpc_fork_call]}}
          - {is: pthreads, if: {imports: pthread_create}}
          - {is: sequential}
        integers: [{is: ilp64, if: {text: USE64BITINT}}, {is: lp64}]
        banner: &openblas-banner {near: "OpenBLAS 0.", pattern: 'OpenBLAS (\d+(?:\.\d+)+)'}
      - joins: true
        match: {imports: [gotoblas, blas_memory_alloc], exports: [dgemm_, dgetrf_]}
      - match:
          all: [{text: OPENBLAS_BLOCK_FACTOR}, {text: OPENBLAS_VERBOSE}]
        static: {not: {soname: ["libopenblas[.6op-]*", "libscipy_openblas*"]}}
        # The imports may be those of the code around it, so they only rule things out.
        threading:
          - {is: pthreads, if: {text: "OpenBLAS blas_thread_init"}}
          - {is: sequential, if: {not: {imports: [pthread_create, GOMP_parallel, GOMP_parallel_start, __kmpc_fork_call]}}}
        integers: [{is: ilp64, if: {text: USE64BITINT}}]
        banner: *openblas-banner

  - kind: blas
    vendor: blis
    name: BLIS
    also-reads: [BLIS_ARCH_TYPE, BLIS_THREAD_IMPL]
    home: "libblis.so*"
    threads:
      - default: 1
        variables:
          # Only -1 counts as unset. Anything else that is not a positive number counts as 1.
          - name: [BLIS_JC_NT, BLIS_PC_NT, BLIS_IC_NT, BLIS_JR_NT, BLIS_IR_NT]
            pattern: &blis-number '(?!\s*-0*1(?!\d))\s*\+?(\d*)'
            reset: "-1"
          - {name: BLIS_NUM_THREADS, pattern: *blis-number}
          - {name: BLIS_NT, pattern: *blis-number, if: {text: "BLIS_NT\0"}}
          - {name: OMP_NUM_THREADS, pattern: *blis-number}
    files:
      - match:
          any: [{exports: bli_info_get_version_str}, {text: "libblis: "}]
        static: {not: {any: [{soname: "libblis*"}, {exports: ctbsv_}, *nothing-but-blas]}}
        threading:
          - {is: sequential, if: {not: {text: BLIS_NUM_THREADS}}}
          - {is: openmp, if: {imports: [GOMP_parallel, __kmpc_fork_call]}}
          - {is: pthreads, if: {imports: pthread_create}}
        integers: &width-by-name
          - {is: ilp64, if: {soname: "lib*64.so*"}}
          - {is: lp64, if: {soname: ["libblas.so*", "libblis.so*", "libcblas.so*"]}}

  - kind: blas
    vendor: flexiblas
    name: FlexiBLAS
    also-reads: [FLEXIBLAS_NOLAPACK, FLEXIBLAS_VERBOSE]
    files:
      # libflexiblas_api has the same functions, and no BLAS.
      - match: {exports: [flexiblas_get_version, flexiblas_avail], all: [{exports: dgemm_}]}
        integers: [{is: ilp64, if: {soname: "lib*64.so*"}}, {is: lp64, if: {soname: ["libflexiblas.so*", "libblas.so*"]}}]
        # Its settings lie in its prefix's etc/, which for /usr is /etc.
        dispatches:
          - if: {soname: "lib*64.so*"}
            variable: FLEXIBLAS64
            folders: [flexiblas64]
            folders-variable: FLEXIBLAS64_LIBRARY_PATH
            settings:
              files:
                [/etc/flexiblas64rc, /etc/flexiblas64rc.d/*.conf, ../etc/flexiblas64rc, ../etc/flexiblas64rc.d/*.conf,
                 ~/.flexiblas64rc]
              variable: FLEXIBLAS64_CONFIG
              default-key: default
              file-key: library
          - variable: FLEXIBLAS
            folders: [flexiblas]
            folders-variable: FLEXIBLAS_LIBRARY_PATH
            settings:
              files:
                [/etc/flexiblasrc, /etc/flexiblasrc.d/*.conf, ../etc/flexiblasrc, ../etc/flexiblasrc.d/*.conf,
                 ~/.flexiblasrc]
              variable: FLEXIBLAS_CONFIG
              default-key: default
              file-key: library

  - kind: blas
    vendor: blastrampoline
    name: libblastrampoline
    files:
      - match: {exports: lbt_forward, all: [{exports: [dgemm_, dgemm_64_]}]}
        # Semicolons separate the files, and each may have a hint after an exclamation mark.
        dispatches: [{variable: LBT_DEFAULT_LIBS, pattern: '([^;!]+)[^;]*', mode: deepbind}]

  - kind: blas
    vendor: nvpl
    name: NVPL BLAS
    threads: [{variables: [OMP_NUM_THREADS]}]
    files:
      - part: interface
        match: {exports: nvpl_blas_get_version}
        static: {not: {imports: nvpl_blas_core_dgemm}}
        # It finds OpenMP with dlsym, so its imports tell nothing.
        threading: [{is: openmp, if: {text: "NVPL BLAS interface layer: cannot load OpenMP"}}, {is: sequential}]
        integers: [{is: ilp64, if: {text: " int:ilp64 "}}, {is: lp64, if: {text: " int:lp64 "}}]
      - part: core
        match: {exports: nvpl_blas_core_dgemm}

  - kind: blas
    vendor: armpl
    name: Arm Performance Libraries
    threads: [{variables: [OMP_NUM_THREADS]}]
    files:
      - match:
          any: [{exports: armplversion}, {exports: [dgemm_, sgemm_], text: ARMPL_TARGET_VERBOSE}]
        static: {not: {any: [{soname: "libarmpl*"}, {exports: ctbsv_}]}}
        threading:
          - {is: openmp, if: {imports: [GOMP_parallel, __kmpc_fork_call]}}
          - {is: sequential}
        integers:
          - {is: ilp64, if: {soname: ["libarmpl_ilp64*", "libarmpl_int64*"]}}
          - {is: lp64, if: {soname: ["libarmpl_lp64*", "libarmpl.so*", "libarmpl_mp.so*"]}}

  - kind: blas
    vendor: atlas
    name: ATLAS
    files:
      - match: {exports: ATL_buildinfo}
        threading: [{is: pthreads, if: {imports: pthread_create}}, {is: sequential}]
        integers: lp64
      - joins: true
        match: {imports: ATL_dgemm}

  - kind: blas
    vendor: gsl
    name: GSL CBLAS
    files:
      - match: {exports: cblas_dgemm, any: [{text: source_gemm_r.h}, {soname: "libgslcblas*"}], not: {exports: dgemm_}}
        static: {not: {any: [{soname: "libgslcblas*"}, {exports: cblas_ctbsv}, *nothing-but-blas]}}
        threading: sequential
        integers: lp64

  - kind: blas
    vendor: netlib
    name: Reference BLAS
    home: &blas-names ["libblas.so*", "libblas64.so*", "libcblas.so*"]
    files:
      - joins: true
        match: {exports: RowMajorStrg, imports: dgemm_}
      - match: {exports: [RowMajorStrg, CBLAS_CallFromC]}
        static: &partial-blas {not: {any: [{soname: "lib*blas*"}, {exports: [ctbsv_, cblas_ctbsv]}, *nothing-but-blas]}}
        threading: sequential
        integers: *width-by-name

  - kind: blas
    vendor: unknown
    name: BLAS
    home: *blas-names
    files:
      - match: {any: [{exports: [dgemm_, sgemm_, dgemm_64_]}, {exports: cblas_dgemm, not: {imports: "*gemm*"}}]}
        static: *partial-blas
        integers: *width-by-name

traits:
  - name: plain-blas-names
    match: {exports: [dgemm_, sgemm_, cblas_dgemm, cblas_sgemm]}
  - name: takes-locks
    match:
      any:
        - imports: [pthread_mutex_lock, pthread_spin_lock]
        # OpenBLAS had spin locks of its own in the releases before it had a banner or dsum_.
        - {exports: ctbsv_, not: {any: [{exports: dsum_}, {text: "OpenBLAS 0."}]}}
  # Only MKL's gf layers have the names in capitals with an underscore.
  - name: intel-complex-results
    match: {exports: [MKL_Get_Version, mkl_serv_get_max_threads], not: {exports: [CDOTC_, ZDOTC_]}}
  - name: gfortran
    match:
      any:
        - needs: "libgfortran*"
        - imports: "_gfortran_*"
        # Plain arithmetic needs no run-time library. Other compilers, and f2c, link theirs all the same.
        - exports-only: ["*_", "__*_MOD_*"]
          not:
            any:
              - needs: ["libif*", "libimf*", "libintlc*", "libnvf*", "libpgf*", "libflang*", "libf2c*"]
              - imports: ["for_*", "[cdrsz]_*"]
  - name: mkl-subset
    match: {exports: mkl_serv_get_max_threads, all: [{exports: dgemm_}], not: {exports: dgeev_}}
  - name: flexiblas-back-end
    match: {any: [{exports: flexiblas_ld_global}, {soname: ["libflexiblas_*", "libflexiblas64_*"]}]}
