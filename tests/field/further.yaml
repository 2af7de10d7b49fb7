# Further faults, from public bug reports and from importing pairs of wheels in both orders.
# The labels are model-labelled, and each rests on a real run. cases.py describes the keys.

- id: pyqt6-newer-qt
  what: The bindings use a private symbol that the next patch release of Qt dropped.
  source: https://github.com/p-dor/LiveboxMonitor/issues/56
  install:
    env: {pip: PyQt6==6.6.0 PyQt6-Qt6==6.6.1}
    twin: {pip: PyQt6==6.6.0 PyQt6-Qt6==6.6.0}
  broken: $env/bin/python -c "import PyQt6.QtCore"
  healthy: $twin/bin/python -c "import PyQt6.QtCore"
  failure: "undefined symbol: _ZN14QReadWriteLock16destroyRecursive"
  cause: [QtCore\.abi3\.so, destroyRecursive]
  evidence: LD_DEBUG shows the lookup fail with the wheel's own libQt6Core mapped.

- id: decord-duckdb
  what: decord is opened globally, and DuckDB's random_device is set up by its static libstdc++ and read by the system's.
  source: https://github.com/huggingface/datasets/pull/7255
  install:
    env: {pip: decord==0.6.0 duckdb==1.1.2 numpy==1.26.4}
  broken: $env/bin/python -c "import decord, duckdb"
  healthy: $env/bin/python -c "import duckdb, decord"
  failure: SIGSEGV
  cause: [libdecord, random_device]
  evidence: DuckDB's _M_init binds to libdecord and its _M_getval to libstdc++. gdb stops under duckdb::RandomEngine.

- id: shapely-duckdb
  what: GEOS is first to load libstdc++, whose own random_device calls then bind to GEOS's static copy.
  source: https://github.com/shapely/shapely/issues/1616
  install:
    env: {python: 3.9.23, pip: shapely==1.8.5 duckdb==0.6.0 numpy==1.23.5}
  broken: $env/bin/python -c "import shapely.geometry, duckdb"
  healthy: $env/bin/python -c "import duckdb, shapely.geometry"
  failure: SIGSEGV
  cause: [libgeos, random_device]
  evidence: libstdc++'s _M_init binds to libgeos, and DuckDB's calls to libstdc++. gdb stops under duckdb::RandomEngine.

- id: torch-onnx
  what: torch is opened globally, and its copies of hash table templates replace some of the onnx wheel's.
  source: pair search
  install:
    env: {python: 3.7.12, pip: torch==1.4.0 onnx==1.6.0 protobuf==3.11.3 numpy==1.18.5}
  broken: $env/bin/python -c "import torch, onnx; onnx.defs.get_schema('Add')"
  healthy: $env/bin/python -c "import onnx, torch; onnx.defs.get_schema('Add')"
  failure: SIGSEGV
  cause: [libtorch, onnx_cpp2py_export]
  evidence: LD_DEBUG splits onnx's _Hashtable calls between itself and libtorch, and gdb stops in libtorch's clear().
  large: true

- id: tensorflow-psycopg2
  what: TensorFlow is opened globally, and its BoringSSL takes part of libpq's OpenSSL calls.
  source: https://github.com/psycopg/psycopg2/issues/1784
  install:
    env: {pip: tensorflow-cpu==2.20.0 ortools==9.12.4544 psycopg2-binary==2.9.10 protobuf==5.29.6}
  broken: PYTHONPATH=$programs $env/bin/python -B -c "import tensorflow, postgres_tls"
  healthy: PYTHONPATH=$programs $env/bin/python -B -c "import psycopg2, tensorflow, postgres_tls"
  failure: "SSL error: UNINITIALIZED|SIGSEGV|SIGABRT"
  cause: [libtensorflow_framework, psycopg2_binary\.libs/lib(pq|ssl|crypto)]
  evidence: LD_DEBUG binds 92 of libpq's symbols, SSL_new among them, and 286 of its libssl's to TensorFlow.
  large: true

- id: mesa-triton
  what: PyOpenGL opens Mesa globally, and Debian's LLVM 15 takes triton's own LLVM symbols.
  source: pair search
  install:
    env: {pip: triton==3.7.1 PyOpenGL==3.1.9}
  broken: PYOPENGL_PLATFORM=osmesa $env/bin/python -c "import OpenGL.GL, triton"
  healthy: PYOPENGL_PLATFORM=osmesa $env/bin/python -c "import triton, OpenGL.GL"
  failure: SIGSEGV|SIGABRT
  cause: [libLLVM-15, libtriton]
  evidence: LD_DEBUG binds 12,147 symbols of libtriton to libLLVM-15. gdb stops in a constructor of triton's LLVM.
  large: true

