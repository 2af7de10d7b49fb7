version: 1
rules:
  - id: no-direct-back-end
    severity: error
    summary: Code must reach the BLAS through FlexiBLAS, so that the back end can be switched.
    forbid: {role: blas, direct: true, linkage: shared, not: {vendor: flexiblas}}
    message: "{needed_by} links {name} directly."
    fix: Link -lflexiblas instead.
    examples:
      fires: [[{role: blas, vendor: openblas, linkage: shared, direct: true}]]
      passes:
        - - {role: blas, vendor: flexiblas, linkage: shared, direct: true}
          - {role: blas, vendor: openblas, linkage: shared, direct: false}
