PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test soak peers lint models docs

demo: $(VENV)/.agent
	$(BIN)/agent replay

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

soak: $(VENV)/.dev peers
	NO_SKIPS=1 $(BIN)/pytest -n 2 -rP --show-capture=stdout tests/test_soak.py tests/test_unattended.py \
	  --faults 10000 --kills 200 --days 30

peers:
	npm ci --prefix tests/peers --ignore-scripts --no-audit --no-fund

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

models: $(VENV)/.dev
	$(BIN)/python -m models.pretrained

docs: $(VENV)/.agent
	$(BIN)/python docs/reference.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.agent: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[train,dev]'
	touch $@ $(VENV)/.agent
