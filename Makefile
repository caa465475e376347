PYTHON ?= python3
VENV := .venv
PEERS := .venv-peers
BIN := $(VENV)/bin
FOLDERS := agents configs envs evaluation training
LINKS := $(addprefix .links/cluegym/,$(FOLDERS) $(filter-out __pycache__,$(notdir $(wildcard app/*))))
DEMO_RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test lint types links bench results

demo: links $(VENV)/.installed
	$(BIN)/cluegym train codebreaker-medium --out $(DEMO_RUN)
	$(BIN)/cluegym tournament Davinci-v0 --games 1000 --agent consistent --agent greedy --agent expert --agent trained

test: links lint types
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -rs

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: links $(VENV)/.installed-dev
	$(BIN)/mypy

# Editors and mypy cannot follow the folder mapping of pyproject.toml, so they read links laid out like the wheel.
links: $(LINKS)
	@find -L .links/cluegym -maxdepth 1 -type l -exec rm {} +

$(LINKS):
	@mkdir -p $(@D) && ln -s ../../$(or $(filter $(@F),$(FOLDERS)),app/$(@F)) $@

bench: $(VENV)/.installed $(PEERS)/.installed
	$(BIN)/python benchmarks/speed.py $(PEERS)/bin/python
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/solver.py

results: $(VENV)/.installed
	$(BIN)/python benchmarks/results.py

$(VENV)/bin/pip $(PEERS)/bin/pip:
	$(PYTHON) -m venv $(@:/bin/pip=)

$(VENV)/.installed: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,ray]"
	touch $@ $(VENV)/.installed

$(PEERS)/.installed: benchmarks/requirements.txt | $(PEERS)/bin/pip
	$(PEERS)/bin/pip install --quiet -r $<
	touch $@
