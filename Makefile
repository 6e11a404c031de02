PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OPTIMUM_BIN := .venv-optimum/bin
OPTIMUM_INSTALLED := .venv-optimum/installed
NODE_INSTALLED := node_modules/.package-lock.json
TYPED := build/typed/tabship
TOOLS := $(CURDIR)/.venv/tools
export PATH := $(PATH):$(TOOLS)/bin

.PHONY: test test-slow test-optimum demo bench bench-agent bench-apps bench-classifier bench-decision bench-search
.PHONY: bench-chat bench-held-steps bench-planner lint format chromium action-linters constraints

# A worker takes whole files, so that their fixtures are built once.
PYTEST := -m pytest --numprocesses 2 --dist loadfile --durations 20
EXPORT_TESTS := $(patsubst %,tests/unit/test_%.py,export agent_export chat classifier embedder)

test: lint chromium action-linters
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) -m "not (slow or hub or optimum)"

test-slow: chromium $(NODE_INSTALLED) test-optimum
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) -m "(slow or hub) and not optimum"

# The route through Optimum, and the core's exports once more on the transformers 4.57 that Optimum needs.
test-optimum: chromium $(OPTIMUM_INSTALLED)
	OMP_NUM_THREADS=1 $(OPTIMUM_BIN)/python $(PYTEST) -m "optimum or not hub" \
	  tests/end_to_end/test_optimum.py tests/unit/test_optimum_folders.py tests/unit/test_transformers_versions.py $(EXPORT_TESTS) \
	  tests/unit/test_owner_libraries*.py
	OMP_NUM_THREADS=1 $(OPTIMUM_BIN)/python -m pytest -m optimum tests/end_to_end/test_manual_commands.py

demo: chromium
	$(BIN)/tabship build demo:agent --out build/demo/site --precision fp16,int8 --title "A tool agent in a tab" --software-budget 8
	@echo "From this checkout, that is: $(BIN)/tabship serve build/demo/site"

bench: bench-agent bench-chat bench-classifier bench-decision bench-search

bench-agent: chromium
	PYTHONPATH=examples $(BIN)/python benchmarks/agent.py

bench-apps: $(INSTALLED)
	$(BIN)/python benchmarks/apps.py $(if $(APP),--app "$(APP)") $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-held-steps: chromium
	$(BIN)/python benchmarks/held_steps.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-planner: chromium
	$(BIN)/python benchmarks/planner.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-search: chromium
	$(BIN)/python benchmarks/search.py

bench-chat: chromium $(OPTIMUM_INSTALLED)
	$(OPTIMUM_BIN)/python benchmarks/chat.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-classifier: chromium $(OPTIMUM_INSTALLED)
	$(OPTIMUM_BIN)/python benchmarks/classifier.py

bench-decision: chromium
	$(BIN)/python benchmarks/decision.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")
	$(if $(CHECKPOINT),,$(BIN)/python benchmarks/decision.py --checkpoint demo:decision --work build/bench-demo \
	  --only trace,trace-int4,export,calibrate,fidelity)

# mypy and import-linter know nothing of setuptools' package-dir, so they read the package through a folder of links.
lint: $(INSTALLED) $(NODE_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TYPED) && mkdir -p $(TYPED)
	cd $(TYPED) && ln -s ../../../tabship/* ../../../exporter ../../../parity ../../../bundles .
	cd build/typed && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo
	MYPYPATH=build/typed $(BIN)/mypy $(TYPED) benchmarks examples setup.py
	npm run --silent lint
	npm run --silent types

format: $(INSTALLED) $(NODE_INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	npm run --silent format

chromium: $(INSTALLED)
	@action/chromium.sh $(BIN)/python

# Neither linter is a Python or npm package of its makers. Without them, the tests that use them are skipped.
action-linters:
	@command -v actionlint >/dev/null || ! command -v micromamba >/dev/null \
	  || micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge actionlint shellcheck

$(INSTALLED): pyproject.toml setup.py constraints.txt package-lock.json
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'tabship needs Python 3.11 or newer.')"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The largest packages are hard links to the main environment's. pip keeps those that meet its constraints, and
# replacing one of them leaves the original as it is.
$(OPTIMUM_INSTALLED): $(INSTALLED) constraints-optimum.txt
	rm -rf .venv-optimum && $(BIN)/python -m venv .venv-optimum
	cd .venv/lib/python3*/site-packages && cp -Rl torch* functorch sympy* networkx* numpy* onnxruntime* playwright* \
	  "$(CURDIR)"/.venv-optimum/lib/python3*/site-packages
	$(OPTIMUM_BIN)/pip install --quiet --no-compile --constraint constraints-optimum.txt --editable ".[optimum]" \
	  pytest pytest-xdist peft "sentence-transformers<6"
	touch $@

$(NODE_INSTALLED): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
	$(OPTIMUM_BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints-optimum.txt
