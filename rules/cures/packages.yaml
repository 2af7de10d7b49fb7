# Cures in a package manager's terms. The first two that fit a finding are offered.
version: 1

# The first installer of each manager is the default.
installers:
  - name: pip
    manager: pip
    install: "{python} -m pip install"
    upgrade: "{python} -m pip install --upgrade"
    reinstall: "{python} -m pip install --force-reinstall --no-deps"
    remove: "{python} -m pip uninstall --yes"
  - name: uv
    manager: pip
    install: uv pip install --python {python}
    upgrade: uv pip install --python {python} --upgrade
    reinstall: uv pip install --python {python} --reinstall --no-deps
    remove: uv pip uninstall --python {python}
  - name: target
    manager: pip
    install: &into-folder "{python} -m pip install --target {site} --upgrade"
    upgrade: *into-folder
    reinstall: "{python} -m pip install --target {site} --upgrade --no-deps"
    remove: env PYTHONPATH={site} {python} -m pip uninstall --yes
  - name: conda
    manager: conda
    install: conda install --prefix {prefix} --channel {channel}
    upgrade: conda update --prefix {prefix} --channel {channel}
    reinstall: conda install --prefix {prefix} --channel {channel} --force-reinstall
    remove: conda remove --prefix {prefix}
  - name: mamba
    manager: conda
    install: mamba install --prefix {prefix} --channel {channel}
    upgrade: mamba update --prefix {prefix} --channel {channel}
    reinstall: mamba install --prefix {prefix} --channel {channel} --force-reinstall
    remove: mamba remove --prefix {prefix}
  - name: micromamba
    manager: conda
    install: micromamba install --prefix {prefix} --channel {channel}
    upgrade: micromamba update --prefix {prefix} --channel {channel}
    reinstall: micromamba install --prefix {prefix} --channel {channel} --force-reinstall
    remove: micromamba remove --prefix {prefix}
  - name: apt
    manager: dpkg
    install: sudo apt-get install
    upgrade: sudo apt-get install --only-upgrade
    reinstall: sudo apt-get install --reinstall
    remove: sudo apt-get remove

cures:
  - manager: pip
    situation: overwritten
    say: "The wheel {package} {version} has overwritten a file of {other} {other_version}. Keep only the latter:"
    run: "{remove} {package} && {other_reinstall} {other}=={other_version}"

  - manager: pip
    situation: changed
    rules: &loading [library-missing, library-unloadable, symbol-missing, version-missing]
    say: &changed "A file of {package} has changed or gone since it was installed. Install it again:"
    run: &reinstall "{reinstall} {package}=={version}"

  - manager: pip
    situation: requirement-broken
    say: "{package} {version} requires {wanted}, which the environment does not have. Install that:"
    run: "{install} {wanted}"

  - manager: pip
    situation: other-release
    say: "{library} is in another release of {package} than {version}. Install that:"
    run: "{install} {wanted}"

  - manager: pip
    rules: *loading
    message: ["*libc.musl-*", "*is built for*"]
    say: "{package} was installed for another kind of system. Install it for this one:"
    run: *reinstall

  - manager: pip
    package: [opencv-python, opencv-contrib-python]
    rules: [symbol-clash, library-missing]
    message: ["*plug-in*Qt*", "*libGL.so*", "*libgthread*", "*libglib*"]
    say: "Use the build of OpenCV that has no windows, and so no Qt:"
    run: "{remove} {package} && {reinstall} {package}-headless=={version}"

  - manager: conda
    package: libopenblas
    rules: [blas-thread-mix, blas-not-thread-safe]
    say: "Switch to the build of OpenBLAS that uses OpenMP:"
    run: "{install} 'libopenblas=*=*openmp*'"

  - manager: conda
    package: libopenblas
    rules: [expectation, openblas-masks-mkl]
    message: ["Expected blas=mkl*", "* MKL, but *"]
    say: "Switch the environment's BLAS to MKL:"
    run: "{install} 'libblas=*=*mkl'"

  - manager: conda
    package: [mkl, blis]
    rules: expectation
    message: Expected blas=openblas*
    say: "Switch the environment's BLAS to OpenBLAS:"
    run: "{install} 'libblas=*=*openblas'"

  - manager: conda
    package: libgomp
    rules: [openmp-split, openmp-crossed, openmp-multiple, openmp-coexist, openmp-affinity]
    message: ["*libomp.so*", "*libiomp5.so*"]
    say: "Have LLVM's runtime stand in for GCC's throughout the environment:"
    run: "{install} '_openmp_mutex=*=*_llvm'"

  - manager: conda
    situation: overwritten
    rules: *loading
    say: "{package} {version} has overwritten a file of {other} {other_version}. Install the latter again:"
    run: "{reinstall} {other}=={other_version}"

  - {manager: conda, situation: changed, rules: *loading, say: *changed, run: *reinstall}

  - manager: conda
    situation: requirement-broken
    say: "{package} {version} requires {wanted}, which is not installed. Install that:"
    run: "{install} {wanted}"

  - manager: conda
    situation: out-of-step
    say: >-
      {library} is from another release of {other} than the installed {other_version}. Update {package} to match or,
      if it has no newer build, install that release:
    run: "{upgrade} {package}"

  - {manager: dpkg, situation: changed, rules: *loading, say: *changed, run: "{reinstall} {package}"}

  - manager: dpkg
    situation: not-installed
    say: "Install the system's package that has {library}:"
    run: "{install} {package}"
    libraries:
      libEGL.so.1: libegl1
      libGL.so.1: libgl1
      libSM.so.6: libsm6
      libX11.so.6: libx11-6
      libXext.so.6: libxext6
      libXrender.so.1: libxrender1
      libatomic.so.1: libatomic1
      libblas.so.3: libblas3
      libdbus-1.so.3: libdbus-1-3
      libexpat.so.1: libexpat1
      libfontconfig.so.1: libfontconfig1
      libgfortran.so.5: libgfortran5
      libglib-2.0.so.0: libglib2.0-0
      libgomp.so.1: libgomp1
      libgthread-2.0.so.0: libglib2.0-0
      libibverbs.so.1: libibverbs1
      liblapack.so.3: liblapack3
      libmagic.so.1: libmagic1
      libnuma.so.1: libnuma1
      libodbc.so.2: libodbc2
      libopenblas.so.0: libopenblas0
      libportaudio.so: libportaudio2
      libpq.so.5: libpq5
      libsndfile.so.1: libsndfile1
      libstdc++.so.6: libstdc++6
      libtbb.so.12: libtbb12
      libusb-1.0.so.0: libusb-1.0-0
      libvips.so.42: libvips42
      libxcb.so.1: libxcb1
      libxkbcommon.so.0: libxkbcommon0
      libz.so.1: zlib1g
      libzbar.so: libzbar0

  - manager: conda
    package: ["libstdcxx*", "libgcc*", "libgfortran*", libgomp]
    rules: version-missing
    say: "Update {package}, which is older than the code that needs it:"
    run: "{upgrade} {package}"

  - manager: pip
    situation: requires-other
    rules: [symbol-missing, version-missing]
    last-resort: true
    say: "{package} {version} was not built for {other} {other_version}. Upgrade it, with what it requires:"
    run: "{upgrade} {package}"
