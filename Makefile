PYTHON ?= python3
BIN := .venv/bin
EXTRAS := dev,parquet,browser,cluster,postgresql,opensearch,delta,alerts

# The tests start hundreds of processes, which must not each compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo test test-slow test-wordpress test-targets lint format mongod postgres mongo mongo-stop bench bench-age bench-pool bench-targets completeness clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s%s\n", $$1, $$2 }' Makefile

demo: .venv/.core ## Set up, and harvest a simulated news web into ./demo-data
	@PATH="$(CURDIR)/$(BIN):$$PATH" newscrawl demo --data demo-data
	@echo "(Run '. $(BIN)/activate' first, to have newscrawl on your PATH.)"

test: mongod postgres .venv/.dev ## Set up, and run the tests
	$(BIN)/pytest -q -n 3 --dist loadgroup -m 'not slow'

test-slow: mongod .venv/.dev ## Run the long tests: a Ray cluster, more kills and larger sites
	$(BIN)/pytest -q -n 3 --dist worksteal -m slow

test-wordpress: .venv/.dev ## Install WordPress (on Debian), and test two nights on it
	scripts/publishers.sh wordpress
	$(BIN)/pytest -q -n 2 tests/publishers/test_wordpress.py

test-targets: postgres .venv/.dev ## Install OpenSearch and an S3 server, and test every target
	scripts/targets.sh others
	NEWSCRAWL_TEST_TARGETS=postgresql,delta,opensearch,s3 $(BIN)/pytest -q --timeout 900 tests/delivery/test_targets.py

lint: .venv/.dev ## Check the code with ruff, strict mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev ## Format the code
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format .

mongod:
	@scripts/mongo.sh install

postgres:
	@scripts/targets.sh postgresql

mongo: ## Install a local mongod, and start it on loopback
	scripts/mongo.sh start

mongo-stop: ## Stop it
	scripts/mongo.sh stop

bench: .venv/.bench ## Measure a harvest beside Scrapy; needs CORPUS=folder of saved pages
	@test -n "$(CORPUS)" || { echo "Give a folder of saved pages: make bench CORPUS=DIR"; exit 2; }
	$(BIN)/python -m scripts.bench "$(CORPUS)"

bench-targets: postgres .venv/.dev ## Measure each target beside its client's own bulk load
	scripts/targets.sh others
	$(BIN)/python -m scripts.bench_targets

bench-age: .venv/.bench ## Measure the commands on 100,000 and a million articles (7 GB in ./bench-age)
	$(BIN)/python -m scripts.bench_age bench-age

bench-pool: .venv/.core ## Measure a pool of 30 million URLs (an hour, 4 GB of disk)
	$(BIN)/python -m scripts.bench_pool

completeness: mongod .venv/.dev ## Install real publishing systems (on Debian), and run every scenario
	PYTHON=$(PYTHON) scripts/publishers.sh
	$(BIN)/python -m scripts.completeness

clean: ## Remove the environment, the caches and the demo's data
	rm -rf .venv demo-data .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "newscrawl needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[$(EXTRAS)]'
	@touch $@ .venv/.core

.venv/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[bench]'
	@touch $@ .venv/.core
