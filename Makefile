# Each target sets up a virtual environment in $(VENV) on first use.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEPENDENCIES = $(shell $(PYTHON) -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"])')

.PHONY: demo test test-oldest test-real test-field wheels lint benchmark

demo: $(VENV)/.base
	$(BIN)/linkaudit sample_binaries/two-openmp/libapp.so --fail-on never

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto

# The first tier, with each dependency at the oldest version that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv $(VENV)/oldest
	$(VENV)/oldest/bin/pip install --quiet --editable '.[test]' $(subst >=,==,$(DEPENDENCIES:%='%'))
	$(VENV)/oldest/bin/pytest -q -n auto

# Every dependency must install without a compiler on RHEL 8 and on Alpine.
wheels:
	scratch=$$(mktemp -d) && trap 'rm -rf $$scratch' EXIT && for processor in x86_64 aarch64; do \
	  for systems in 'manylinux_2_28 manylinux2014' musllinux_1_2; do \
	    $(PYTHON) -m pip download --quiet --only-binary :all: --dest $$scratch \
	      $$(printf -- "--platform %s_$$processor " $$systems) $(DEPENDENCIES:%='%') || exit; \
	  done; \
	done

test-real: $(VENV)/.test
	$(BIN)/python -m tests.support.real
	$(BIN)/pytest -q -n auto -m real

test-field: $(VENV)/.test
	LINKAUDIT_FIELD=all $(BIN)/pytest -q -n auto -m real tests/field

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.test
	$(BIN)/python -m compileall -q auditor
	$(BIN)/python -m benchmarks.run

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
