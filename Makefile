PYTHON ?= python3
BIN := .venv/bin

.PHONY: compiled demo quick test coverage snapshots lint docs agents fuzz

demo: .venv/installed
	$(BIN)/patchseal demo

quick: .venv/installed
	$(BIN)/pytest -n auto --dist worksteal --quick -q -rfE

test: compiled
	$(BIN)/pytest -n auto --dist worksteal --every-code

coverage: compiled
	$(BIN)/pytest -n auto --dist worksteal --every-code --cov --cov-report=term:skip-covered

snapshots: .venv/installed
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest -q tests/cli/test_snapshots.py

lint: .venv/installed
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: .venv/installed
	$(BIN)/python -m tests.fuzz --small
	$(BIN)/python -m tests.fuzz

agents: .venv/installed
	$(BIN)/python -m benchmarks.agents

docs: .venv/installed
	$(BIN)/python -m patchseal.render.codes > docs/codes.md
	$(BIN)/python -m patchseal.render.api > docs/api.md
	$(BIN)/python -m patchseal.render.runners docs/languages.md

# Each run of a sample project would otherwise compile the probe anew.
compiled: .venv/installed
	$(BIN)/python -m compileall -q src

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
