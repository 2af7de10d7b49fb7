version: 1
env: {OMP_NUM_THREADS: 2}
loads:
  - local:../../../sample_binaries/two-openmp/libapp.so
