name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Fetch the interop vectors, without which their tests skip
        run: |
          make install
          .venv/bin/atcontract interop fetch
          folder=$(.venv/bin/python -c 'from atcontract.handwritten.checks.interop import vectors; print(vectors.cached())')
          test -d "$folder/syntax"
          echo "ATCONTRACT_INTEROP=$folder" >> "$GITHUB_ENV"
      - run: bash .ci/run
  versions:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          # Debian 12's, whose regular expressions have a fault that later ones lack.
          - { resolution: lowest-direct, python: "3.11.2" }
          - { resolution: highest, python: "3.x" }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - run: pip install uv
      - run: bash .ci/versions ${{ matrix.resolution }} "$(command -v python)"
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: make install
      - name: Start the reference server, and wait until it has its account
        run: |
          # The runner closes a step's output soon after it ends, so the server must not write there.
          .venv/bin/atcontract serve --port 2583 > /dev/null 2> serve.log &
          until grep -qs ^Ready serve.log; do
            kill -0 $! || { cat serve.log; exit 1; }
            sleep 1
          done
      - uses: ./
        with:
          url: http://localhost:2583
          profile: reference-pds
