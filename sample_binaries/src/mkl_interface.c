/* Stands in for MKL's LP64 interface layer: the public names, which call into the threading layer. */
void mkl_blas_dgemm(void);
void mkl_pds_lp64_pardiso(void);
const char *mkl_serv_get_version(void);

void dgemm_(void) { mkl_blas_dgemm(); }
void cblas_dgemm(void) { mkl_blas_dgemm(); }
void pardiso(void) { mkl_pds_lp64_pardiso(); }
const char *MKL_Get_Version(void) { return mkl_serv_get_version(); }