- id: global-hdf5-h5py
  what: An HDF5 1.10 that was opened globally answers the calls of h5py, which was built on its own 1.14.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: h5py==3.11.0 netCDF4==1.7.1.post2 numpy==2.1.1}
    old: {conda: hdf5=1.10.6=nompi*}
  broken: >-
    $env/bin/python -c "import ctypes; ctypes.CDLL('$old/lib/libhdf5.so', ctypes.RTLD_GLOBAL); import h5py;
    h5py.File('a.h5', 'w')"
  healthy: $env/bin/python -c "import ctypes; ctypes.CDLL('$old/lib/libhdf5.so'); import h5py; h5py.File('a.h5', 'w')"
  failure: HDF5 library version mismatched
  cause: [libhdf5\.so\.103, h5py]
  by_hand: Open libhdf5.so with RTLD_LOCAL
  evidence: LD_DEBUG binds the H5 calls of h5py's modules to the older library.

- id: system-openssl-mysql
  what: Python's ssl module loads the system's libssl.so.3, which is older than the one that MySQL's wheel ships.
  source: pair search
  install:
    env: {pip: mysql-connector-python==26.10.0}
  broken: $env/bin/python -c "import ssl, _mysql_connector"
  healthy: $env/bin/python -c "import _mysql_connector, ssl"
  failure: version `OPENSSL_3.2.0' not found
  cause: [x86_64-linux-gnu/libssl\.so\.3, _mysql_connector]
  evidence: LD_DEBUG shows that only the system's libssl is mapped.

- id: system-libstdcxx-in-conda
  what: A pip wheel loads the system's libstdc++ into a conda Python, and conda's ICU needs a newer one.
  source: a known kind of fault, tried on these packages
  install:
    env: {conda: python=3.11.17 icu=78 pyicu, pip: pyarrow==27.0.0}
  broken: $env/bin/python -c "import pyarrow, icu"
  healthy: $env/bin/python -c "import icu, pyarrow"
  failure: version `CXXABI_1.3.15' not found
  cause: [x86_64-linux-gnu/libstdc\+\+, libicu]
  evidence: LD_DEBUG shows that only the system's libstdc++ is mapped.

- id: old-libstdcxx-on-path
  what: An old conda prefix on LD_LIBRARY_PATH gives Debian's apt a libstdc++ that lacks its versions.
  source: a known kind of fault, tried on these packages
  install:
    old: {conda: libstdcxx-ng=9.5.0 libgomp=9.5.0}
  broken: LD_LIBRARY_PATH=$old/lib /usr/bin/apt-config --version
  healthy: /usr/bin/apt-config --version
  files: {broken: LD_LIBRARY_PATH=$old/lib /usr/bin/apt-config, healthy: /usr/bin/apt-config}
  failure: version `GLIBCXX_3.4.\d+' not found
  cause: [libstdc\+\+\.so\.6\.0\.28|LD_LIBRARY_PATH, GLIBCXX_3\.4|CXXABI_]
  evidence: LD_DEBUG finds libstdc++ through LD_LIBRARY_PATH.

- id: torch-old-libgomp
  what: torch's old libgomp has a hashed file name but the plain SONAME, so it answers a newer GCC's code too.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: torch==2.5.1 torchvision==0.20.1}
  build: gcc -shared -fPIC -fopenmp $programs/runtime_schedule.c -o libloop.so
  broken: $env/bin/python -c "import ctypes, torch; ctypes.CDLL('$built/libloop.so')"
  healthy: $env/bin/python -c "import ctypes; ctypes.CDLL('$built/libloop.so'); import torch"
  failure: version `GOMP_5.0' not found
  cause: [torch/lib/libgomp, libloop]
  evidence: LD_DEBUG shows that only torch's libgomp is mapped.
  large: true

