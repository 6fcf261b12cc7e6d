name: atcontract diff
description: Fail a pull request that breaks your lexicons, and mark the lines that do.
inputs:
  lexicons:
    description: The folder of lexicon JSON files.
    default: lexicons
  base:
    description: The commit, branch or tag of `origin` to compare with, or `published`.
    default: ${{ github.event.pull_request.base.sha || github.event.repository.default_branch }}
  accepted:
    description: A TOML file of accepted changes.
    default: ""
  only:
    description: NSID prefixes to compare, one on each line.
    default: ""
  exclude:
    description: Glob patterns of files or NSIDs to leave out, one on each line.
    default: ""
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
      run: |
        source="$GITHUB_ACTION_PATH/../../.."
        "$PYTHON" -m venv "$RUNNER_TEMP/atcontract"
        "$RUNNER_TEMP/atcontract/bin/pip" install --quiet -c "$source/constraints.txt" "$source"
    - name: Compare the lexicons
      shell: bash
      env:
        LEXICONS: ${{ inputs.lexicons }}
        BASE: ${{ inputs.base }}
        ACCEPTED: ${{ inputs.accepted }}
        ONLY: ${{ inputs.only }}
        EXCLUDE: ${{ inputs.exclude }}
      run: |
        diff=("$RUNNER_TEMP/atcontract/bin/atcontract" diff)
        if [ -n "$ACCEPTED" ]; then diff+=("--accepted=$ACCEPTED"); fi
        while read -r line; do diff+=(${line:+"--only=$line"}); done <<< "$ONLY"
        while read -r line; do diff+=(${line:+"--exclude=$line"}); done <<< "$EXCLUDE"
        if [ "$BASE" = published ]; then
          diff+=(--published "$LEXICONS")
        else
          # A checkout usually holds one commit. One with its whole history must keep it.
          depth=()
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--depth=1); fi
          git fetch --quiet --no-tags "${depth[@]}" -- origin "$BASE"
          diff+=("$(git rev-parse --short=12 'FETCH_HEAD^{commit}'):$LEXICONS" "$LEXICONS")
        fi
        "${diff[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY" 2> /dev/null || true
        "${diff[@]}" --format github
