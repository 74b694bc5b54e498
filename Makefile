PROFILE ?= quick
PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lint pytest setup reference lock

book: setup
	$(BIN)/hacklens run --all --profile $(PROFILE)
	$(BIN)/hacklens book build --profile $(PROFILE)

test: setup
	$(MAKE) --jobs 2 lint pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

pytest: setup
	$(BIN)/pytest -n 2 --dist worksteal

setup: .venv/.installed

.venv/.installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	@# Bytecode on every core, where pip would use one. Packages' own tests are never imported.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/|transformers/models' .venv/lib src || true
	touch $@

# Regenerates data/reference and the README's headline figures, then builds the full site.
reference: setup
	$(BIN)/hacklens run --all --profile full
	$(BIN)/hacklens book publish
	$(MAKE) book PROFILE=full

# Pins what .venv holds. Build tags such as +cpu are dropped, so that any build of torch serves.
lock:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip --exclude triton \
		| grep -Ev '^(nvidia|cuda)[-_]' | sed -e 's/+.*//' \
		-e "/^box2d/s/$$/; platform_machine != 'aarch64'/" > requirements.lock
