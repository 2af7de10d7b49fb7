/* Opens a parallel region, as Intel's compiler and Clang compile one. */
void __kmpc_fork_call(void *where, int arguments, void (*region)(void *), ...);
int omp_get_thread_num(void);

static void work(void *data) { omp_get_thread_num(); }
void solve(void) { __kmpc_fork_call(0, 0, work); }
