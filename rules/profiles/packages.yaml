# What these packages do as they are imported, where their source does not show it plainly.
version: 1
profiles:
  # The import ends with a dot product, to check the BLAS.
  - module: numpy
    versions: ">=1.14"
    calls-at-import: true

  - module: torch
    versions: ">=1.0"
    openers:
      - {function: ops.load_library}
      - {function: classes.load_library}

  # These hide a failure of their main library, and fail later for want of its operators.
  - module: torchvision
    versions: ">=0.4"
    main-libraries: [_C.so, _C.*.so]

  - module: tensorflow
    distribution: tensorflow*
    versions: ">=1.0"
    openers:
      - {function: load_op_library}
      - {function: load_library}

  - module: paddle
    distribution: paddlepaddle*
    versions: ">=2"
    steps:
      - {set: OMP_NUM_THREADS, to: "1", override: false}
      - {open: libs/libmklml_intel.so, lazy: true, at: use}
      - {open: libs/liblapack.so.3, lazy: true, at: use}

  # It opens its library on first access, and cannot do without it.
  - module: llvmlite.binding.ffi
    versions: ">=0.20"
    steps:
      - {open: ./libllvmlite.so}

  # mkl-service picks the threading layer that suits the OpenMP runtime in the global scope, if there is one.
  - module: mkl
    distribution: mkl-service
    versions: ">=2"
    steps:
      - {set: MKL_INTERFACE_LAYER, to: LP64}
      - {set: MKL_THREADING_LAYER, to: INTEL, override: false, if-global: libiomp5.so*}
      - {set: MKL_THREADING_LAYER, to: GNU, override: false, if-global: lib*omp*.so*}
      - {set: MKL_THREADING_LAYER, to: INTEL, override: false}
      - {import: mkl._mklinit, mode: global}

  # The package replaces itself with its extension module, and runs its settings through `exec`.
  - module: cv2
    distribution: opencv*
    versions: ">=3"
    steps:
      - {import: numpy}
      - {set: QT_QPA_PLATFORM_PLUGIN_PATH, to-path: qt/plugins}
      - {import: cv2.cv2}

  # Qt looks for its platform plug-in in the folder that the variable names, before its own.
  - module: PyQt5.QtWidgets
    plug-ins:
      - &qt-platform
        on-call: QApplication
        open: $QT_QPA_PLATFORM_PLUGIN_PATH/platforms/libq${QT_QPA_PLATFORM}.so
        by: Qt*/lib/libQt5Core.so.5
        defaults: {QT_QPA_PLATFORM: xcb}

  - module: PySide2.QtWidgets
    plug-ins: [*qt-platform]

  # One of several builds is chosen by the CPU. They need the same runtimes as this one.
  - module: faiss.loader
    distribution: faiss*
    versions: ">=1.6"
    steps:
      - {import: numpy}
      - {import: faiss.swigfaiss}

  # It looks for each of its algorithms through a table of names.
  - module: hashlib
    steps:
      - {import: _hashlib}
      - {import: _blake2}

  # Its functions import their readers when they are first called.
  - module: importlib.resources
    steps:
      - {import: zipfile, at: use}

  # Cython has compressed the name of this import.
  - module: numpy.random.bit_generator
    versions: ">=1.19"
    steps:
      - {import: secrets}

  # Its extension module, which is imported before this one, opens the library from compiled code.
  - module: onnxruntime.capi.onnxruntime_inference_collection
    distribution: onnxruntime*
    versions: ">=1.32"
    steps:
      - {open: ./libonnxruntime_providers_shared.so, mode: global}

  # It copies every name of NumPy through `exec`, which imports NumPy's lazy submodules.
  - module: scipy._lib.array_api_compat.numpy
    versions: ">=1.12"
    steps:
      - {import: numpy.fft}
      - {import: numpy.random}
      - {import: numpy.testing}
      - {import: numpy.f2py}
