# Each target sets up .venv by itself. Extra arguments: make run ARGS="--data adult"
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test test-slow lint bench cluster-files

run: $(READY)
	$(BIN)/python -m platform.sweep --space cicfm_pareto $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 --dist loadgroup -m "not slow" $(ARGS)

test-slow: $(READY)
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

# What `ray up` sends to every node. The token stays the same, so a running cluster can be updated.
cluster-files: $(READY)
	mkdir -p dist/cluster && chmod 700 dist/cluster && rm -f dist/cluster/*.whl
	$(BIN)/python -m hatchling build -t wheel -d dist/cluster
	cp constraints.txt cluster/node.sh dist/cluster/
	test -s dist/cluster/token || $(BIN)/python -c "import secrets; print(secrets.token_hex(32))" >dist/cluster/token

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $$(grep '^torch==' constraints.txt)
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@
