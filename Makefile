BIN = .venv/bin
FRONTEND = widgets/frontend

.PHONY: setup test lint frontend frontend-check notebooks codes benchmark

setup:
	python3 -m venv .venv && $(BIN)/pip install -q -e '.[dev]'

test:
	$(BIN)/pytest -q -n auto

lint:
	$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy && $(BIN)/lint-imports

$(FRONTEND)/node_modules: $(FRONTEND)/package-lock.json
	cd $(FRONTEND) && npm ci && touch node_modules

frontend: $(FRONTEND)/node_modules
	$(BIN)/python scripts/message_types.py
	cd $(FRONTEND) && npm run -s format && npm run -s build

frontend-check: $(FRONTEND)/node_modules
	cd $(FRONTEND) && npm run -s check

notebooks:
	$(BIN)/python scripts/course_pictures.py
	$(BIN)/python scripts/refresh_notebooks.py

codes:
	$(BIN)/python scripts/code_pages.py

benchmark:
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/execution.py
	$(BIN)/python -m benchmarks.clicks
	$(BIN)/python -m benchmarks.views
