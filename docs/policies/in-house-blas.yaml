version: 1
signatures:
  - kind: blas
    vendor: acme
    name: Acme BLAS
    threads: [{variables: [ACME_NUM_THREADS, OMP_NUM_THREADS]}]
    files:
      - match: {exports: acme_blas_version}
        threading: [{is: pthreads, if: {imports: pthread_create}}, {is: sequential}]
        integers: lp64
        banner: {near: "Acme BLAS ", pattern: 'Acme BLAS (\d+\.\d+)'}

levels:
  blas-masked: error