- id: jemalloc-casadi-deepbind
  what: CasADi opens its solvers with RTLD_DEEPBIND, so they give glibc's free what a preloaded jemalloc allocated.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: casadi==3.6.7 numpy==2.4.6}
    allocator: {recipe: debian/libjemalloc2}
  broken: >-
    LD_PRELOAD=$allocator/usr/lib/x86_64-linux-gnu/libjemalloc.so.2
    $env/bin/python -c "import casadi; x = casadi.SX.sym('x'); casadi.nlpsol('s', 'ipopt', dict(x=x, f=x * x))(x0=1)"
  healthy: >-
    $env/bin/python -c "import casadi; x = casadi.SX.sym('x'); casadi.nlpsol('s', 'ipopt', dict(x=x, f=x * x))(x0=1)"
  failure: SIGABRT|SIGSEGV
  cause: [libjemalloc, '(?i)deepbind|ipopt']
  evidence: LD_DEBUG binds libipopt's free to libc and libcasadi's to jemalloc. gdb stops in glibc's free.

- id: preloaded-openmpi-mpi4py
  what: A preloaded Open MPI answers the calls of an mpi4py that was built on MPICH.
  source: a known kind of fault, tried on these packages
  install:
    env: {conda: python=3.11.17 mpi4py=3.1 mpich=4.2.3}
    openmpi: {conda: openmpi=4.1.6}
  broken: >-
    LD_PRELOAD=$openmpi/lib/libmpi.so.40 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl=self OMPI_MCA_pml=ob1
    $env/bin/python -c "from mpi4py import MPI; MPI.COMM_WORLD.size"
  healthy: UCX_TLS=self FI_PROVIDER=shm $env/bin/python -c "from mpi4py import MPI; MPI.COMM_WORLD.size"
  failure: SIGSEGV
  cause: [libmpi\.so\.40, libmpi\.so\.12|mpi4py]
  evidence: LD_DEBUG binds mpi4py's MPI calls to libmpi.so.40.

- id: mpi4py-no-back-end
  what: mpi4py's wheel tries each MPI library in turn, and none is installed.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: mpi4py==4.1.0}
    twin: {pip: mpi4py==4.1.0 mpich==4.3.1}
  broken: MPI4PY_RC_INITIALIZE=0 $env/bin/python -c "from mpi4py import MPI"
  healthy: MPI4PY_RC_INITIALIZE=0 $twin/bin/python -c "from mpi4py import MPI"
  failure: cannot load MPI library
  cause: [libmpi\.so]
  evidence: LD_DEBUG shows each search for a libmpi fail.
  missed: A file that is only looked for is not taken for the cause, so the audit is incomplete and names it.

- id: pinocchio-newer-urdfdom
  what: The urdfdom wheel moved to a new SONAME, and Pinocchio still needs the old one.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: pin==2.7.0 cmeel-urdfdom==3.1.1.1 numpy==1.26.4, forced: [cmeel-urdfdom==4.0.1]}
    twin: {pip: pin==2.7.0 cmeel-urdfdom==3.1.1.1 numpy==1.26.4}
  broken: $env/bin/python -c "import pinocchio"
  healthy: $twin/bin/python -c "import pinocchio"
  failure: "liburdfdom_sensor.so.3.0: cannot open shared object file"
  cause: [liburdfdom_\w+\.so\.3\.0]
  evidence: LD_DEBUG shows the search fail.
  large: true

- id: musl-wheel
  what: A wheel that was installed for Alpine needs musl's C library.
  source: a known kind of fault, tried on these packages
  install:
    env: {python: 3.11.17}
    foreign: {pip: bcrypt==4.2.0, platform: musllinux_1_2_x86_64}
    native: {pip: bcrypt==4.2.0, platform: manylinux_2_28_x86_64}
  broken: PYTHONPATH=$foreign $env/bin/python -c "import bcrypt"
  healthy: PYTHONPATH=$native $env/bin/python -c "import bcrypt"
  failure: "libc.musl-x86_64.so.1: cannot open shared object file"
  cause: [_bcrypt, musl]
  evidence: LD_DEBUG shows the search fail.

- id: ctranslate2-executable-stack
  what: The wheel's library asks for an executable stack, which glibc 2.41 refuses to dlopen.
  source: a known kind of fault, tried on these packages
  install:
    glibc: {recipe: glibc-2.41}
    old: {pip: ctranslate2==4.4.0, platform: manylinux2014_x86_64}
    new: {pip: ctranslate2==4.6.0, platform: manylinux2014_x86_64}
  build: |
    gcc $programs/open_library.c -Wl,--dynamic-linker=$glibc/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 -o host
    ln -s $old/ctranslate2.libs/libctranslate2* old.so
    ln -s $new/ctranslate2.libs/libctranslate2* new.so
  broken: LD_LIBRARY_PATH=$glibc/usr/lib/x86_64-linux-gnu:$old/ctranslate2.libs $built/host $built/old.so
  healthy: LD_LIBRARY_PATH=$glibc/usr/lib/x86_64-linux-gnu:$new/ctranslate2.libs $built/host $built/new.so
  failure: cannot enable executable stack
  cause: [libctranslate2, '(?i)stack']
  evidence: The older library's GNU_STACK is RWE, and the newer one's is RW.

