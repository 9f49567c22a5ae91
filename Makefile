PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Many tests wait for a process or a server, so more workers than a small machine has cores still pay.
WORKERS ?= 3
DEV := .venv/$(BIN)

.PHONY: demo test test-slow test-install floors lint bench soak fuzz hosts windows docs

demo: .venv-demo/ready
	@.venv-demo/$(BIN)/aim demo

test: .venv/ready
	$(DEV)/python -m pytest -q -n $(WORKERS) --dist worksteal -m "not slow"

test-slow: .venv/ready
	$(DEV)/python -m pytest -q -n $(WORKERS) --dist worksteal -m slow

test-install: .venv/ready
	$(DEV)/python -m pip install --quiet --disable-pip-version-check uv pipx
	PATH="$(CURDIR)/$(DEV):$$PATH" $(DEV)/python -m pytest -q tests/fleet/from_nothing.py

floors:
	bash .ci/floors

lint: .venv/ready-lint
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy --strict
	$(DEV)/lint-imports

bench: .venv/ready
	$(DEV)/python -m benchmarks

soak: .venv/ready
	$(DEV)/python -m tests.soak

fuzz: .venv/ready
	$(DEV)/python -m pip install --quiet --disable-pip-version-check atheris
	$(DEV)/python -m tests.fuzz

hosts: .venv/ready
	$(DEV)/python -m tests.real_hosts

windows:
	bash .ci/windows

docs: .venv/ready
	$(DEV)/python -m tests.support.reference

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@echo > $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(DEV)/python -m pip install --quiet --disable-pip-version-check --editable ".[all,test]"
	@echo > $@

.venv/ready-lint: .venv/ready
	$(DEV)/python -m pip install --quiet --disable-pip-version-check --editable ".[lint]"
	@echo > $@
