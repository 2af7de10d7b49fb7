/* Stands in for Intel's OpenMP runtime, which also offers GNU's entry points. */
const char identity[] = "@(#) Intel(R) OMP version: 5.0.20210804\0@(#) Intel(R) OMP library type: performance";

void __kmpc_fork_call(void *where, int arguments, void (*region)(void *), ...) { region(0); }
void GOMP_parallel(void (*region)(void *), void *data, unsigned threads, unsigned flags) { region(data); }
void kmp_set_blocktime(int milliseconds) {}
int omp_get_thread_num(void) { return 0; }
