# FFTW, and the libraries that imitate its interface.
version: 1

kinds:
  - {name: fft, title: FFT library, keep-in-repair: true}

signatures:
  # Each precision is a library of its own. Imitations have the public names, but not the planner's.
  - kind: fft
    vendor: fftw
    name: FFTW
    files:
      - match: {exports: [fftw_mkplan_d, fftwf_mkplan_d, fftwl_mkplan_d, fftwq_mkplan_d]}
        static: {not: {soname: "libfftw3*"}}
        banner: {near: fftw-3., pattern: 'fftw-(\d+(?:\.\d+)+)'}

families:
  - name: fftw
    title: FFTW
    nature: runtime
    runtime: fft
    pattern: fftw[flq]?_(?:plan_(?!with_nthreads)|execute|destroy_plan)\w*

rules:
  - id: fftw-masked
    severity: warning
    summary: Another library answers the calls of code that links FFTW.
    forbid: {fact: calls, family: fftw, displaced: fftw, not: {vendor: fftw}}
    # MKL's wrappers return no plan for long doubles, or for real-to-real transforms of several dimensions.
    error-if: {symbols: ["fftwl_*", "*_r2r", "*_r2r_[23]d"]}
    priority: 3
    message: "{consumer} {consumer:links|link} {displaced_name}, but {consumer:its|their} calls to {symbols} go to {provider}."
    consequence: Imitations such as MKL's cover only part of FFTW. For the rest, a plan is NULL or nothing is computed.
    fix:
      - if: {ahead_by: link-line}
        kind: rebuild
        say: Put {displaced_name} ahead of {provider} on the link line of {ahead_file}.
      - "Have FFTW there from the start:"
      - $ export LD_PRELOAD={displaced_path:sh}
    examples:
      fires: [[{fact: calls, family: fftw, vendor: unknown, displaced: fftw}]]
      passes: [[{fact: calls, family: fftw, vendor: fftw}]]
