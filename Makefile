PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint lint-browser su2 pins

run: .venv/installed ## Start the server; ARGS="--port 8080" passes options on
	$(BIN)/optserver serve $(ARGS)

test: lint .tools/lowest/installed ## Set up all that the tests need, then run every check
	-sh scripts/install-test-programs.sh
	-$(MAKE) su2
	@$(BIN)/python -m compileall -q optserver workers  # the tests start it hundreds of times
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev lint-browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-browser: frontend/node_modules/installed ## Lint and type-check the browser code; `npm run format` in frontend/ formats it
	cd frontend && npm run --silent lint

su2: .venv/installed ## Install SU2 from conda-forge, for examples/two_point
	$(BIN)/python -m optserver_examples.two_point.install_su2 .tools/su2

pins: .venv/installed-dev ## Pin again after changing the dependencies in pyproject.toml
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv || (rm -rf .venv; false)

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing optserver and its libraries in .venv"
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	@touch $@

frontend/node_modules/installed: frontend/package-lock.json
	@command -v npm >/dev/null || sh scripts/install-test-programs.sh
	cd frontend && npm ci --no-audit --no-fund
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@

# The lowest versions that pyproject.toml allows, on which tests/test_lowest_versions.py runs the product.
.tools/lowest/installed: pyproject.toml | .venv/installed-dev
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install -q --python $(@D) --compile-bytecode --only-binary :all: --resolution lowest-direct \
		--requirements pyproject.toml --extra celery --extra postgres --extra mpi
	$(BIN)/uv pip install -q --python $(@D) --no-deps --editable . mpich
	@touch $@
