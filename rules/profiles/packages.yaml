# What these packages do as they are imported, where their source does not show it plainly.
version: 1
profiles:
  # The import ends with a dot product, to check the BLAS.
  - module: numpy
    calls-at-import: true

  - module: torch
    steps:
      - {import: torch._C, mode: global, lazy: true, if-set: TORCH_USE_RTLD_GLOBAL}
      - {open: lib/libtorch_global_deps.so, mode: global}
      - {import: torch._C}

  - module: sklearn
    steps:
      - {set: KMP_DUPLICATE_LIB_OK, to: "True", override: false}
      - {set: KMP_INIT_AT_FORK, to: "FALSE", override: false}

  - module: paddle
    steps:
      - {set: OMP_NUM_THREADS, to: "1", override: false}
      - {open: libs/libmklml_intel.so, lazy: true, at: use}
      - {open: libs/liblapack.so.3, lazy: true, at: use}

  # These two go on trying paths after a failure, or open their library on first access, but cannot do without it.
  - module: xgboost.core
    steps:
      - {import: numpy}
      - {import: scipy.sparse}
      - {import: xgboost.compat}
      - {open: lib/libxgboost.so}

  - module: llvmlite.binding.ffi
    steps:
      - {open: ./libllvmlite.so}

  # mkl-service picks the threading layer that suits the OpenMP runtime in the global scope, if there is one.
  - module: mkl
    steps:
      - {set: MKL_INTERFACE_LAYER, to: LP64}
      - {set: MKL_THREADING_LAYER, to: INTEL, override: false, if-global: libiomp5.so*}
      - {set: MKL_THREADING_LAYER, to: GNU, override: false, if-global: lib*omp*.so*}
      - {set: MKL_THREADING_LAYER, to: INTEL, override: false}
      - {import: mkl._mklinit, mode: global}

  # The package replaces itself with its extension module.
  - module: cv2
    steps:
      - {import: numpy}
      - {import: cv2.cv2}

  # One of several builds is chosen by the CPU. They need the same runtimes as this one.
  - module: faiss.loader
    steps:
      - {import: numpy}
      - {import: faiss.swigfaiss}