- id: python-opened-locally
  what: A host opens libpython without RTLD_GLOBAL, so no extension module finds Python's symbols.
  source: a known kind of fault, tried on these packages
  install:
    python: {conda: python=3.9.23}
  build: |
    for mode in LOCAL GLOBAL; do
      gcc -DMODE=RTLD_$mode -DLIBPYTHON="\"$python/lib/libpython3.9.so.1.0\"" $programs/embed_python.c -o host_$mode
    done
  broken: PYTHONHOME=$python $built/host_LOCAL
  healthy: PYTHONHOME=$python $built/host_GLOBAL
  failure: "undefined symbol: _?Py"
  cause: [libpython3\.9, '\b_?Py\w+']
  evidence: LD_DEBUG shows the lookup fail in a scope without libpython.

- id: jemalloc-static-tls
  what: A library that links Debian's jemalloc is opened late, and jemalloc's static TLS does not fit.
  source: https://github.com/jemalloc/jemalloc/issues/937
  install:
    env: {python: 3.11.17}
    debian: {recipe: debian/libjemalloc2}
    conda: {conda: jemalloc=5.3.0}
  build: |
    on() { gcc -shared -fPIC $programs/allocate.c $1/libjemalloc.so.2 -Wl,-rpath,$1 -o $2; }
    on $debian/usr/lib/x86_64-linux-gnu libone.so
    on $conda/lib libtwo.so
  broken: $env/bin/python -c "import ctypes; ctypes.CDLL('$built/libone.so')"
  healthy: $env/bin/python -c "import ctypes; ctypes.CDLL('$built/libtwo.so')"
  failure: cannot allocate memory in static TLS block
  cause: [libjemalloc, TLS|thread-local]
  evidence: Debian's build has the STATIC_TLS flag, and conda-forge's does not.

- id: asan-not-first
  what: A library that was built with AddressSanitizer is opened by a Python that did not preload its runtime.
  source: a known kind of fault, tried on these packages
  install:
    env: {python: 3.11.17}
  build: |
    gcc -shared -fPIC -fsanitize=address $programs/allocate.c -o libchecked.so
    gcc -shared -fPIC $programs/allocate.c -o libplain.so
  broken: $env/bin/python -c "import ctypes; ctypes.CDLL('$built/libchecked.so')"
  healthy: >-
    LD_PRELOAD=libasan.so.8 ASAN_OPTIONS=detect_leaks=0
    $env/bin/python -c "import ctypes; ctypes.CDLL('$built/libchecked.so')"
  failure: ASan runtime does not come first
  cause: [libasan]
  by_hand: Use a build of libchecked.so that has no sanitizer
  cured: $env/bin/python -c "import ctypes; ctypes.CDLL('$built/libplain.so')"
  evidence: LD_DEBUG shows libasan mapped by the dlopen, after libc.

- id: preloaded-old-sqlite
  what: An old SQLite is preloaded, takes the name, and lacks a function that Python's module needs.
  source: a known kind of fault, tried on these packages
  install:
    env: {python: 3.11.17}
    old: {conda: sqlite=3.32}
  broken: LD_PRELOAD=$old/lib/libsqlite3.so.0 $env/bin/python -c "import sqlite3"
  healthy: $env/bin/python -c "import sqlite3"
  failure: "undefined symbol: sqlite3_deserialize"
  cause: [libsqlite3\.so, 'LD_PRELOAD|(?i:preload)']
  evidence: LD_DEBUG shows that only the preloaded libsqlite3 is mapped.

- id: highspy-ortools
  what: Both wheels ship a libhighs.so.1, of different releases, and OR-Tools gets highspy's.
  source: https://github.com/google/or-tools/pull/5248
  install:
    env: {pip: ortools==9.14.6206 highspy==1.15.1}
    twin: {pip: ortools==9.14.6206 highspy==1.11.0}
  broken: $env/bin/python -c "import highspy, ortools.linear_solver.pywraplp"
  healthy: $twin/bin/python -c "import highspy, ortools.linear_solver.pywraplp"
  failure: "undefined symbol: _Z19setLocalOptionValue"
  cause: [highspy\S*/libhighs, libortools]
  by_hand: Use ortools and highspy in separate processes
  cured: sh -ec '$env/bin/python -c "import highspy"; $env/bin/python -c "import ortools.linear_solver.pywraplp"'
  evidence: LD_DEBUG shows that only highspy's libhighs is mapped.

