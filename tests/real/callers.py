"""C sources that use a runtime, check its answer and print what they saw."""

TEAM = r"""
#include <stdio.h>
int omp_get_thread_num(void);
void run(void) {
    int seen = 0;
    #pragma omp parallel num_threads(4)
    __sync_fetch_and_or(&seen, 1 << omp_get_thread_num());
    printf("ids=%d\n", __builtin_popcount(seen));
}
"""
"""Counts the thread ids in a team of four."""

KMPC_TEAM = r"""
#include <stdio.h>
static struct { int reserved, flags, more[2]; const char *source; } here = {0, 2, {0}, ";;;0;0;;"};
static int seen;
static void region(void) { __sync_fetch_and_or(&seen, 1 << omp_get_thread_num()); }
void run(void) {
    __kmpc_push_num_threads(&here, __kmpc_global_thread_num(&here), 4);
    __kmpc_fork_call(&here, 0, region);
    printf("ids=%d\n", __builtin_popcount(seen));
}
"""
"""The same, as Clang and Intel's compiler translate it."""

DYNAMIC_LOOP = r"""
#include <stdio.h>
void run(void) {
    int done = 0;
    #pragma omp parallel num_threads(4)
    {
        __sync_synchronize(); /* Keeps GCC from fusing the region and the loop into one call. */
        #pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++) __sync_fetch_and_add(&done, 1);
    }
    printf("iterations=%d\n", done);
}
"""
"""Shares 100 iterations among four threads."""

MULTIPLY = r"""
#include <stdio.h>
#include <stdlib.h>
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
static int wrong_cells(int n, double value) {
    double *a = malloc(n * n * sizeof *a), *c = calloc(n * n, sizeof *c);
    int wrong = 0;
    for (int i = 0; i < n * n; i++) a[i] = value;
    cblas_dgemm(102, 111, 111, n, n, n, 1, a, n, a, n, 1, c, n);
    for (int i = 0; i < n * n; i++) wrong += c[i] != n * value * value;
    free(a), free(c);
    return wrong;
}
"""

GEMM = MULTIPLY + r'void run(void) { printf("wrong=%d\n", wrong_cells(400, 1)); }'
"""Counts the wrong cells of a product that is large enough to be threaded."""

MKL_GEMM = MULTIPLY + r'void run(void) { printf("wrong=%d\nmkl=%d\n", wrong_cells(400, 1), MKL_Get_Max_Threads()); }'
"""Also asks MKL how many threads it uses."""

SOLVE = r"""
#include <stdio.h>
void run(void) {
    long n = 2, one = 1, info = 0;
    double a[] = {2, 0, 0, 2}, b[] = {2, 4};
    int pivots[4] = {0, 0, -1, -1};
    dgesv_(&n, &one, a, &n, pivots, b, &n, &info);
    printf("overrun=%d\n", pivots[2] != -1);
}
"""
"""Gives LAPACK room for two 32-bit pivots, and tells whether it wrote past them."""

COMPLEX_DOT = r"""
#include <complex.h>
#include <stdio.h>
double complex zdotc_();
void run(void) {
    static const int n = 2, one = 1;
    double complex x[] = {1, 2};
    printf("dot=%g\n", creal(zdotc_(&n, x, &one, x, &one)));
}
"""
"""Expects a complex result in registers, as gfortran does. The answer is 5."""


def calling(function, source):
    """A source whose `run` also calls a function of another library."""
    return source.replace("void run(void) {", f"void run(void) {{ {function}();")


def named(function, source):
    """A source whose `run` has another name, for other libraries to call."""
    return source.replace("void run(void)", f"void {function}(void)")


TEAM_AND_GEMM = named("team", TEAM) + calling("team", GEMM)
"""A parallel region, then a product."""
