# make run    install into .venv and run the project; ARGS="--vars.dataset wnut17" sets variables
# make test   install with every extra, then lint, check types and test

PYTHON ?= python3
ARGS ?=
BIN := .venv/bin
# As constraints, the pins install only what the chosen extras need.
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint requirements.txt
REQUIREMENTS := requirements.txt setup.cfg pyproject.toml

.PHONY: run test

run: .venv/installed-run
	$(BIN)/python -m spacy project run all . $(ARGS)

test: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m pytest

.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one, as in: make run PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/installed-run: .venv/created $(REQUIREMENTS)
	$(INSTALL) --editable . setuptools
	@touch $@

.venv/installed-test: .venv/created $(REQUIREMENTS)
	$(INSTALL) --editable ".[dev,transformers,ray]" setuptools
	@touch $@ .venv/installed-run
