BIN = .venv/bin

.PHONY: setup test lint notebooks codes benchmark

setup:
	python3 -m venv .venv && $(BIN)/pip install -q -e '.[dev]'

test:
	$(BIN)/pytest -q -n auto

lint:
	$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy && $(BIN)/lint-imports

notebooks:
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

codes:
	$(BIN)/python tools/code_pages.py

benchmark:
	$(BIN)/python benchmarks/speed.py
