version: 1

rules:
  - id: library-missing
    severity: error
    summary: A needed library is not found.
    forbid:
      fact: missing-library
      asked_as: [need, dlopen]
      refused: false
      certain: true
      not:
        any:
          # These come with the GPU driver, which a build machine need not have.
          - {name: ["libcuda.so*", "libnvidia-ml.so*"]}
          # Java and R load these before any library that needs them.
          - {name: [libjvm.so, libR.so], host_known: false}
    replaces: symbol-missing
    priority: 5
    group-by: suite
    message:
      - "{name} is not found: {passed_over} is built for {other_machine}. It is needed by {needed_by}."
      - "{name} {name:is|are} not found. {name:It is|They are} part of {suite}, and needed by {needed_by}."
      - "{name} is not found. It is needed by {needed_by}."
    consequence:
      - The load fails with "cannot open shared object file".
      - It is asked for at {source}.
      - The loader looks in {folders:all}.
      - On this machine it would find {left_behind}, which the users of {package} will not have.
    fix:
      - Replace {passed_over} with a build for this machine.
      - {kind: rebuild, say: "Put {left_behind} into the package, as `auditwheel repair` does for a wheel."}
      - if: {not: {other_machine: "?*"}}
        say: Install {name:it|them}, in a folder that the loader searches or that you add to LD_LIBRARY_PATH.
      - If it comes in a package that {package} depends on, audit the two together.
      - if: {asked_as: need}
        kind: rebuild
        say: Add the folder that has {name:it|them} to the RUNPATH of {needed_by}, as in -Wl,-rpath,'$ORIGIN/../lib'.
    examples:
      fires: [[{fact: missing-library, name: libfoo.so.1, asked_as: need, certain: true}]]
      passes: [[{fact: missing-library, name: libcuda.so.1, asked_as: need, certain: true}]]

  - id: library-unloadable
    severity: error
    summary: The loader refuses a file, such as the one that the search for a library ends on.
    forbid: {fact: missing-library, asked_as: [need, dlopen], refused: true, certain: true}
    replaces: symbol-missing
    priority: 5
    message: "The loader refuses {refused_path}: {reason}."
    consequence: It stops there and looks for no other {name}, so {needed_by} cannot be loaded.
    fix: [Replace or remove that file., {kind: undo, say: Take its folder off the search path.}]
    examples:
      fires: [[{fact: missing-library, name: libfoo.so, asked_as: need, refused: true, certain: true}]]
      passes: [[{fact: missing-library, name: libfoo.so, asked_as: auxiliary, refused: true, certain: true}]]

  - id: preload-ignored
    severity: warning
    summary: A preload cannot be loaded.
    forbid: {fact: missing-library, asked_as: preload}
    message: "The preload {name} cannot be loaded."
    consequence: The loader skips it, so what it was meant to replace stays in use.
    fix: Correct or remove its entry in LD_PRELOAD or /etc/ld.so.preload.
    examples:
      fires: [[{fact: missing-library, name: libiomp5.so, asked_as: preload}]]
      passes: [[{name: libiomp5.so, found_via: preload}]]

  - id: version-missing
    severity: error
    summary: The file that wins a name lacks a needed symbol version.
    forbid: {fact: missing-version, certain: true}
    priority: 5
    message: "{needed_by} {needed_by:needs|need} {versions}, which {path} does not have."
    consequence:
      - The load fails with "version not found".
      - {if: {won_by: ld_library_path}, say: That file is found through LD_LIBRARY_PATH.}
      - {if: {won_by: preload}, say: That file is preloaded.}
      - &by-order {if: {won_by: loaded-earlier}, say: "That file was there first under its name, because of {loaded_by}."}
    fix:
      - {kind: undo, if: {won_by: ld_library_path}, say: Take that file's folder off LD_LIBRARY_PATH.}
      - {kind: undo, if: {won_by: preload}, say: Take that file out of LD_PRELOAD.}
      - "{candidate} has what is needed, but loses the search. To use it:"
      - $ export LD_PRELOAD={candidate:sh}
      - if: &glibc {name: [libc.so.6, libm.so.6, libpthread.so.0, libdl.so.2, "ld-linux*"]}
        say: Install a build of {needed_by} for this system's glibc, or run it on a newer system, as in a container.
      - {if: {not: *glibc}, say: "Update {name}."}
      - {kind: rebuild, say: "Build {needed_by} against a {name} that is no newer than the one it runs with."}
    examples:
      fires: [[{fact: missing-version, name: libstdc++.so.6, versions: GLIBCXX_3.4.30, certain: true}]]
      passes: [[{name: libstdc++.so.6}]]

  - id: symbol-missing
    severity: error
    summary: A strong reference has no provider.
    forbid:
      fact: missing-symbol
      certain: true
      host_may_supply: false
      in_missing_library: false
      self_opened: false
      not: {in_run: [never-called, only-imported]}
    priority: 4
    group-by: expected_in
    message:
      - if: {expected_by: string-abi}
        say: "{consumer} and {expected_in} are built with different kinds of std::string, so nothing defines {symbols}."
      - if: {won_by: ld_library_path}
        say: "{consumer} {consumer:refers|refer} to {symbols}, which {expected_in}, from LD_LIBRARY_PATH, does not define."
      - if: {won_by: preload}
        say: "{consumer} {consumer:refers|refer} to {symbols}, which the preload {expected_in} does not define."
      - "{consumer} {consumer:refers|refer} to {symbols}, which {expected_in} does not define."
      - "{consumer} refers to {symbols}, which nothing in its scope defines."
    consequence:
      - It fails with "undefined symbol", when it is loaded or at the first such call.
      - *by-order
      - "{candidate} has what is needed, but loses the search."
      - "{out_of_scope} {out_of_scope:has|have} what is needed, but {out_of_scope:is|are} not in the global scope."
      - "{missing_libraries} {missing_libraries:is|are} missing too, which was accepted for other symbols."
    fix:
      - {kind: undo, if: {won_by: ld_library_path}, say: Take the folder of the file that wins off LD_LIBRARY_PATH.}
      - {kind: undo, if: {won_by: preload}, say: Take it out of LD_PRELOAD.}
      - if: &came-first {expected_by: candidate, won_by: loaded-earlier}
        kind: order
        say: Put {victim} before {loaded_by}.
      - if: &can-preload {expected_by: candidate, won_by: [loaded-earlier, search]}
        say: "To use the file that has what is needed:"
      - if: *can-preload
        say: $ export LD_PRELOAD={candidate:sh}
      - {if: *came-first, say: "Use {victim} and {loaded_by} in separate processes."}
      - if: {expected_by: string-abi}
        kind: rebuild
        say: Build {consumer} with the other value of -D_GLIBCXX_USE_CXX11_ABI.
      - if: {expected_by: string-abi}
        say: Install builds of {consumer} and {expected_in} that have the same kind of std::string.
      - if: {expected_by: [version, prefix]}
        say: Install the release of {expected_in} which {consumer} {consumer:was|were} built for.
      - {if: {expected_by: [version, prefix]}, kind: rebuild, say: "Build {consumer} against this {expected_in}."}
      - {kind: order, say: "Open {out_of_scope} RTLD_GLOBAL first."}
      - if: {expected_by: none}
        kind: rebuild
        say: Link {consumer} against the library that defines {symbols:it|them}. -Wl,--no-undefined finds this at build time.
    examples:
      fires: [[{fact: missing-symbol, symbols: helper, certain: true}]]
      passes: [[{fact: missing-symbol, symbols: PyLong_FromLong, certain: true, host_may_supply: true}]]

  - id: call-unresolved
    severity: warning
    summary: A lazily bound function has no provider, and a recorded run, or an import, does not need it.
    forbid:
      fact: missing-symbol
      certain: true
      in_run: [never-called, only-imported]
      in_missing_library: false
      self_opened: false
    message: "{consumer} can call {symbols}, which nothing in its scope defines."
    consequence: The file loads, but the first such call ends the process with "undefined symbol".
    fix: [{kind: rebuild, say: "Link {consumer} against the library that defines {symbols:it|them}."}]
    examples:
      fires: [[{fact: missing-symbol, symbols: helper, certain: true, in_run: never-called}]]
      passes: [[{fact: missing-symbol, symbols: helper, certain: true, in_run: failed}]]

  - id: import-fails
    severity: error
    summary: Under --run, an order of imports really fails, and no other error explains it.
    forbid: {fact: failed-import}
    priority: 3
    message:
      - if: {ending: time-limit}
        say: "Importing {modules:all} does not finish within the time limit."
      - if: {ending: signal}
        say: "Importing {modules:all} crashes with {signal}."
      - "Importing {modules:all} fails with exit status {status}."
    consequence:
      - The last import to begin was that of {module}.
      - "The last line printed was: {last_line}"
    fix:
      - if: {ending: time-limit}
        say: If it is only slow, raise --timeout.
      - "{modules:|Try another order}, with --any-order, or import them in separate processes."
      - If no warning here explains it, the cause may not be linkage. Import {module} yourself, and read the traceback.
    examples:
      fires: [[{fact: failed-import, modules: [one, two], ending: signal, signal: SIGSEGV}]]
      passes: [[{fact: process}]]

  - id: sanitizer-late
    severity: error
    summary: AddressSanitizer's runtime comes in through dlopen.
    when: [{fact: process, not: {settings: ["ASAN_OPTIONS=*verify_asan_link_order=[0fn]*"]}}]
    forbid: {opened_late: true, traits: address-sanitizer}
    priority: 5
    message: "AddressSanitizer's runtime, {name}, is loaded late and not at start-up."
    consequence: It ends the process with "ASan runtime does not come first in initial library list".
    fix:
      - Use a build of {needed_by} that has no sanitizer.
      - kind: rebuild
        say: Build {needed_by} without -fsanitize=address, or test it from a program that is built with that too.
    examples:
      fires: [[{name: libasan.so.8, opened_late: true, traits: address-sanitizer}]]
      passes: [[{name: libasan.so.8, traits: address-sanitizer}]]

# The lack of several libraries of one suite makes one finding.
suites:
  - name: CUDA
    libraries:
      ["libcudart.so*", "libcublas*", "libcufft*", "libcurand*", "libcusolver*", "libcusparse*", "libcudnn*", "libcupti*",
       "libcufile*", "libcutensor*", "libnccl*", "libnvrtc*", "libnvJitLink*", "libnvToolsExt*", "libnvjpeg*", "libnpp*"]
  - name: ROCm
    libraries:
      ["libamdhip64*", "libhip[bfrs]*", "librocblas*", "librocfft*", "librocrand*", "librocs[op]*", "librccl*",
       "libMIOpen*", "libhsa-runtime*"]
  - name: FFmpeg
    libraries: ["libavcodec*", "libavdevice*", "libavfilter*", "libavformat*", "libavutil*", "libswresample*", "libswscale*"]

# A machine may lack these libraries, and that excuses their symbols and no others.
interfaces:
  - {library: "libcuda.so*", symbols: ["cu[A-Z]*", "cudbg*", "gpudbg*"]}
  - {library: "libnvidia-ml.so*", symbols: "nvml*"}
  - {library: libjvm.so, symbols: ["JNI_*", "JVM_*", "jio_*", AsyncGetCallTrace, "gHotSpotVM*"]}
  # R's names follow no pattern, and it brings a BLAS and an OpenMP runtime with it.
  - {library: libR.so, symbols: "*"}

traits:
  # A preloaded sanitizer takes over the allocator and the threads of every process that is started.
  - name: never-preload
    match: {exports: [__asan_init, __hwasan_init, __lsan_init, __msan_init, __tsan_init, __ubsan_handle_add_overflow]}
  - name: address-sanitizer
    match: {exports: __asan_init, text: ASan runtime does not come first}
  # The entry points by which GCC, LLVM, PostgreSQL, MySQL, Qt and Node.js know a plug-in, which may use their exports.
  - name: plug-in
    match:
      exports:
        [plugin_is_GPL_compatible, llvmGetPassPluginInfo, Pg_magic_func, _mysql_plugin_declarations_, qt_plugin_instance,
         napi_register_module_v1]
