PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs agents

demo: .venv/installed
	$(BIN)/patchseal demo

test: .venv/installed
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

agents: .venv/installed
	$(BIN)/python -m benchmarks.agents

docs: .venv/installed
	$(BIN)/python -m patchseal.render.codes > docs/codes.md

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
