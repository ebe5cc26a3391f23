name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        script: [run, sanitize, platform lowest]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/${{ matrix.script }}

  platforms:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", variables: "CC=clang" }
          - { os: ubuntu-24.04-arm, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
          - { os: windows-latest, python: "3.13" }
          # NumPy 1's default integer has 32 bits on Windows. pyarrow 26 installs beside it, but needs NumPy 2.
          - { os: windows-latest, python: "3.11", pins: '"numpy==1.26.*" "pyarrow<26"' }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: ${{ matrix.variables }} pip install -e ".[test]" ${{ matrix.pins }}
      - run: pytest

  benchmarks:
    # Each runs once, and only its success matters.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -e ".[dev]"
      - run: benchmarks/run-asv --quick --dry-run

  large:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -e ".[test]"
      # One test reserves an array larger than the runner's memory, and writes to very little of it.
      - run: sudo sysctl vm.overcommit_memory=1
      - run: pytest -m large
