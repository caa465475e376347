PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
FOLDERS := agents configs envs evaluation training

.PHONY: types

# mypy cannot follow the folder mapping of pyproject.toml, so it reads a tree of links laid out like the wheel.
types:
	@tree=$$(mktemp -d) && mkdir $$tree/cluegym && ln -s "$(CURDIR)"/app/* $$tree/cluegym && \
	for folder in $(FOLDERS); do ln -s "$(CURDIR)/$$folder" $$tree/cluegym; done && \
	MYPYPATH=$$tree $(BIN)/mypy -p cluegym; status=$$?; rm -r $$tree; exit $$status
