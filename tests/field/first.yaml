# The first faults that were recreated from public bug reports, and two working set-ups that once failed the gate.
# The labels are model-labelled, and each rests on a real run. cases.py describes the keys.

- id: tensorflow-triton
  what: TensorFlow is opened globally, and its LLVM takes thousands of triton's own symbols.
  source: &report a public bug report, recreated
  install:
    env: {pip: tensorflow-cpu==2.21.0 triton==3.7.1}
  broken: $env/bin/python -c "import tensorflow, triton"
  healthy: $env/bin/python -c "import triton, tensorflow"
  failure: SIGSEGV
  cause: [libtensorflow_framework, libtriton, '(?i)llvm']
  large: true

- id: torch-sentencepiece
  what: A 24-byte variable of sentencepiece binds to torch's 4-byte one of the same name.
  source: *report
  install:
    env: {python: 3.7.12, pip: torch==1.4.0 sentencepiece==0.1.92 numpy==1.18.5}
  broken: $env/bin/python -c "import torch, sentencepiece; torch.zeros(1)"
  healthy: $env/bin/python -c "import sentencepiece, torch; torch.zeros(1)"
  failure: SIGSEGV
  cause: [_sentencepiece, libc10|libtorch]
  large: true

- id: pyarrow-tensorflow
  what: The system's libstdc++ binds to libarrow's static copy of call_once's state, and TensorFlow to the system's.
  source: *report
  install:
    env: {python: 3.7.12, pip: pyarrow==0.13.0 tensorflow==1.13.1 protobuf==3.20.3 numpy==1.16.6}
  broken: $env/bin/python -c "import pyarrow, tensorflow"
  healthy: $env/bin/python -c "import tensorflow, pyarrow"
  failure: SIGSEGV
  cause: [libarrow, once_call|call_once|once_proxy]

- id: h5py-netcdf4
  what: Both wheels ship a libhdf5_hl of one hashed name, so netCDF4 gets h5py's and its calls reach two HDF5s.
  source: *report
  install:
    env: {pip: h5py==3.11.0 netCDF4==1.7.1.post2 numpy==2.1.1}
  broken: >-
    $env/bin/python -c "import h5py, netCDF4; file = netCDF4.Dataset('a.nc', 'w'); file.createDimension('x', 3);
    file.createVariable('v', 'f8', ('x',))[:] = 1; file.close()"
  healthy: >-
    $env/bin/python -c "import netCDF4, h5py; file = netCDF4.Dataset('a.nc', 'w'); file.createDimension('x', 3);
    file.createVariable('v', 'f8', ('x',))[:] = 1; file.close()"
  failure: "NetCDF: HDF error"
  cause: [h5py\.libs/libhdf5_hl, '(?i)netcdf']

- id: torch-old-nvjitlink
  what: An older libnvJitLink on LD_LIBRARY_PATH outranks the wheel's, and lacks a symbol that libcusparse needs.
  source: *report
  install:
    env: &torch {pip: torch==2.5.1 torchvision==0.20.1}
    old: {pip: nvidia-nvjitlink-cu12==12.1.105}
  broken: LD_LIBRARY_PATH=$old/lib/python3.11/site-packages/nvidia/nvjitlink/lib $env/bin/python -c "import torch"
  healthy: $env/bin/python -c "import torch"
  failure: "undefined symbol: __nvJitLink"
  cause: [libnvJitLink\.so, LD_LIBRARY_PATH]
  large: true

- id: torchvision-for-newer-torch
  what: torchvision's _C.so has undefined symbols, and the package swallows that and dies later.
  source: *report
  install:
    env: {<<: *torch, forced: [torchvision==0.21.0]}
    twin: *torch
  broken: $env/bin/python -c "import torchvision"
  healthy: $twin/bin/python -c "import torchvision"
  failure: operator torchvision::nms does not exist
  cause: [torchvision/_C\.so, _ZN\w*(3c10|2at|5torch)]
  large: true