- id: pyqt6-pyside6
  what: PyQt6's older libQt6Core takes the name, and lacks a symbol that PySide6 needs.
  source: pair search
  install:
    env: {pip: PyQt6==6.5.3 PyQt6-Qt6==6.5.3 PySide6-Essentials==6.7.3}
  broken: $env/bin/python -c "import PyQt6.QtCore, PySide6.QtCore"
  healthy: $env/bin/python -c "import PySide6.QtCore, PyQt6.QtCore"
  failure: "undefined symbol: _ZN8QVariant13moveConstruct"
  cause: [PyQt6/Qt6/lib/libQt6Core, PySide6]
  evidence: LD_DEBUG shows that only PyQt6's libQt6Core is mapped.

- id: duckdb-onnx
  what: DuckDB is opened globally, and its protobuf 3.19 takes the calls of ONNX's protobuf 2.6.
  source: pair search
  install:
    env: {python: 3.7.12, pip: duckdb==0.3.4 onnx==1.6.0 protobuf==3.11.3 numpy==1.18.5}
  broken: $env/bin/python -c "import duckdb, onnx"
  healthy: $env/bin/python -c "import onnx, duckdb"
  failure: compiled against version 2.6.1 of the Protocol Buffer runtime
  cause: [_duckdb_extension, onnx, protobuf]
  evidence: LD_DEBUG binds 1,159 symbols of ONNX's libprotobuf to DuckDB's module.

- id: tensorflow-ortools
  what: TensorFlow is opened globally, and takes the symbols of OR-Tools' own protobuf.
  source: pair search
  install:
    env: {pip: tensorflow-cpu==2.20.0 ortools==9.12.4544 psycopg2-binary==2.9.10 protobuf==5.29.6}
  broken: >-
    $env/bin/python -c "import tensorflow, ortools.linear_solver.pywraplp as lp; lp.Solver.CreateSolver('GLOP').Solve()"
  healthy: >-
    $env/bin/python -c "import ortools.linear_solver.pywraplp as lp, tensorflow; lp.Solver.CreateSolver('GLOP').Solve()"
  failure: SIGSEGV
  cause: [libtensorflow_framework, ortools, protobuf]
  evidence: LD_DEBUG binds 2,684 symbols of OR-Tools' libprotobuf to TensorFlow, and gdb stops in TensorFlow's protobuf.
  large: true

- id: nccl-overwritten
  what: The NCCL wheel for CUDA 11 overwrites the file of the one for CUDA 12, and lacks a symbol that torch needs.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: torch==2.5.1 torchvision==0.20.1, forced: [nvidia-nccl-cu11==2.14.3]}
    twin: {pip: torch==2.5.1 torchvision==0.20.1}
  broken: $env/bin/python -c "import torch"
  healthy: $twin/bin/python -c "import torch"
  failure: "undefined symbol: ncclCommRegister"
  cause: [libnccl\.so|nvidia.nccl, "nccl[A-Z]"]
  evidence: Both wheels' RECORD files list nvidia/nccl/lib/libnccl.so.2, and LD_DEBUG maps that file.
  large: true

- id: arrow-other-string-abi
  what: A library that was built with the new std::string ABI calls pyarrow's libarrow, which has the old one.
  source: a known kind of fault, tried on these packages
  install:
    env: {python: 3.9.23, pip: pyarrow==6.0.1 numpy==1.23.5}
  build: |
    arrow=$env/lib/python3.9/site-packages/pyarrow
    for abi in 0 1; do
      g++ -shared -fPIC -D_GLIBCXX_USE_CXX11_ABI=$abi -I$arrow/include $programs/arrow_status.cpp \
        -Wl,--no-as-needed,-rpath,$arrow $arrow/libarrow.so.600 -o libuser$abi.so
    done
  broken: $env/bin/python -c "import ctypes, pyarrow; ctypes.CDLL('$built/libuser1.so').describe()"
  healthy: $env/bin/python -c "import ctypes, pyarrow; ctypes.CDLL('$built/libuser0.so').describe()"
  failure: "undefined symbol: _ZNK5arrow6Status8ToStringB5cxx11Ev"
  cause: [libuser1\.so, cxx11|CXX11]
  by_hand: Build libuser1.so with the other value
  evidence: libarrow defines the same function without the cxx11 tag, which is the name that the twin uses.

