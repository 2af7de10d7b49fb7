/* Opens a parallel region, as GCC compiles one. */
void GOMP_parallel(void (*region)(void *), void *data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);

static void work(void *data) { omp_get_thread_num(); }
void train(void) { GOMP_parallel(work, 0, 0, 0); }
