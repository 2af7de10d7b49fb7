/* Stands in for GNU's OpenMP runtime. It runs a region on the calling thread. */
const char identity[] = "libgomp: \0GOMP_SPINCOUNT";

void GOMP_parallel(void (*region)(void *), void *data, unsigned threads, unsigned flags) { region(data); }
void GOACC_parallel(void) {}
void GOMP_PLUGIN_fatal(void) {}
int omp_get_thread_num(void) { return 0; }
