name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y age nats-server tmux
      - if: runner.os == 'macOS'
        run: brew install age nats-server tmux
      - run: python -m pip install --editable ".[all,test,lint]"
      - run: python -m ruff check .
      - if: runner.os != 'Windows'
        run: python -m mypy --strict
      - run: python -m pytest -q -n auto --dist worksteal
