version: 1
rules:
  - id: mkl-gnu-layer-only
    severity: error
    summary: Beside MKL, only its GNU threading layer and libgomp may be loaded.
    when: [{vendor: mkl}]
    forbid:
      any:
        - {vendor: mkl, part: threading, not: {threading: gnu}}
        - {role: openmp, not: {vendor: gnu}}
    message: "{name} is neither MKL's GNU layer nor libgomp."
    fix: Link -lmkl_gnu_thread -lgomp, or set MKL_THREADING_LAYER=GNU.
    examples:
      fires:
        - [{vendor: mkl, part: threading, threading: intel}]
        - [{vendor: mkl, part: threading, threading: gnu}, {role: openmp, vendor: llvm}]
      passes: [[{vendor: mkl, part: threading, threading: gnu}, {role: openmp, vendor: gnu}]]
