PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
RECIPES ?= .venv/recipes

.PHONY: demo lint quick test test-oldest drill bench recipes

demo: .venv/installed
	$(BIN)/knightshift solve data/classic-10k -o runs/demo --config configs/demo.toml --overwrite

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Before each commit. Compiled code is kept between runs, so only an edit to solver/ compiles again.
quick: lint
	KNIGHTSHIFT_CACHE="$${KNIGHTSHIFT_CACHE:-$(abspath .venv/cache)}" \
		$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

# The executor, cluster, S3 and lake tests, on the oldest version of each dependency that is allowed.
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest tests/pipeline/execution tests/pipeline/store \
		tests/pipeline/inputs/test_delta.py tests/pipeline/inputs/test_iceberg.py

# Needs root and SeaweedFS. All of it runs in namespaces that end with it: see docs/cluster.md.
drill: .venv/installed-for-tests
	unshare --net --pid --mount-proc --kill-child $(BIN)/pytest -v --durations=0 tests/drill/faults.py

bench: .venv/installed-for-tests
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ONLY)

recipes: $(RECIPES)/installed
	PATH="$(abspath $(RECIPES))/bin:$$PATH" recipes/run.sh

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q pipeline solver
	touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	$(BIN)/python -m compileall -q pipeline solver
	touch $@ .venv/installed

$(OLDEST)/installed: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --compile-bytecode \
		--resolution lowest-direct --requirements pyproject.toml --extra iceberg
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --editable . \
		flask flask-cors hypothesis 'moto[s3]' pytest sqlalchemy
	touch $@

$(RECIPES)/installed: | $(BIN)/pip
	$(PYTHON) -m venv $(RECIPES)
	$(RECIPES)/bin/pip install --quiet --editable . trl 'lm-eval[hf]'
	touch $@
