version: 1
rules:
  - id: only-ilp64-openblas
    severity: error
    summary: Every BLAS must be an OpenBLAS with 64-bit integers.
    forbid: {role: blas, not: {vendor: openblas, integers: ilp64}}
    message: "{name} is {vendor} with {integers} integers."
    fix: Link an OpenBLAS built with INTERFACE64=1.
    examples:
      fires:
        - [{role: blas, vendor: openblas, integers: lp64}]
        - [{role: blas, vendor: openblas, integers: unknown}]
      passes: [[{role: blas, vendor: openblas, integers: ilp64}]]
