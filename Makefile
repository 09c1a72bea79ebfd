BIN = .venv/bin

.PHONY: setup test lint notebooks codes benchmark

setup:
	python3 -m venv .venv && $(BIN)/pip install -q -e '.[dev]'

test:
	$(BIN)/pytest -q -n auto

lint:
	$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy && $(BIN)/lint-imports

notebooks:
	$(BIN)/python scripts/refresh_notebooks.py

codes:
	$(BIN)/python scripts/code_pages.py

benchmark:
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/execution.py
	$(BIN)/python -m benchmarks.clicks
