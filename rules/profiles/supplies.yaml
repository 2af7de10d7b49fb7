# What a package can count on if it requires these projects. Any other project is judged by its name.
version: 1

supplies:
  - projects: torch
    complete: true
    libraries:
      [libtorch.so, "libtorch_c[pu]*", libtorch_python.so, libtorch_global_deps.so, libtorch_hip.so, libtorch_xpu.so,
       libtorch_nvshmem.so, "libc10*", libshm.so, "libcaffe2*", "libgomp*", "libamdhip64*"]
  - projects: [torch, "nvidia-*", cuda-toolkit]
    libraries:
      ["libcudart.so*", "libcublas*", "libcufft*", "libcurand*", "libcusolver*", "libcusparse*", "libcudnn*", "libcupti*",
       "libcufile*", "libnccl*", "libnvrtc*", "libnvJitLink*", "libnvToolsExt*", "libnvshmem*"]
  - {projects: ["nvidia-*", cuda-toolkit], libraries: ["libnv*", "libnpp*", "libcu*"], complete: true}
  - {projects: pyarrow, libraries: ["libarrow*", "libparquet*"]}
  - {projects: ["tensorflow*", "tf-nightly*"], libraries: ["libtensorflow_*", _pywrap_tensorflow_internal.so]}
  - {projects: [mkl, "mkl-*", "onemkl-*"], libraries: ["libmkl_*", libiomp5.so, "libtbb*"]}
  - {projects: intel-openmp, libraries: libiomp5.so}
  - projects: ["intel-*-rt", dpcpp-cpp-rt]
    libraries:
      [libimf.so, libsvml.so, "libintlc.so*", libirng.so, "libif[cp]*", "libsycl.so*", libiomp5.so, "libur_*",
       "libOpenCL.so*"]
  - {projects: [openmpi, mpich, impi-rt], libraries: "libmpi*"}

  # Nearly every conda package requires some of these, so they must not excuse whatever it lacks.
  - projects: [libgcc, libgcc-ng]
    complete: true
    libraries: ["libgcc_s.so*", "libgomp.so*", "libatomic.so*", "libquadmath.so*", "libitm.so*"]
  - {projects: [libstdcxx, libstdcxx-ng], libraries: ["libstdc++.so*", "libgcc_s.so*"], complete: true}
  - {projects: "libgfortran*", libraries: ["libgfortran.so*", "libquadmath.so*", "libgcc_s.so*"], complete: true}
  - {projects: [-openmp-mutex, libgomp, llvm-openmp], libraries: ["libgomp.so*", libomp.so, libiomp5.so], complete: true}
  - {projects: [zlib, libzlib], libraries: "libz.so*", complete: true}
  - {projects: [-libgcc-mutex, python-abi], libraries: [], complete: true}
  - projects: python
    complete: true
    libraries:
      ["libpython3*", "libz.so*", "libbz2.so*", "liblzma.so*", "libzstd.so*", "libffi.so*", "libssl.so*", "libcrypto.so*",
       "libcrypt.so*", "libsqlite3.so*", "libreadline.so*", "libtinfo*", "libncurses*", "libuuid.so*", "libexpat.so*",
       "libnsl.so*", "libgcc_s.so*", "libgomp.so*", "libstdc++.so*"]
