PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
IS_NEW_PYTHON := import sys; sys.exit(sys.version_info < (3, 15))

.PHONY: demo test lint install benchmark docs lock

demo: $(INSTALLED)
	$(BIN)/tiewise demo --overwrite

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks $(WORKLOADS)

# The reference pages that are generated from declarations.
docs: $(INSTALLED)
	$(BIN)/python -m docs.reference

lock: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.15 --upgrade \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c '$(IS_NEW_PYTHON)' || { echo "tiewise needs Python 3.15 or later: make PYTHON=python3.15"; exit 2; }
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version 2>&1 | grep -qE 'version "(2[5-9]|[3-9][0-9])' \
		|| { echo "tiewise needs Java 25 or later. Install it, or set JAVA_HOME to its folder."; exit 2; }
	$(BIN)/python -c '$(IS_NEW_PYTHON)' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q lib
	-$(BIN)/tiewise prepare
	touch $@

-include cluster/cluster.mk
