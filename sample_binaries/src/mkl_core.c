/* Stands in for MKL's core. */
int mkl_serv_get_max_threads(void);

const char *mkl_serv_get_version(void) { return "Intel(R) oneAPI Math Kernel Library Version "; }
int mkl_serv_load_dll(void) { return mkl_serv_get_max_threads(); }
