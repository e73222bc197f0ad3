PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint pins

demo: .venv/installed
	$(BIN)/crosscurrent demo

test: .venv/installed-dev
	$(BIN)/pytest -q -m "not slow" -n 2 --dist loadfile

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Needs uv.
pins:
	uv pip compile -q pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements-dev.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install -q -c requirements-dev.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
