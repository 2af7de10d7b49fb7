name: linkaudit
description: Audit the linkage of libraries, programs, folders or wheels, and fail on BLAS and OpenMP conflicts.
branding:
  icon: link
  color: blue

inputs:
  targets:
    description: What to audit, one a line. Globs are expanded. By default, the targets in the settings.
    default: ""
  args:
    description: More options, such as "--expect threading=parallel". Quotes keep words together; nothing is expanded.
    default: ""
  command:
    description: The subcommand. With "imports", the targets are modules.
    default: check

outputs:
  reports:
    description: A folder that holds report.html, report.json, report.md and report.sarif.
    value: ${{ steps.audit.outputs.reports }}
  sarif:
    description: A SARIF file for code scanning, without the suppressed findings.
    value: ${{ steps.audit.outputs.sarif }}
  status:
    description: The exit status, which is 0 for a pass, 1 for a failing finding and 2 if the audit could not be done.
    value: ${{ steps.audit.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11 - 3.14"
        # The audit reads PATH and LD_LIBRARY_PATH, so they must stay as the job has them.
        update-environment: false

    - id: install
      name: Install linkaudit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # This Python looks for libpython in the folder that it was built for. A container job mounts it elsewhere.
        lib=$(dirname "$(dirname "$PYTHON")")/lib
        export LD_LIBRARY_PATH=$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        venv=$(mktemp -d "$RUNNER_TEMP/linkaudit-venv.XXXXXX")
        "$PYTHON" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        printf '%s\n' "bin=$venv/bin" "lib=$lib" >> "$GITHUB_OUTPUT"

    - id: audit
      name: Audit
      shell: bash
      env:
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_COMMAND: ${{ inputs.command }}
        LINKAUDIT_BIN: ${{ steps.install.outputs.bin }}
        PYTHON_LIB: ${{ steps.install.outputs.lib }}
      run: |
        python() {
          LD_LIBRARY_PATH=$PYTHON_LIB${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$LINKAUDIT_BIN/python" -I "$@"
        }
        # Once Python has started, the job's own LD_LIBRARY_PATH is put back for the audit to read.
        linkaudit() {
          python -c '
        import os
        if jobs_own := os.environ.pop("LD_LIBRARY_PATH").partition(":")[2]:
            os.environ["LD_LIBRARY_PATH"] = jobs_own
        from auditor.cli.main import main
        main()
        ' "$@"
        }

        work=$(mktemp -d "$RUNNER_TEMP/linkaudit.XXXXXX")
        reports=$work/reports
        mkdir "$reports"

        xargs --no-run-if-empty printf '%s\0' <<< "$INPUT_ARGS" > "$work/args"
        mapfile -d '' args < "$work/args"
        IFS=$'\r\n'
        # shellcheck disable=SC2206 # Split at line ends, and expand globs.
        targets=($INPUT_TARGETS)

        # The log quotes names from binaries, which the runner must not take for commands.
        token=$(python -c 'import secrets; print(secrets.token_hex())')
        echo "::stop-commands::$token"
        status=0
        linkaudit "$INPUT_COMMAND" \
          --output "github=$work/annotations" \
          --output "html=$reports/report.html" \
          --output "json=$reports/report.json" \
          --output "markdown=$reports/report.md" \
          --output "sarif=$reports/report.sarif" \
          "${args[@]}" -- "${targets[@]}" 2>&1 || status=$?
        echo "::$token::"
        echo "status=$status" >> "$GITHUB_OUTPUT"

        if [[ -s $reports/report.sarif ]]; then
          cat "$work/annotations"
          cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"
          # Code scanning would open an alert for a result that is marked as suppressed.
          python -c '
        import json, sys
        log = json.load(sys.stdin.buffer)
        for run in log["runs"]:
            run["results"] = [result for result in run["results"] if not result["suppressions"]]
        json.dump(log, sys.stdout)
        ' < "$reports/report.sarif" > "$work/alerts.sarif"
          printf '%s\n' "reports=$reports" "sarif=$work/alerts.sarif" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"
