# Each target sets up .venv by itself. Extra arguments: make run ARGS="--data adult"
PYTHON ?= python3
CLUSTER ?= cluster.yaml
BIN := .venv/bin
READY := .venv/.ready
FILES := dist/cluster
BIOME := npx --yes @biomejs/biome@2.6.9

.PHONY: run test test-cluster test-slow lint bench gpu-check cluster-files

run: $(READY)
	$(BIN)/python -m platform.sweep --space cicfm_pareto $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 --dist loadgroup -m "not slow and not several_nodes" $(ARGS)

test-cluster: $(READY)
	$(BIN)/python -m pytest -n 2 -m several_nodes $(ARGS)

test-slow: $(READY)
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIOME) ci --error-on-warnings
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

# On a machine with a CUDA card: the tests that need one, and then a table of benchmarks.
gpu-check: $(READY)
	$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'torch sees no CUDA card')"
	$(BIN)/python -m pytest -q -n 4 -m "not slow" -k cuda tests/devices tests/methods
	$(BIN)/python -m benchmarks gpu

# What `ray up` sends to every node, with the authority for TLS. Once cluster.yaml has your address, also its group,
# image and role in AWS.
cluster-files: $(READY)
	rm -f $(FILES)/*.whl $(FILES)/token
	$(BIN)/python -m hatchling build -t wheel -d $(FILES)
	cp constraints.txt cluster/node.sh cluster/hide_system_cuda.sh cluster/tls.py $(FILES)/
	$(BIN)/python cluster/tls.py authority $(FILES)
	$(BIN)/python -m cluster.prepare $(CLUSTER)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $$(grep '^torch==' constraints.txt)
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@
