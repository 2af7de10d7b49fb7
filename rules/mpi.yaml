# MPI: its kind, its implementations, its interface and its rules.
version: 1

kinds:
  - {name: mpi, title: MPI library, column: MPI, keep-in-repair: true}

signatures:
  # Profilers define MPI_Init too, and call PMPI_Init. Only an implementation defines that.
  - kind: mpi
    vendor: openmpi
    name: Open MPI
    files:
      - match: {exports: PMPI_Init, all: [{exports: ompi_mpi_init}]}
        static: &inside-another {not: {soname: "libmpi*"}}
        banner: {near: "%s:version:full", pattern: 'version:full\x00+v(\d+(?:\.\d+)+)'}

  # Intel's is built from MPICH, so it is tried first.
  - kind: mpi
    vendor: intel
    name: Intel MPI
    files:
      - match: {exports: PMPI_Init, text: "Intel(R) MPI Library"}
        static: *inside-another
        banner: {near: "Intel(R) MPI Library %s", pattern: 'OS\n\x00+(20\d\d(?:\.\d+)+)'}

  # MVAPICH and Cray's MPI are built from MPICH, and keep its binary interface.
  - kind: mpi
    vendor: mpich
    name: MPICH
    files:
      - match: {exports: PMPI_Init, any: [{exports: MPIR_Dup_fn}, {text: "MPICH Version:"}]}
        static: *inside-another
        # The version follows the interface's three numbers and the date of the release.
        banner: {near: " 20", pattern: '\d:\d+:\d+\x00+[ -~]+ 20\d\d\x00+(\d\.\d+(?:\.\d+)?)\x00'}

families:
  - name: mpi
    title: MPI
    nature: runtime
    runtime: mpi
    markers: [MPI_Init, PMPI_Init]
    symbols: ["MPI_[A-Z][a-z]*", "PMPI_[A-Z][a-z]*"]

rules:
  - id: mpi-mismatch
    severity: error
    priority: 3
    summary: Code that is built for one MPI calls another with a different binary interface.
    forbid:
      fact: calls
      family: mpi
      own: false
      any: [{vendor: openmpi, displaced: [mpich, intel]}, {vendor: [mpich, intel], displaced: openmpi}]
    replaces: mpi-multiple
    message: >-
      {consumer} {consumer:is|are} built for the MPI in {displaced_name}, but {consumer:its|their} calls to {symbols} go
      to {provider}.
    consequence: >-
      A communicator is a pointer to Open MPI, and an integer to MPICH and Intel MPI. The first call that is given one
      crashes or aborts.
    fix:
      - Build or install {consumer} for the MPI in {provider}, so that the process has only one.
      - if: {ahead_by: preload}
        kind: undo
        say: Take {ahead_file} out of LD_PRELOAD.
    examples:
      fires: [[{fact: calls, family: mpi, vendor: openmpi, displaced: mpich, own: false}]]
      passes: [[{fact: calls, family: mpi, vendor: intel, displaced: mpich, own: false}]]

  - id: mpi-stubbed
    severity: error
    priority: 3
    summary: Some of a file's MPI calls go to stubs, and the rest to a real MPI.
    forbid:
      fact: calls
      family: mpi
      vendor: unknown
      partner_vendors: [openmpi, mpich, intel]
      not: {provider_traits: forwards-to-mpi}
    message: "The calls of {consumer} to {symbols} go to the stubs in {provider}, and its other MPI calls to {partners}."
    consequence: The real MPI is never started, or is given handles that it did not make, and aborts.
    fix: Put {partners} ahead of {provider} on the link line, or use a build that has no stubs.
    examples:
      fires: [[{fact: calls, family: mpi, vendor: unknown, partner_vendors: mpich}]]
      passes: [[{fact: calls, family: mpi, vendor: unknown, partner_vendors: mpich, provider_traits: forwards-to-mpi}]]

  - id: mpi-multiple
    severity: warning
    summary: The process has two MPI libraries, and both are called.
    forbid: {fact: pair, role: mpi, both_called: true}
    once: true
    message: "The process has more than one MPI library: {names}."
    consequence: Each must be started by itself, and a communicator from one means nothing to the other.
    fix: Use builds that share one MPI, such as those of one distribution.
    examples:
      fires: [[{fact: pair, role: mpi, vendors: [openmpi, mpich], both_called: true}]]
      passes: [[{fact: pair, role: mpi, vendors: [intel, mpich], both_called: false}]]

traits:
  # A profiler passes each call on.
  - name: forwards-to-mpi
    match: {imports: ["PMPI_*", dlsym]}
