PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
EXAMPLE := examples/synthetic
MODEL := openai/whisper-base

.PHONY: install demo test test-slow lint docs packaging gpu-check lock

install: $(INSTALLED)

# Only the weights file of resemblyzer is read, so its stale dependencies stay out.
$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[models,explore,cluster,dev]"
	$(BIN)/pip install --quiet --no-deps resemblyzer==0.1.4
	touch $@

demo: $(INSTALLED)
	@echo "== Auditing Whisper on a synthetic corpus. Its squeaky voices were made to be hard."
	@$(BIN)/fairhear audit $(EXAMPLE)/synthetic.csv --model $(MODEL) --out out/demo-audit
	@echo; echo "== Fixing it for the worst cohort, and testing that on other speakers."
	@$(BIN)/fairhear fix $(EXAMPLE)/synthetic.csv --model $(MODEL) --test $(EXAMPLE)/test.csv --out out/demo-fix

test: lint
	$(PYTEST) -m "not slow"

test-slow: $(INSTALLED)
	$(PYTEST) -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python scripts/reference.py docs/reference.md

packaging: $(INSTALLED)
	PYTHON=$(BIN)/python scripts/check_install.sh

gpu-check: $(INSTALLED)
	$(BIN)/python benchmarks/gpu_check.py

# Resolves afresh. Without its build suffix, torch's pin suits the CPU and the GPU build alike.
lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/pip install --quiet torch==2.13.0 ".[models,explore,cluster,dev]"
	.venv-lock/bin/pip freeze --exclude fairhear | sed 's/+.*//' > requirements.lock
	rm -r .venv-lock
