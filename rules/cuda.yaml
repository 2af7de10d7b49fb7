# CUDA's libraries and NCCL. Each has its own releases, and so counts as a vendor.
version: 1

kinds:
  - {name: cuda, title: CUDA library, listed-only: true}

signatures:
  - kind: cuda
    vendor: cudart
    name: CUDA runtime
    files:
      - match: {exports: cudaRuntimeGetVersion, all: [{exports: __cudaRegisterFatBinary}]}
        static: {not: {soname: "libcudart*"}}
        # x86-64's `mov` of a number to where the first argument points, in a function that is not exported.
        version-numbers: [{pattern: '\xc7\x07(..\x00\x00)', places: [1000, 10]}]

  - kind: cuda
    vendor: cublas
    name: cuBLAS
    files:
      - match: {exports: cublasLtGetVersion}
        static: {not: {soname: "libcublas*"}}
        # A `mov` of a number to the result, or through a pointer.
        version-numbers:
          - {function: cublasLtGetVersion, pattern: &mov '(?:\xb8|\xc7[\x00-\x07]|\xc7\x45\x00)(...\x00)', places: [10000, 100, 1]}
      # It asks the other for its version.
      - joins: true
        match: {exports: cublasGetVersion_v2}
        static: {not: {soname: "libcublas*"}}

  - kind: cuda
    vendor: cudnn
    name: cuDNN
    files:
      - match: {exports: cudnnGetVersion}
        static: {not: {soname: "libcudnn*"}}
        version-from: "libcudnn_graph{suffix}"
        version-numbers:
          - {function: cudnnGetVersion, pattern: *mov, places: [10000, 100, 1]}
          - {function: cudnnGetVersion, pattern: *mov, places: [1000, 100, 1]}

  - kind: cuda
    vendor: cufft
    name: cuFFT
    files:
      - match: {exports: cufftGetVersion}
        static: {not: {soname: "libcufft*"}}
        version-numbers: [{function: cufftGetVersion, pattern: *mov, places: [1000, 100, 1]}]

  - kind: cuda
    vendor: curand
    name: cuRAND
    files:
      - match: {exports: curandGetVersion}
        static: {not: {soname: "libcurand*"}}
        version-numbers: [{function: curandGetVersion, pattern: *mov, places: [1000, 100, 1]}]

  - kind: cuda
    vendor: cusolver
    name: cuSOLVER
    files:
      - match: {exports: cusolverGetVersion}
        static: {not: {soname: "libcusolver*"}}
        version-numbers: [{function: cusolverGetVersion, pattern: *mov, places: [1000, 100, 1]}]

  - kind: cuda
    vendor: cusparse
    name: cuSPARSE
    files:
      - match: {exports: cusparseGetVersion}
        static: {not: {soname: "libcusparse*"}}
        version-numbers: [{function: cusparseGetVersion, pattern: *mov, places: [1000, 100, 1]}]

  - kind: cuda
    vendor: nvrtc
    name: NVRTC
    files:
      - match: {exports: nvrtcVersion}
        static: {not: {soname: "libnvrtc*"}}
        banner: &compiler-banner {near: "compilation tools, release ", pattern: ', V(\d+(?:\.\d+)+)'}

  - kind: cuda
    vendor: nvjitlink
    name: nvJitLink
    files:
      - match: {exports: [__nvJitLinkCreate_12_0, nvJitLinkCreate]}
        static: {not: {soname: "libnvJitLink*"}}
        banner: *compiler-banner

  # AMD's RCCL has the same functions.
  - kind: cuda
    vendor: nccl
    name: NCCL
    files:
      - match: {exports: ncclGetVersion, not: {needs: "libamdhip*"}}
        static: {not: {soname: "libnccl*"}}
        banner: {near: "+cuda", pattern: 'NCCL version (\d+(?:\.\d+)+)'}
        version-numbers: [{function: ncclGetVersion, pattern: *mov, places: [10000, 100, 1]}]
