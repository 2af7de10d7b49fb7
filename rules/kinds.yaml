# The kinds of runtime. A signature names one in `kind`, and a family of symbols in `runtime`.
version: 1

kinds:
  - name: blas
    title: BLAS
    column: BLAS
    properties: [threading, integers]
    expect: [threading, integers]
    keep-in-repair: true
  - {name: openmp, title: OpenMP runtime, column: OpenMP, thread-pool: true}
  - {name: tbb, title: TBB, thread-pool: true}
  - {name: dnn, title: DNN library, properties: [threading]}
