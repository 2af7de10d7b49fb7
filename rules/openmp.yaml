version: 1

rules:
  - id: openmp-split
    severity: error
    priority: 3
    summary: One file's OpenMP calls go to more than one runtime.
    forbid: {fact: calls, family: openmp, split: true}
    replaces: [openmp-abort, openmp-crossed, openmp-multiple, openmp-coexist, openmp-taken-over]
    message: "The OpenMP calls of {consumer} are split between {provider}."
    consequence: >-
      One runtime starts the threads and another is asked about them, so every thread has id 0 or does all the work.
      Results come out wrong with no message.
    fix:
      - "Have libmkl_rt use GCC's runtime, with {consumer_chosen_by}:"
      - $ export {consumer_chosen_by}=GNU
      - &preload "Preload {preloadable:the runtime|a runtime} that can take every call:"
      - &export-preload $ export LD_PRELOAD={preloadable:sh}
      - if: {consumer_is_linked_layer: true}
        kind: rebuild
        say: Beside GCC's runtime, link -lmkl_gnu_thread -lgomp in place of {consumer} and -liomp5.
      - Keep one OpenMP runtime in the process.
    examples:
      fires: [[{fact: calls, family: openmp, consumer: libmkl_intel_thread.so.2, split: true}]]
      passes: [[{fact: calls, family: openmp, consumer: libmkl_gnu_thread.so.2, split: false}]]

  - id: openmp-abort
    severity: error
    priority: 3
    summary: Two copies of Intel's or LLVM's OpenMP runtime are both used.
    when:
      - fact: process
        not:
          # The runtime takes a word that is cut short, or that goes on.
          untrimmed_settings:
            ["KMP_DUPLICATE_LIB_OK=[ty]", KMP_DUPLICATE_LIB_OK=tr, KMP_DUPLICATE_LIB_OK=tru, KMP_DUPLICATE_LIB_OK=true*,
             KMP_DUPLICATE_LIB_OK=ye, KMP_DUPLICATE_LIB_OK=yes*, KMP_DUPLICATE_LIB_OK=on*, KMP_DUPLICATE_LIB_OK=1*,
             KMP_DUPLICATE_LIB_OK=.t, KMP_DUPLICATE_LIB_OK=.t.*, KMP_DUPLICATE_LIB_OK=.tr, KMP_DUPLICATE_LIB_OK=.tru,
             KMP_DUPLICATE_LIB_OK=.true, KMP_DUPLICATE_LIB_OK=.true.*, KMP_DUPLICATE_LIB_OK=enabled]
    forbid:
      fact: pair
      role: openmp
      both_called: true
      shared_traits: [registers-in-shared-memory, registers-in-environment]
      not: {vendors: nvidia}
    replaces: [openmp-crossed, openmp-multiple, openmp-coexist]
    message: "{first} and {second} each hold an OpenMP runtime of the Intel and LLVM family, and both are called."
    consequence: 'The second to start finds the first, prints "OMP: Error #15" and aborts the process.'
    fix:
      - *preload
      - *export-preload
      - Build or install all the callers for one shared runtime.
    examples:
      fires: [[{fact: pair, role: openmp, both_called: true, shared_traits: registers-in-shared-memory}]]
      passes: [[{fact: pair, role: openmp, both_called: false, shared_traits: registers-in-shared-memory}]]

  - id: openmp-crossed
    severity: error
    priority: 3
    summary: Code that opens parallel regions calls code that joins them, and the two use different runtimes.
    forbid:
      fact: crossing
      role: openmp
      consumer_traits: opens-regions
      provider_traits: works-in-regions
      not: {provider_traits: opens-regions}
    replaces: [openmp-multiple, openmp-coexist]
    message: >-
      {consumer} {consumer:starts|start} threads with {consumer_runtime}, and {consumer:calls|call} {provider}, which
      {provider:asks|ask} {provider_runtime} about them.
    consequence: To that runtime every thread is alone and has id 0, so each does all the work, or uses the same slot.
    fix:
      - *preload
      - *export-preload
      - {kind: rebuild, say: "Link {provider} against {consumer_runtime}."}
    examples:
      fires: [[{fact: crossing, role: openmp, consumer_traits: opens-regions, provider_traits: works-in-regions}]]
      passes: [[{fact: crossing, role: openmp, consumer_traits: opens-regions, provider_traits: [opens-regions, works-in-regions]}]]

  - id: openmp-affinity
    severity: error
    summary: Threads are pinned in a process with two OpenMP runtimes.
    forbid: {fact: pair, role: openmp, pinned_by: "?*"}
    replaces: [openmp-coexist, openmp-taken-over]
    once: true
    message: "{pinned_by} {pinned_by:pins|pin} threads to cores, in a process with more than one OpenMP runtime: {names}."
    consequence: The first to start pins the main thread. The other then sees one core, and runs all its threads there.
    fix:
      - "Pin the whole process with taskset or numactl, and not its threads:"
      - $ unset OMP_PROC_BIND OMP_PLACES GOMP_CPU_AFFINITY KMP_AFFINITY
      - Keep one OpenMP runtime in the process.
    examples:
      fires: [[{fact: pair, role: openmp, vendors: [gnu, intel], pinned_by: OMP_PROC_BIND}]]
      passes: [[{fact: pair, role: openmp, vendors: [gnu, gnu], settings: KMP_AFFINITY=compact}]]

  - id: openmp-multiple
    severity: error
    summary: One library or program brings in OpenMP runtimes of two vendors.
    forbid: {fact: pair, role: openmp, one_closure: true, same_vendor: false, taken_by_preload: false, taken_by_third: false}
    replaces: openmp-coexist
    message: "{holder} {holder:brings|bring} in two OpenMP runtimes: {first} and {second}."
    consequence: >-
      Link order decides which one gets each call. They run separate thread pools, and when a loop's calls reach both
      it gives wrong results with no message.
    fix:
      - "Have libmkl_rt use GCC's runtime, with {second_chosen_by}:"
      - $ export {second_chosen_by}=GNU
      - {kind: rebuild, say: "Relink {second_needed_by} without {second}, or the rest without {first}."}
      - if: {vendors: intel, not: {vendors: llvm}}
        kind: rebuild
        say: With GCC and MKL, link -lmkl_gnu_thread -lgomp and not -liomp5.
    examples:
      fires: [[{fact: pair, role: openmp, vendors: [gnu, intel], one_closure: true, same_vendor: false}]]
      passes: [[{fact: pair, role: openmp, vendors: [gnu, intel], one_closure: false}]]

  - id: openmp-coexist
    severity: warning
    summary: The process has two OpenMP runtimes.
    forbid: {fact: pair, role: openmp, taken_by_preload: false, taken_by_global: false, taken_by_third: false}
    once: true
    message: "The process has more than one OpenMP runtime: {names}."
    consequence: >-
      Each keeps its own pool of threads. A call such as omp_set_num_threads reaches only one, and regions that nest
      across them multiply their threads.
    fix:
      - if: {same_vendor: true}
        kind: order
        say: Put {second_global_by} first. It makes its runtime global, which then takes the other's calls.
      - *preload
      - *export-preload
      - Use builds that share one runtime, such as those of one distribution.
    examples:
      fires: [[{fact: pair, role: openmp, vendors: [gnu, gnu]}]]
      passes: [[{fact: pair, role: openmp, vendors: [gnu, gnu], taken_by_global: true}]]

  - id: openmp-fork
    severity: warning
    summary: A recorded process forks workers after GNU OpenMP has started its threads.
    forbid: {fact: runtime, role: openmp, vendor: gnu, forked_with_threads: true}
    priority: 3
    message: "The process forks workers after {name} has started its threads."
    consequence: A fork has none of those threads, and waits for them for ever in its first parallel region.
    fix:
      - Start the workers afresh, as multiprocessing's spawn and forkserver do, or fork them before any parallel work.
      - "Give the parent one thread:"
      - $ export OMP_NUM_THREADS=1
    examples:
      fires: [[{fact: runtime, role: openmp, vendor: gnu, forked_with_threads: true}]]
      passes: [[{fact: runtime, role: openmp, vendor: llvm, forked_with_threads: true}]]

  - id: openmp-taken-over
    severity: note
    summary: A preloaded or global OpenMP runtime takes every call from another.
    forbid: {fact: pair, role: openmp, any: [{taken_by_preload: true}, {taken_by_global: true}]}
    once: true
    message: "{names} are loaded, and one of them takes every OpenMP call."
    consequence: There is one thread pool, as long as that runtime stays ahead.
    fix: Nothing needs to change.
    examples:
      fires: [[{fact: pair, role: openmp, vendors: [intel, gnu], taken_by_preload: true}]]
      passes: [[{fact: pair, role: openmp, vendors: [intel, gnu]}]]
