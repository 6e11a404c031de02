PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OPTIMUM_BIN := .venv-optimum/bin
OPTIMUM_INSTALLED := .venv-optimum/installed
NODE_INSTALLED := node_modules/.package-lock.json
TYPED := build/typed/tabship
# Installing builds them into one file, which is what the tests run.
GATEWAY_SOURCES := $(wildcard web_template/gateway/*.js web_template/apps/chat/link.js web_template/apps/chat/persona.js)
TOOLS := $(CURDIR)/.venv/tools
export PATH := $(PATH):$(TOOLS)/bin

# pip compiles nothing, so Python must keep the bytecode of what it does import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-slow test-all test-js test-optimum demo bench bench-agent bench-apps bench-classifier bench-decision
.PHONY: bench-search bench-chat bench-held-steps bench-planner lint lint-python lint-js format chromium browsers action-linters
.PHONY: bench-engines bench-tagger bench-server bench-retrain constraints

# A worker takes whole files, so that their fixtures are built once, and in the order that tests/conftest.py gives.
PYTEST := -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 20 \
  -o tmp_path_retention_policy=failed
TWO_AT_A_TIME := --no-print-directory --jobs 2
# The second environment cannot import every test file, and need not.
OPTIMUM_TESTS = $(shell grep -rlE 'mark\.(optimum|transformers4)|NEEDS_OPTIMUM' tests --include 'test_*.py')

test:
	$(MAKE) $(TWO_AT_A_TIME) lint test-js chromium action-linters
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) -m "not (slow or hub or optimum)"

test-slow: browsers $(NODE_INSTALLED) test-optimum
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) -m "(slow or hub) and not optimum"

# Both of those in one run, which makes their exports and sites once.
test-all:
	$(MAKE) $(TWO_AT_A_TIME) lint test-js browsers action-linters $(OPTIMUM_INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) -m "not optimum"
	$(MAKE) --no-print-directory test-optimum

test-js: $(INSTALLED) $(NODE_INSTALLED)
	npm test --silent

# The route through Optimum, and whatever may differ on the transformers 4.57 that Optimum needs.
test-optimum: chromium $(OPTIMUM_INSTALLED) $(NODE_INSTALLED)
	OMP_NUM_THREADS=1 $(OPTIMUM_BIN)/python $(PYTEST) -m "optimum or transformers4" $(OPTIMUM_TESTS)

demo: chromium
	$(BIN)/tabship build demo:agent --out build/demo/site --precision fp16,int8 --title "A tool agent in a tab" --software-budget 8
	@echo "From this checkout, that is: $(BIN)/tabship serve build/demo/site"

bench: bench-engines bench-agent bench-chat bench-classifier bench-decision bench-search bench-tagger bench-server bench-retrain

bench-engines: chromium
	PYTHONPATH=examples $(BIN)/python benchmarks/engines.py

bench-agent: chromium
	PYTHONPATH=examples $(BIN)/python benchmarks/agent.py

bench-apps: $(INSTALLED)
	$(BIN)/python benchmarks/apps.py $(if $(APP),--app "$(APP)") $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-held-steps: chromium
	$(BIN)/python benchmarks/held_steps.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-planner: chromium
	$(BIN)/python benchmarks/planner.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-server: $(INSTALLED)
	$(BIN)/python benchmarks/server.py

bench-retrain: $(INSTALLED)
	$(BIN)/python benchmarks/retrain.py

bench-search: chromium
	$(BIN)/python benchmarks/search.py

bench-chat: chromium $(OPTIMUM_INSTALLED)
	$(OPTIMUM_BIN)/python benchmarks/chat.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-classifier: chromium $(OPTIMUM_INSTALLED)
	$(OPTIMUM_BIN)/python benchmarks/classifier.py

bench-tagger: chromium $(OPTIMUM_INSTALLED) $(NODE_INSTALLED)
	$(OPTIMUM_BIN)/python benchmarks/tagger.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")

bench-decision: chromium
	$(BIN)/python benchmarks/decision.py $(if $(CHECKPOINT),--checkpoint "$(CHECKPOINT)")
	$(if $(CHECKPOINT),,$(BIN)/python benchmarks/decision.py --checkpoint demo:decision --work build/bench-demo \
	  --only trace,trace-int4,export,calibrate,fidelity)

lint: lint-python lint-js

# mypy and import-linter know nothing of setuptools' package-dir, so they read the package through a folder of links.
lint-python: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TYPED) && mkdir -p $(TYPED)
	cd $(TYPED) && ln -s ../../../tabship/* ../../../exporter ../../../parity ../../../bundles .
	cd build/typed && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo
	MYPYPATH=build/typed $(BIN)/mypy $(TYPED) benchmarks examples setup.py

# Installing builds the libraries and declarations that the types need.
lint-js: $(INSTALLED) $(NODE_INSTALLED)
	npm run --silent lint
	npm run --silent types

format: $(INSTALLED) $(NODE_INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	npm run --silent format

chromium: $(INSTALLED)
	@action/browsers.sh $(BIN)/python chromium

browsers: $(INSTALLED)
	@action/browsers.sh $(BIN)/python chromium,firefox,webkit

# Neither linter is a Python or npm package of its makers. Without them, the tests that use them are skipped.
action-linters:
	@command -v actionlint >/dev/null || ! command -v micromamba >/dev/null \
	  || micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge actionlint shellcheck

$(INSTALLED): pyproject.toml setup.py constraints.txt package-lock.json $(GATEWAY_SOURCES)
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'tabship needs Python 3.11 or newer.')"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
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
