name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest # has Chrome on PATH, for the browser tests
    timeout-minutes: 60 # .ci/run may take 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the compatibility tests read earlier releases
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface
          key: pretrained-weights
      - run: .ci/run

  first-day:
    # What a student and an instructor do first, on the systems where the tests do not run.
    runs-on: ${{ matrix.os }}
    timeout-minutes: 25
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Turn long paths off, as on a student's computer
        if: runner.os == 'Windows'
        shell: pwsh
        run: Set-ItemProperty HKLM:\SYSTEM\CurrentControlSet\Control\FileSystem LongPathsEnabled 0
      - name: Set up
        run: |
          python course.py setup
          python course.py --no-launch
      - name: Run one lesson
        run: python course.py test notebooks/01_attention_basics.ipynb -n 0
      - name: Check a solved worksheet
        run: |
          python course.py check --json solutions/01_attention_basics.ipynb > checked.json
          jq -e '.score > 0 and .score == .max_score' checked.json
      - name: Grade a small class
        run: |
          python course.py sample-class --students 8 --out "$RUNNER_TEMP/class"
          python course.py grade "$RUNNER_TEMP/class/submissions.zip" --out "$RUNNER_TEMP/grades"
          jq -e 'any(.students[]; .status == "ok" and .total > 0)' "$RUNNER_TEMP/grades/results.json"

  workflows:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
      - uses: docker://rhysd/actionlint:1.7.12