- id: arm-wheel
  what: A wheel that was installed for Arm is refused, with a message that says that its file does not exist.
  source: a known kind of fault, tried on these packages
  install:
    env: {python: 3.11.17}
    foreign: {pip: bcrypt==4.2.0, platform: manylinux_2_28_aarch64}
    native: {pip: bcrypt==4.2.0, platform: manylinux_2_28_x86_64}
  broken: PYTHONPATH=$foreign $env/bin/python -c "import bcrypt"
  healthy: PYTHONPATH=$native $env/bin/python -c "import bcrypt"
  failure: "_bcrypt.abi3.so: cannot open shared object file"
  cause: [_bcrypt, '(?i)aarch64|machine|architecture']
  evidence: The file exists and is for AArch64, and LD_DEBUG shows that it is opened and never mapped.

- id: two-protobufs
  what: A library that was built on protobuf 3.21 has its calls answered by the program's protobuf 3.15.
  source: a known kind of fault, tried on these packages
  install:
    old: {conda: libprotobuf=3.15.8}
    new: {conda: libprotobuf=3.21.12}
  build: |
    on() { g++ -w -I$1/include "${@:2}" -L$1/lib -Wl,-rpath,$1/lib,--allow-shlib-undefined -lprotobuf; }
    on $new -shared -fPIC $programs/protobuf_library.cpp -o libother.so
    on $old -shared -fPIC $programs/protobuf_library.cpp -o libsame.so
    on $old $programs/protobuf_program.cpp $built/libother.so -o mixed
    on $old $programs/protobuf_program.cpp $built/libsame.so -o matched
  broken: $built/mixed
  healthy: $built/matched
  files: {broken: $built/mixed, healthy: $built/matched}
  failure: SIGABRT|SIGSEGV
  cause: [libprotobuf\.so\.26, libprotobuf\.so\.32]
  by_hand: Build or install everything in the process for one
  evidence: LD_DEBUG binds the newer libprotobuf's own symbols to the older one.

- id: numba-tbb-unfound
  what: Numba is told to use TBB, whose wheel puts it in a folder that the loader does not search.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: numba==0.60.0 tbb==2021.13.1}
  broken: NUMBA_THREADING_LAYER=tbb $env/bin/python -c "import numba; numba.get_num_threads()"
  healthy: NUMBA_THREADING_LAYER=tbb LD_LIBRARY_PATH=$env/lib $env/bin/python -c "import numba; numba.get_num_threads()"
  failure: No threading layer could be loaded
  cause: [libtbb\.so]
  evidence: LD_DEBUG shows the search for libtbb.so.12 fail.
  missed: A file that is only looked for is not taken for the cause, so the audit is incomplete and names it.

- id: spatialite-pyproj
  what: SQLite opens its extension globally, and Debian's PROJ then takes the calls of pyproj's own.
  source: pair search
  install:
    env: {python: 3.11.17, pip: pyproj==3.7.1}
  broken: >-
    $env/bin/python -c "import sqlite3; db = sqlite3.connect(':memory:'); db.enable_load_extension(True);
    db.load_extension('mod_spatialite'); import pyproj; pyproj.Proj('epsg:3857')(1, 1)"
  healthy: >-
    $env/bin/python -c "import pyproj, sqlite3; db = sqlite3.connect(':memory:'); db.enable_load_extension(True);
    db.load_extension('mod_spatialite'); pyproj.Proj('epsg:3857')(1, 1)"
  failure: SIGABRT|SIGSEGV
  cause: [libproj\.so, pyproj]
  evidence: LD_DEBUG binds the symbols of the wheel's PROJ to Debian's.

- id: uwsgi-xmlsec
  what: uWSGI links an old libxml2, which takes the calls of the copy that is built into xmlsec's wheel.
  source: a known kind of fault, tried on these packages
  install:
    env: {conda: uwsgi=2.0.18=py37hd004684_2 python=3.7.12 libxml2=2.9.9, pip: lxml==5.2.1 xmlsec==1.3.14}
    twin: {conda: uwsgi=2.0.31 python=3.12.15, pip: lxml==5.2.1 xmlsec==1.3.14}
  broken: $env/bin/uwsgi --pyrun $programs/uwsgi_xmlsec.py
  healthy: $twin/bin/uwsgi --pyrun $programs/uwsgi_xmlsec.py
  failure: libxml2 library version mismatch
  cause: [libxml2\.so, xmlsec|lxml]
  by_hand: Build or install everything in the process for one
  evidence: LD_DEBUG binds 1,079 symbols of xmlsec and 1,123 of lxml, xmlParserVersion among them, to libxml2.so.2.
  large: true

