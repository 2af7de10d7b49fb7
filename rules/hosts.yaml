# Programs that are started through a launcher, or that open libraries as they start. Paths start in their prefix.
version: 1

hosts:
  - name: R
    # It is known by its etc/, since a prefix that only holds packages has a lib/R too.
    home: [lib/R/etc/.., lib64/R/etc/.., ../R/etc/..]
    program: "{home}/bin/exec/R"
    launchers: [R, Rscript]
    script: etc/ldpaths
    home-variable: R_HOME
    # The default packages.
    opens:
      - {open: library/methods/libs/methods.so, by: libR.so}
      - {open: library/utils/libs/utils.so, by: libR.so}
      - {open: library/grDevices/libs/grDevices.so, by: libR.so}
      - {open: library/graphics/libs/graphics.so, by: libR.so}
      - {open: library/stats/libs/stats.so, by: libR.so}
    modules: ["*/R/library/*/libs/*.so", "*/R/site-library/*/libs/*.so", "*/R/modules/*.so"]

  # On a display the launcher starts octave-gui, which adds Qt to the same libraries.
  - name: Octave
    home: share/octave
    program: bin/octave-cli*
    launchers: [octave, "octave-[0-9]*"]
    modules: ["*.oct", "*/octave/*.mex"]
    module-mode: global

  - name: Julia
    home: [lib/julia, lib64/julia, lib/*-linux-*/julia]
    program: bin/julia
    # From 1.10 on.
    if: {needs: "libjulia.so.1.*"}
    opens:
      - {open: ./libgcc_s.so.1, mode: global, if-present: true}
      - {open: ./libopenlibm.so, mode: global, if-present: true}
      # It prefers the C++ library that the loader finds to its own, unless that is too old.
      - {open: [libstdc++.so.6, ./libstdc++.so.6], by: libjulia.so*, mode: global, if-present: true}
      - {open: ./libjulia-internal.so.1.*, mode: global}
      - {open: ./libjulia-codegen.so.1.*, if-present: true}
      - {open: ./sys.so}
      # The system image opens these as it starts.
      - {open: libpcre2-8.so, by: libjulia-internal.so*, mode: deepbind, lazy: true}
      - {open: libgmp.so.10, by: libjulia-internal.so*, mode: deepbind, lazy: true}
      - {open: libmpfr.so.6, by: libjulia-internal.so*, mode: deepbind, lazy: true}
      - {open: libgfortran.so.5, by: libjulia-internal.so*, mode: deepbind, lazy: true, if-present: true}
      - {open: [libopenblas64_.so, libopenblas.so], by: libjulia-internal.so*, mode: deepbind, lazy: true}
      - {open: libblastrampoline.so.5, by: libjulia-internal.so*, mode: deepbind, lazy: true}
      # LinearAlgebra has the dispatcher forward to that OpenBLAS.
      - {open: [libopenblas64_.so, libopenblas.so], by: libblastrampoline*, if-present: true}
    modules: ["*/julia/compiled/*.so"]
