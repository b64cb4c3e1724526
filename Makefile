PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-system lint

demo: .venv/installed
	$(BIN)/weftscan demo

test: .venv/installed
	$(BIN)/pytest -m "not system" -n 2 --dist loadfile

test-system: .venv/installed
	$(BIN)/pytest -m system

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
