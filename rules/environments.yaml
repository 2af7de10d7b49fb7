# The kinds of environment, and the rules for what is installed in one.
version: 1

environments:
  - name: conda
    markers: [conda-meta]
    self-contained: true
    caches: [pkgs, conda-bld]
    activation:
      prefix-variables: [CONDA_PREFIX]
      stored:
        - {files: etc/conda/env_vars.d/*.json}
        # `conda env config vars` writes this one.
        - {files: conda-meta/state, key: env_vars, unset: "***unset***"}
      scripts: [etc/conda/activate.d/*.sh]

  - name: venv
    markers: [pyvenv.cfg]
    interpreter: bin/python
    activation:
      prefix-variables: [VIRTUAL_ENV]
      scripts: [bin/activate]

  - name: system
    markers:
      - [etc/os-release, usr/lib/os-release, etc/ld.so.cache]
      - [lib/ld-*.so*, lib64/ld-*.so*, lib/ld64.so*, lib64/ld64.so*]
    is-root: true
    system-folders: [usr, opt, bin, sbin, "lib*"]

rules:
  - id: library-borrowed
    severity: warning
    summary: A conda prefix gets a library from outside itself.
    forbid:
      fact: borrowed-library
      not:
        any:
          # Every node has the C library, and the GPU driver must be the node's own.
          - name:
              [libc.so*, libm.so*, libmvec.so*, libdl.so*, libpthread.so*, librt.so*, libutil.so*, libresolv.so*,
               libanl.so*, libnsl.so.1, libcrypt.so.1, libBrokenLocale.so*, "libnss_*", "libc.musl-*", "ld-*", ld64.so*,
               libcuda.so*, "libnvidia-*"]
          # Wheels are built to count on these.
          - {name: [libgcc_s.so.1, libstdc++.so.6, libz.so.1], needed_by_path: "*/site-packages/*"}
          # Python brings Tk into every prefix, and Tk leaves X11 to the machines that have a screen.
          - {name: libX11.so.6, needed_by: "libtk[0-9]*"}
          # A back end for GPUs is only meant for the nodes that have their toolkit.
          - {installed_as: plug-in, suite: [CUDA, ROCm]}
    message: "{environment} gets {name} from outside itself, for {needed_by}."
    consequence:
      - "Here the loader finds {path}. On a node without {path:it|them}, the load fails."
      - {if: {found_via: ld_library_path}, say: "LD_LIBRARY_PATH leads to {path}."}
    fix:
      - {if: {found_via: ld_library_path, own_copy: "?*"}, say: "Take the folder of {path} off LD_LIBRARY_PATH."}
      - if: {not: {own_copy: "?*"}}
        say: "Install {name:a package that has|packages that have} {name:all} into the environment."
      - if: {own_copy: "?*", not: {found_via: ld_library_path}}
        say: >-
          The environment has {own_copy}, which the search misses. Make sure that every node has {name}, or add that
          folder to the RUNPATH of {needed_by}.
    examples:
      fires: [[{fact: borrowed-library, name: libgomp.so.1}]]
      passes: [[{fact: borrowed-library, name: libc.so.6}]]

  - id: library-gone
    severity: warning
    summary: A library that a package has installed is no longer there.
    forbid: {fact: gone-library}
    error-if: {is_imported: true}
    message: "{package} has installed {name}, which {name:is|are} gone."
    consequence:
      - {if: {is_imported: true}, say: "{package} imports {name}, and fails with an ImportError when it does."}
      - if: {is_imported: false}
        say: No load is seen to fail, but code that asks for {name} fails unless the loader finds another copy.
    fix: Install {package} again.
    examples:
      fires: [[{fact: gone-library, package: cudnn, name: libcudnn_ops.so.9}]]
      passes: [[{fact: process}]]

  - id: optional-part-unloadable
    severity: note
    summary: Optional parts of an installed package lack something that the package does not require.
    forbid: {fact: optional-part}
    message: "{package} has {name:an optional part|optional parts} that cannot load, for want of {lacks}: {name}."
    consequence: The rest of {package} works.
    fix:
      - if: {lacks_a_host: true}
        say: "If you use {name:it|one of them}, install the program or library that defines {lacks}."
      - if: {lacks_only_a_path: false, lacks_a_host: false}
        say: "If you use {name:it|one of them}, install what it lacks: {lacks:all}."
      - if: {lacks_only_a_path: true}
        say: "The environment has {lacks}, but not on the search path of {name}. If you need that, set LD_LIBRARY_PATH."
    examples:
      fires: [[{fact: optional-part, package: PyQt5-Qt5, name: libqsqlodbc.so, lacks: libodbc.so.2}]]
      passes: [[{fact: process}]]

  - id: activation-applied
    severity: note
    summary: The audit assumes the variables that activating the environment sets.
    forbid: {fact: activation, effect: [set, unset]}
    message: "Activating {environment} changes {variable:all}, and the audit assumes that it is active."
    consequence:
      - {if: {effect: set}, say: "{setting:all} {setting:comes|come} from {source:all}."}
      - {if: {effect: unset}, say: "{variable:all} {variable:is|are} unset at {source:all}."}
      - A job that is started without activating it runs otherwise.
    fix: Activate the environment in every job. To audit a job that does not, give its own values with --env.
    examples:
      fires: [[{fact: activation, effect: set, variable: MKL_INTERFACE_LAYER}]]
      passes: [[{fact: activation, effect: unknown}]]

  - id: activation-unread
    severity: note
    summary: Reading cannot tell what a line of an activation script does to the variables.
    forbid: {fact: activation, effect: unknown}
    message: "Reading cannot settle what {source} {source:does|do} when {environment} is activated."
    consequence:
      - It may change {variable:all}.
      - The audit assumes that it changes nothing.
    fix: Run the audit from a shell in which the environment is active, or give the variables with --env.
    examples:
      fires: [[{fact: activation, effect: unknown, source: "activate.d/app.sh:3"}]]
      passes: [[{fact: activation, effect: set}]]

traits:
  # Python comes with Tk's shell and module, also on machines and in images that have no libraries for a screen.
  - name: optional-add-on
    match: {any: [{exports: PyInit__tkinter}, {needs: "libtk[0-9]*", imports: Tk_MainEx}]}