- id: mip-tiledb
  what: The locale facet ids of the system's libstdc++ bind to CBC's static copy, so TileDB cannot format a number.
  source: pair search
  install:
    env: {python: 3.9.23, pip: mip==1.15.0 cffi==1.15.1 tiledb==0.18.3 numpy==1.23.5}
  broken: $env/bin/python -c "import mip.cbc, tiledb; tiledb.Ctx()"
  healthy: $env/bin/python -c "import tiledb, mip.cbc; tiledb.Ctx()"
  failure: Failed to create context
  cause: [cbc-c-linux, 'libstdc\+\+|tiledb']
  evidence: >-
    LD_DEBUG binds 82 symbols of libstdc++, the facets' ids among them, to CBC. gdb catches bad_cast in
    ostream::_M_insert, under a static initializer of libtiledb.
  missed: The run fails without a crash, so the tear is only a warning, which comes first.
  large: true

- id: pygeos-lightgbm
  what: GEOS is first to load libstdc++, so LightGBM's random_device is set up by one build and read by another.
  source: pair search
  install:
    env: {python: 3.9.23, pip: pygeos==0.12.0 lightgbm==3.3.5 numpy==1.23.5 scipy==1.10.1 scikit-learn==1.2.2}
  broken: >-
    $env/bin/python -c "import pygeos, lightgbm; from numpy.random import rand;
    lightgbm.train({}, lightgbm.Dataset(rand(99, 3), rand(99)), 2)"
  healthy: >-
    $env/bin/python -c "import lightgbm, pygeos; from numpy.random import rand;
    lightgbm.train({}, lightgbm.Dataset(rand(99, 3), rand(99)), 2)"
  failure: SIGSEGV
  cause: [libgeos, 'random_device|lightgbm|libstdc\+\+']
  evidence: libstdc++'s _M_init binds to libgeos, and LightGBM's calls to libstdc++. gdb stops under LightGBM::Random.
  large: true

- id: pyqt5-pymeshlab
  what: PyQt5's libQt5Core takes the name, and lacks a private symbol that PyMeshLab's libQt5Xml needs.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: pymeshlab==2023.12.post2 PyQt5==5.15.11 PyQt5-Qt5==5.15.16 numpy==1.26.4}
  broken: $env/bin/python -c "import PyQt5.QtCore, pymeshlab"
  healthy: $env/bin/python -c "import pymeshlab, PyQt5.QtCore"
  failure: "undefined symbol: _ZN9QXmlUtils6isChar"
  cause: ['PyQt5/\S*libQt5Core|libQt5Core.*PyQt5|PyQt5.*libQt5Core', pymeshlab|libQt5Xml]
  evidence: LD_DEBUG maps only PyQt5's libQt5Core. PyMeshLab's own defines the symbol, and is never opened.
  large: true

- id: mumps-stubs-mask-mpi
  what: Sequential MUMPS's stub of MPI_Init is linked first, so MPICH is called without having been started.
  source: a known kind of fault, tried on these packages
  install:
    env: {conda: mumps-seq=5.2.1=h2104b81_11 mpich=4.2.3}
  build: |
    link() { gcc $programs/mumps_with_mpi.c -I$env/include -L$env/lib -Wl,-rpath,$env/lib "$@"; }
    link -o one -ldmumps_seq -lmpiseq_seq -lmpi
    link -o two -lmpi -ldmumps_seq -lmpiseq_seq
  broken: $built/one
  healthy: $built/two
  failure: before initializing
  cause: [libmpiseq, 'libmpi\.so|MPI_Init']
  evidence: LD_DEBUG binds the program's MPI_Init to libmpiseq_seq, and its MPI_Comm_size to libmpi.so.12.
  large: true

- id: old-nghttp2-curl
  what: An old conda prefix on LD_LIBRARY_PATH gives Debian's libcurl a libnghttp2 that lacks a function.
  source: a known kind of fault, tried on these packages
  install:
    debian: {recipe: debian/curl}
    old: {conda: libnghttp2=1.41.0}
    new: {conda: libnghttp2=1.58.0}
  broken: LD_LIBRARY_PATH=$old/lib $debian/usr/bin/curl --version
  healthy: LD_LIBRARY_PATH=$new/lib $debian/usr/bin/curl --version
  failure: "undefined symbol: nghttp2_option_set_no_rfc9113"
  cause: [libnghttp2|LD_LIBRARY_PATH, libcurl]
  evidence: LD_DEBUG finds libnghttp2.so.14 through LD_LIBRARY_PATH, and libcurl's lookup fails in it.

