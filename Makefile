PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
LAB := $(VENV)/lab-installed

.PHONY: demo test faults lint docs setup setup-lab benchmark models lock clean

demo: setup
	@$(BIN)/tamiz demo $(ARGS)

# Many tests mostly wait, so four run at once. Idle threads of OpenMP would spin against them.
test: $(LAB)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

# The fault suite in its long form.
faults: setup
	TAMIZ_TEST_KILLS=20 $(BIN)/pytest --capture no tests/stream/test_faults.py

lint: $(LAB)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The settings' page, the events' tables and their JSON Schemas.
docs: setup
	$(BIN)/python docs/generate.py

benchmark: $(LAB)
	$(BIN)/python benchmarks/run.py --corpora $(or $(CORPORA),corpora) $(ARGS)

models: $(LAB)
	$(BIN)/tamiz models build --corpora $(or $(CORPORA),corpora) --output models

setup: $(INSTALLED)

setup-lab: $(LAB)

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "tamiz needs Python 3.11 or later. Name one: make PYTHON=python3.12 demo"; exit 1; }
	$(PYTHON) -m venv $(VENV)
	@echo "Installing the pinned libraries; this takes a minute or two, once."
	$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	@echo "Compiling the scoring code for this machine."
	@$(BIN)/python -c 'from tamiz import Detector; Detector.load().warm_up()'
	@touch $@

$(LAB): $(INSTALLED) requirements-lab.txt
	$(BIN)/pip install --quiet --constraint requirements.lock --requirement requirements-lab.txt click
	@touch $@

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header \
		--no-annotate --output-file requirements.lock

# Compiled kernels and build leftovers.
clean:
	find streams -name __pycache__ -prune -exec rm -r {} +
	rm -rf build dist *.egg-info
