PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PACKAGES := codegen generated handwritten lexicons profiles runner

.PHONY: install demo test lint generate pin observations bench mutants lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	@# Editors and type checkers cannot follow the package mapping in pyproject.toml.
	for package in $(PACKAGES); do ln -sfn ../$$package atcontract/$$package; done
	touch $@

demo: $(INSTALLED)
	$(BIN)/atcontract check --local --mode mutate

test: $(INSTALLED)
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(INSTALLED)
	$(BIN)/atcontract generate --lexicons lexicons --out generated --package atcontract.generated
	$(BIN)/atcontract self-check --print checks > docs/checks.md
	$(BIN)/atcontract self-check --print schema > docs/report.schema.json

pin: $(INSTALLED)
	$(BIN)/python -m atcontract.pin "$(VERSION)"

observations: $(INSTALLED)
	$(BIN)/python -m atcontract.record_reference

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(PARTS)

mutants: $(INSTALLED)
	$(BIN)/python -m benchmarks.mutants $(OPTIONS)

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o constraints.txt
