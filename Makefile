PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

NO_KERNELS := files evaluation theory fairness labelling
KERNEL_TESTS := tests/*/ tests/test_arithmetic.py tests/test_contract.py tests/test_saving.py \
	$(NO_KERNELS:%=--ignore tests/%)
# These only call other models. scikit-learn's checks add no new kind of index.
ONLY_PYTHON := scikit_learn_checks or Voting or Stacking or SelfTraining or ActiveLearner \
	or Reweighing or GroupThresholds or Augmenter

.PHONY: demo test test-bounds lint bench

demo: $(VENV)/installed
	$(BIN)/workings compare sample:penguins --target species --save penguins.model
	$(BIN)/workings predict penguins.model sample:penguins --probabilities | head -n 4

test: $(VENV)/installed-test
	$(BIN)/pytest -q -n auto

# Kernels do not check their indices. This runs the tests that reach them with the checks on.
test-bounds: $(VENV)/installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto $(KERNEL_TESTS) -k "not ($(ONLY_PYTHON))"

lint: $(VENV)/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
