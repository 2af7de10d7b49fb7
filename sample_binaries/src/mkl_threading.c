/* Stands in for an MKL threading layer: GNU's with -DTHREADED, else the sequential one. */
void mkl_pds_lp64_pardiso(void) {}

#ifdef THREADED
void GOMP_parallel(void (*region)(void *), void *data, unsigned threads, unsigned flags);

static void multiply(void *block) {}
void mkl_blas_dgemm(void) { GOMP_parallel(multiply, 0, 0, 0); }
int mkl_serv_get_max_threads(void) { return 4; }
#else
void mkl_blas_dgemm(void) {}
int mkl_serv_get_max_threads(void) { return 1; }
#endif