- id: tabmat-static-tls
  what: The wheel's jemalloc needs 6 KB of static TLS, and 1.6 KB is spare.
  source: *report
  install:
    env: {python: 3.9.23, pip: tabmat==3.0.6 numpy==1.22.4 pandas==1.4.4 scipy==1.8.1}
  build: ln -s $env/lib/python3.9/site-packages/tabmat.libs/libjemalloc* preload.so
  broken: $env/bin/python -c "import tabmat"
  healthy: LD_PRELOAD=$built/preload.so $env/bin/python -c "import tabmat"
  failure: cannot allocate memory in static TLS block
  cause: [libjemalloc, TLS|thread-local]

- id: spatialite-fiona
  what: SQLite opens its extension globally, and Debian's PROJ then takes the calls of the wheel's PROJ.
  source: *report
  install:
    env: &fiona {python: 3.11.17, pip: fiona==1.8.22 setuptools==79.0.1}
  broken: >-
    $env/bin/python -c "import sqlite3; db = sqlite3.connect(':memory:'); db.enable_load_extension(True);
    db.load_extension('mod_spatialite'); import fiona"
  healthy: >-
    $env/bin/python -c "import fiona, sqlite3; db = sqlite3.connect(':memory:'); db.enable_load_extension(True);
    db.load_extension('mod_spatialite')"
  failure: SIGABRT|SIGSEGV
  cause: [libproj\.so, Fiona\.libs/lib(proj|gdal)]

- id: global-libtiff-fiona
  what: Debian's libtiff alone is opened globally before fiona, which does no harm.
  source: the second healthy twin of spatialite-fiona
  install:
    env: *fiona
  healthy: $env/bin/python -c "import ctypes; ctypes.CDLL('libtiff.so.6', ctypes.RTLD_GLOBAL); import fiona"

- id: opencv-pyqt5
  what: Qt opens cv2's platform plug-in, which needs a second Qt5Core.
  source: *report
  install:
    env: {pip: opencv-python==4.8.1.78 PyQt5==5.15.10 PyQt5-Qt5==5.15.2 numpy==1.26.4}
  under: xvfb-run --auto-servernum
  broken: $env/bin/python -c "import cv2; from PyQt5.QtWidgets import QApplication; QApplication([])"
  healthy: $env/bin/python -c "from PyQt5.QtWidgets import QApplication; QApplication([])"
  failure: Could not load the Qt platform plugin "xcb" in ".*cv2
  cause: [libQt5Core-|cv2/qt/plugins, PyQt5]

- id: openmpi-mpich
  what: A library that was built on MPICH has its calls answered by the program's Open MPI.
  source: *report
  install:
    openmpi: {conda: openmpi=4.1.6}
    mpich: {conda: mpich=4.2.3}
  build: |
    on() { gcc -I$1/include "${@:2}" -L$1/lib -Wl,-rpath,$1/lib -lmpi; }
    on $mpich -shared -fPIC $programs/mpi_library.c -o libother.so
    on $openmpi -shared -fPIC $programs/mpi_library.c -o libsame.so
    on $openmpi $programs/mpi_program.c $built/libother.so -o mixed
    on $openmpi $programs/mpi_program.c $built/libsame.so -o matched
  broken: OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl=self OMPI_MCA_pml=ob1 $built/mixed
  healthy: OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl=self OMPI_MCA_pml=ob1 $built/matched
  files: &programs {broken: $built/mixed, healthy: $built/matched}
  failure: SIGSEGV
  cause: [libmpi\.so\.40, libmpi\.so\.12]
  by_hand: Build or install libother.so for the MPI in libmpi.so.40

- id: two-hdf5
  what: A library that was built on HDF5 1.14 has its calls answered by the program's HDF5 1.10.
  source: *report
  install:
    old: {conda: hdf5=1.10.6=nompi*}
    new: {conda: hdf5=1.14.6=nompi*}
  build: |
    on() { gcc -I$1/include "${@:2}" -L$1/lib -Wl,-rpath,$1/lib,--allow-shlib-undefined -lhdf5; }
    on $new -shared -fPIC $programs/hdf5_library.c -o libother.so
    on $old -shared -fPIC $programs/hdf5_library.c -o libsame.so
    on $old $programs/hdf5_program.c $built/libother.so -o mixed
    on $old $programs/hdf5_program.c $built/libsame.so -o matched
  broken: $built/mixed
  healthy: $built/matched
  files: *programs
  failure: HDF5 library version mismatched
  cause: [libhdf5\.so\.103, libhdf5\.so\.310]
  by_hand: Build or install everything in the process for one

