name: atcontract
description: Check an AT Protocol personal data server against the protocol.
inputs:
  url:
    description: The server's URL, or the handle or DID of an account on it.
    required: true
  mode:
    description: readonly, mutate or lifecycle.
    default: readonly
  profile:
    description: A built-in profile's name, or a TOML file.
    default: ""
  plc-port:
    description: Start a private PLC directory on this port, for a server that runs in the job.
    default: ""
  wait:
    description: Seconds to wait for a server that is starting.
    default: "60"
  reports:
    description: The folder for report.json, report.xml, report.md and report.html.
    default: atcontract-report
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install atcontract
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PLC_PORT: ${{ inputs.plc-port }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/atcontract"
        "$RUNNER_TEMP/atcontract/bin/pip" install --quiet \
          -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH${PLC_PORT:+[local]}"
    - name: Start a PLC directory
      if: inputs.plc-port != ''
      shell: bash
      env:
        PLC_PORT: ${{ inputs.plc-port }}
      run: |
        log="$RUNNER_TEMP/atcontract-plc-$PLC_PORT"
        # It lasts as long as the job, which may use the action again.
        if ! grep -qs ^Ready "$log"; then
          "$RUNNER_TEMP/atcontract/bin/atcontract" serve --plc-port "$PLC_PORT" > /dev/null 2> "$log" &
          until grep -qs ^Ready "$log"; do
            if ! kill -0 $! 2> /dev/null; then cat "$log" >&2; exit 2; fi
            sleep 0.2
          done
        fi
        echo "ATCONTRACT_PLC_URL=http://localhost:$PLC_PORT" >> "$GITHUB_ENV"
    - name: Check the server
      shell: bash
      env:
        TARGET: ${{ inputs.url }}
        REPORTS: ${{ inputs.reports }}
        ATCONTRACT_MODE: ${{ inputs.mode }}
        ATCONTRACT_PROFILE: ${{ inputs.profile }}
        ATCONTRACT_WAIT: ${{ inputs.wait }}
      run: |
        status=0
        errors="$RUNNER_TEMP/atcontract-errors"
        rm -f -- "$REPORTS"/report.{json,xml,md,html}
        "$RUNNER_TEMP/atcontract/bin/atcontract" check \
          --report "$REPORTS/report.json" --report "$REPORTS/report.xml" \
          --report "$REPORTS/report.md" --report "$REPORTS/report.html" \
          -- "$TARGET" 2> "$errors" || status=$?
        cat "$errors" >&2
        {
          if [ -f "$REPORTS/report.md" ]; then
            cat "$REPORTS/report.md"
          else
            printf '## atcontract: No report\n'
          fi
          if [ "$status" = 2 ]; then
            printf '\nThe exit status 2 means wrong options, a selection that can judge nothing, '
            printf 'or a server that cannot be reached or is no PDS.\n\n'
          fi
          if [ "$status" = 2 ] || [ ! -f "$REPORTS/report.md" ]; then
            # Indented, Markdown shows it as it is.
            tail -n 40 "$errors" | tr -d '\r' | sed 's/^/    /'
          fi
        } >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