- id: tbb-wheel-overwrites-conda
  what: An old TBB wheel overwrites the conda prefix's libtbb.so.12, and lacks a symbol that mold needs.
  source: a known kind of fault, tried on these packages
  install:
    env: {conda: python=3.11.17 mold=2.40.4 tbb=2023.1.0, forced: [tbb==2021.1.1]}
    twin: {conda: python=3.11.17 mold=2.40.4 tbb=2023.1.0}
  broken: $env/bin/mold --version
  healthy: $twin/bin/mold --version
  failure: "undefined symbol: _ZN3tbb"
  cause: [libtbb\.so, mold]
  evidence: LD_DEBUG maps the prefix's libtbb.so.12, which is now the wheel's file and not conda's link to 12.19.
  large: true

- id: pyodbc-without-unixodbc
  what: pyodbc's wheel leaves unixODBC to the system, which does not have it.
  source: a known kind of fault, tried on these packages
  install:
    env: {pip: pyodbc==5.2.0}
    manager: {conda: unixodbc=2.3.12}
  broken: $env/bin/python -c "import pyodbc"
  healthy: LD_LIBRARY_PATH=$manager/lib $env/bin/python -c "import pyodbc"
  failure: "libodbc.so.2: cannot open shared object file"
  cause: [libodbc\.so\.2, pyodbc]
  evidence: LD_DEBUG tries every folder for libodbc.so.2 in vain. The machine must not have Debian's libodbc2.

- id: ilp64-openblas-numpy
  what: A preloaded OpenBLAS with 64-bit integers and plain names answers the 32-bit LAPACK calls of conda's NumPy.
  source: a known kind of fault, tried on these packages
  install:
    env: {conda: python=3.11.17 numpy=1.26.4 libopenblas=0.3.28}
    wide: {recipe: debian/libopenblas64-0-pthread}
    narrow: {recipe: debian/libopenblas0-pthread}
  broken: >-
    LD_PRELOAD=$wide/usr/lib/x86_64-linux-gnu/openblas64-pthread/libopenblas64.so.0
    $env/bin/python -c "import numpy; assert numpy.linalg.solve(2 * numpy.eye(5), numpy.ones(5)).sum() == 2.5"
  healthy: >-
    LD_PRELOAD=$narrow/usr/lib/x86_64-linux-gnu/openblas-pthread/libopenblas.so.0
    $env/bin/python -c "import numpy; assert numpy.linalg.solve(2 * numpy.eye(5), numpy.ones(5)).sum() == 2.5"
  failure: SIGSEGV|AssertionError|LinAlgError
  cause: [libopenblas64, 'numpy|_umath|lapack_lite|lib(lapack|c?blas)\.so|libopenblasp?[-.]']
  evidence: LD_DEBUG binds _umath_linalg's dcopy_ and dgesv_ to libopenblas64, and gdb stops in its dcopy kernel.
  large: true

- id: r-mkl-gnu-openmp
  what: R has loaded libgomp, which takes the omp calls of MKL's Intel threading layer, and a product is wrong.
  source: a known kind of fault, tried on these packages
  install:
    mkl: {pip: mkl==2021.4.0 intel-openmp==2021.4.0 tbb==2021.13.1}
  broken: >-
    LD_PRELOAD=$mkl/lib/libmkl_rt.so.1 MKL_NUM_THREADS=2 MKL_DYNAMIC=FALSE
    Rscript -e "a <- matrix(1, 500, 500); stopifnot(all(a %*% (a + 0) == 500))"
  healthy: >-
    LD_PRELOAD=$mkl/lib/libmkl_rt.so.1 MKL_NUM_THREADS=2 MKL_DYNAMIC=FALSE MKL_THREADING_LAYER=GNU
    Rscript -e "a <- matrix(1, 500, 500); stopifnot(all(a %*% (a + 0) == 500))"
  failure: is not TRUE
  cause: [libgomp, libmkl_intel_thread|libiomp5|MKL_THREADING_LAYER]
  evidence: LD_DEBUG binds libmkl_intel_thread's __kmpc_fork_call to libiomp5, and its omp_get_thread_num to libgomp.
  large: true