- id: mkl-masks-fftw
  what: MKL's partial FFTW wrappers answer in place of FFTW, and the plan is NULL.
  source: *report
  install:
    fftw: {conda: fftw=3.3.10=nompi*}
    mkl: &mkl {pip: mkl==2021.4.0 intel-openmp==2021.4.0 tbb==2021.13.1}
  build: |
    link() { gcc -I$fftw/include $programs/fftw_guru.c -Wl,--no-as-needed,-rpath,$mkl/lib:$fftw/lib "$@" -lm; }
    link $mkl/lib/libmkl_rt.so.1 $fftw/lib/libfftw3.so -o mixed
    link $fftw/lib/libfftw3.so $mkl/lib/libmkl_rt.so.1 -o matched
  broken: $built/mixed
  healthy: $built/matched
  files: *programs
  failure: the plan is NULL
  cause: [libmkl_rt, libfftw3]

- id: mkl-without-libm
  what: MKL's core layer uses libm without linking it, and nothing else in the program brings it in.
  source: *report
  install:
    mkl: *mkl
  build: |
    link() { gcc $programs/zheev.c -Wl,--no-as-needed,-rpath,$mkl/lib $mkl/lib/libmkl_rt.so.1 "$@"; }
    link -o without
    link -lm -o with
  broken: &without MKL_THREADING_LAYER=GNU $built/without
  healthy: &with MKL_THREADING_LAYER=GNU $built/with
  files: {broken: *without, healthy: *with}
  failure: "undefined symbol: sqrt"
  cause: [libmkl_, \bsqrt\b|libm\.so]

- id: faiss-fork
  what: libgomp's pool of threads does not survive fork, so a search in the child hangs.
  source: *report
  install:
    env: {pip: faiss-cpu==1.16.1 numpy==2.4.6}
  broken: OMP_NUM_THREADS=2 $env/bin/python $programs/faiss_fork.py
  healthy: OMP_NUM_THREADS=1 $env/bin/python $programs/faiss_fork.py
  failure: TimeoutError
  cause: [libgomp, fork]
  by_hand: Start the workers afresh
  cured: OMP_NUM_THREADS=2 $env/bin/python $programs/faiss_fork.py spawn
  level: warning

- id: torchvision-wheel-missing-library
  what: The wheel's main library needs a library that is nowhere, and the package swallows that and dies later.
  source: the real wheel, with one need added
  install:
    env: *torch
    real: {wheels: torchvision==0.20.1}
  build: |
    for folder in whole patched; do $env/bin/python -m zipfile -e $real/*.whl $folder; done
    patchelf --add-needed libabsent.so.1 patched/torchvision/_C.so
  broken: PYTHONPATH=$built/patched $env/bin/python -c "import torchvision"
  healthy: PYTHONPATH=$built/whole $env/bin/python -c "import torchvision"
  failure: operator torchvision::nms does not exist
  cause: [_C\.so, libabsent\.so\.1]
  large: true

- id: tensorflow-alone
  what: TensorFlow is imported by itself, and works.
  source: a stock install
  install:
    env: {pip: tensorflow-cpu==2.20.0}
  healthy: $env/bin/python -c "import tensorflow"
  large: true

- id: rasterio-fiona
  what: Two wheels with a GDAL each share two "has warned" flags, and work.
  source: a stock install
  install:
    env: {pip: rasterio==1.4.3 fiona==1.10.1 numpy==2.4.6}
  healthy: $env/bin/python -c "import rasterio, fiona"

- id: cupy-without-optional-libraries
  what: CuPy has modules for cuFFT and cuTENSOR, which are not installed, and its import loads neither.
  source: a stock install
  install:
    env: {pip: cupy-cuda12x==13.3.0 numpy==2.2.6 fastrlock==0.8.3}
  healthy: $env/bin/python -c "import cupy"
  large: true
