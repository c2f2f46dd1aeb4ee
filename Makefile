PYTHON ?= python3
VENV ?= .venv
REQUIREMENTS ?= requirements/dev.lock
TESTS ?= test
# More than there are cores, because the live tests mostly wait.
WORKERS ?= 5
# A command that stands in for `pip install`, such as `uv pip install`.
INSTALL ?=
BIN := $(VENV)/bin
LOCK := uv pip compile --quiet --generate-hashes --no-header --no-annotate

# Keeps a sourced ROS out of the environment's own.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH
# Packages are installed without bytecode. If it were never kept, each node would compile NumPy and rclpy anew.
unexport PYTHONDONTWRITEBYTECODE
# Read by tools/demo.py, so that no shell ever parses the paths.
export RECORDING MODEL

.PHONY: demo test lint env bench papers lock

demo: env
	@$(BIN)/python -m tools.demo

test: env
	$(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder $(TESTS)

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks $(PARTS)

papers: env
	$(BIN)/python -m benchmarks searches discretizers presets

env: $(VENV)/.ready

$(VENV)/.ready: $(REQUIREMENTS) setup.py tools/make_env.py $(wildcard tools/messages/*/msg/*)
	@$(PYTHON) tools/make_env.py $(VENV) $(REQUIREMENTS) $(INSTALL)
	@touch $@

$(VENV)/.peers: requirements/bench.lock requirements/bench-torch.txt $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --require-hashes -r $<
	$(BIN)/python -m pip install --quiet -r requirements/bench-torch.txt
	@touch $@

lock:
	$(LOCK) --universal --python-version 3.10 requirements/bench.in -o requirements/bench.lock
	$(LOCK) --universal --python-version 3.10 requirements/dev.in -c requirements/bench.lock -o requirements/dev.lock
	$(LOCK) --python-version 3.11 requirements/jazzy.in -o requirements/jazzy.lock
	$(LOCK) --python-version 3.10 requirements/oldest.in -o requirements/oldest.lock
	$(LOCK) --python-version 3.14 requirements/newest.in -o requirements/newest.lock
	$(LOCK) --universal --python-version 3.10 requirements/uv.in -o requirements/uv.lock
