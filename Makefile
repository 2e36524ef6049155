PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv

.PHONY: demo test lint

# The plain install, on a synthetic sample.
demo: $(DEMO)/.installed
	$(DEMO)/bin/python scripts/make_sample.py build/sample.wav
	$(DEMO)/bin/bhava predict build/sample.wav

# Tests on real recordings run when BHAVA_TEST_DATA names their folder. ARGS go to pytest.
test: $(DEV)/.installed
	PATH="$(CURDIR)/$(DEV)/bin:$$PATH" $(DEV)/bin/python -m pytest $(ARGS)

lint: $(DEV)/.installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

$(DEMO)/.installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(DEV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python -m pip install --quiet --disable-pip-version-check torch==2.13.0
	$(DEV)/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
