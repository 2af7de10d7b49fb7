/* Stands in for a threaded OpenBLAS. */
int pthread_create() __attribute__((weak));

const char *openblas_get_config(void) { return "OpenBLAS 0.3.21 DYNAMIC_ARCH"; }
int blas_thread_init(void) { return pthread_create != 0; }
void dgemm_(void) {}
void cblas_dgemm(void) {}
