/* Multiplies matrices. */
void cblas_dgemm(void);

void multiply(void) { cblas_dgemm(); }
