# make run           install into .venv and run the project; ARGS="--vars.dataset wnut17" sets variables
# make test          install with every extra, then lint, check types and test
# make test-lowest   test in .venv-lowest, with the lowest versions that setup.cfg allows;
#                    KEEP=torch leaves a library at its version in requirements.txt

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := Scripts
else
PYTHON ?= python3
BIN := bin
endif
ARGS ?=
KEEP ?=
INSTALL := -m pip install --disable-pip-version-check
EXTRAS := --editable ".[dev,transformers,redact,ray]" setuptools
REQUIREMENTS := requirements.txt setup.cfg pyproject.toml
# A file's tests stay in one process, to share its fixtures. Each process keeps to one thread.
PYTEST := -m pytest --numprocesses logical --maxprocesses 6 --dist loadfile --no-loadscope-reorder
pytest test-lowest: export OMP_NUM_THREADS = 1
pytest test-lowest: export OPENBLAS_NUM_THREADS = 1

.PHONY: run test lint pytest test-lowest
.PRECIOUS: %/created

run: .venv/installed-run
	.venv/$(BIN)/python -m spacy project run all . $(ARGS)

test: .venv/installed-test
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv/installed-test
	.venv/$(BIN)/ruff check
	.venv/$(BIN)/ruff format --check
	.venv/$(BIN)/mypy

pytest: .venv/installed-test
	.venv/$(BIN)/python $(PYTEST)

# transformers admits only the tokenizers of its own time.
test-lowest: .venv-lowest/created
	.venv-lowest/$(BIN)/python scripts/lowest.py tokenizers $(KEEP) > .venv-lowest/constraints.txt
	.venv-lowest/$(BIN)/python $(INSTALL) --constraint .venv-lowest/constraints.txt $(EXTRAS)
	.venv-lowest/$(BIN)/python $(PYTEST)

%/created:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14) and "Python 3.11, 3.12 or 3.13 is needed. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $*
	@touch $@

# As constraints, the pins install only what the chosen extras need.
.venv/installed-run: .venv/created $(REQUIREMENTS)
	.venv/$(BIN)/python $(INSTALL) --constraint requirements.txt --editable . setuptools
	@touch $@

.venv/installed-test: .venv/created $(REQUIREMENTS)
	.venv/$(BIN)/python $(INSTALL) --constraint requirements.txt $(EXTRAS)
	@touch $@ .venv/installed-run
