PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmarks

demo: .venv/installed
	$(BIN)/entrosieve demo

test: .venv/test-group
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/lint-group
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/docs-group
	$(BIN)/mkdocs build --strict

benchmarks: .venv/peers-group
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.PRECIOUS: .venv/%-group
.venv/%-group: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[all]' --group $*
	touch $@
