# Each library is linked from its prerequisites: sources, a version script, then the libraries it needs, in order.
CFLAGS = -fPIC -fno-asynchronous-unwind-tables
LDFLAGS = -shared -nostdlib -s -Wl,--no-as-needed,--build-id=none,-z,noseparate-code,-z,noexecstack,-rpath,'$$ORIGIN'

define link
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) -Xlinker -soname=$(@F) -o $@ $(patsubst %.map,-Xlinker --version-script=%.map,$^)
endef

SAMPLES = healthy two-openmp openblas-masks-mkl mkl-sequential global-clash

all: $(SAMPLES:=/libapp.so) global-clash/libplugin.so

threaded_mkl = $(addprefix $1/,libmkl_intel_lp64.so.2 libmkl_gnu_thread.so.2 libmkl_core.so.2 libgomp.so.1)

healthy/libapp.so: src/uses_blas.c src/uses_gomp.c $(call threaded_mkl,healthy)
	$(link)

two-openmp/libapp.so: src/uses_gomp.c two-openmp/libgomp.so.1 two-openmp/libsolver.so
	$(link)
two-openmp/libsolver.so: src/uses_iomp.c two-openmp/libiomp5.so
	$(link)

openblas-masks-mkl/libapp.so: src/uses_blas.c openblas-masks-mkl/libopenblas.so.0 $(call threaded_mkl,openblas-masks-mkl)
	$(link)

mkl-sequential/libapp.so: src/uses_blas.c mkl-sequential/libmkl_sequential.so.2 $(call threaded_mkl,mkl-sequential)
	$(link)

global-clash/libapp.so: src/uses_protobuf.c src/protobuf.c
	$(link)
global-clash/libplugin.so: src/uses_protobuf.c global-clash/libprotobuf.so.32
	$(link)

# The stand-in runtimes, built into whichever folder needs them.
%/libgomp.so.1: src/gomp.c src/gomp.map
	$(link)
%/libiomp5.so: src/iomp.c src/iomp.map
	$(link)
%/libopenblas.so.0: src/openblas.c
	$(link)
%/libmkl_intel_lp64.so.2: src/mkl_interface.c
	$(link)
%/libmkl_sequential.so.2: src/mkl_threading.c
	$(link)
%/libmkl_gnu_thread.so.2: CFLAGS += -DTHREADED
%/libmkl_gnu_thread.so.2: src/mkl_threading.c
	$(link)
%/libmkl_core.so.2: src/mkl_core.c
	$(link)
%/libprotobuf.so.32: src/protobuf.c
	$(link)

clean:
	rm -rf $(SAMPLES)

.PHONY: all clean
