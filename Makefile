# Every target builds the environment first. They need only Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The tests run in parallel, so each gets one thread.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: lab demo app test lint export outputs docs benchmarks

# A student's copy, which git ignores. Lessons that are there already are kept.
lab: $(READY)
	$(BIN)/dppca-lit lab

# NHANES is public, so its release is simply replaced. The noise is fresh each time.
demo: $(READY)
	$(BIN)/dppca-lit fit dppca_lit/data/tables/nhanes.csv --k 3 --epsilon 1 --delta 1e-5 \
		--standardize --groups sex --labels female male --out demo/nhanes --force
	$(BIN)/dppca-lit plot demo/nhanes --out demo --kind overview scree loading score variable biplot

app: $(READY)
	$(BIN)/dppca-lit app

test: lint
	$(ONE_THREAD) $(BIN)/python -m tools.book.check
	$(ONE_THREAD) $(BIN)/pytest -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

export: $(READY)
	$(BIN)/ruff format --quiet
	$(BIN)/python -m tools.book.arrange
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export
	$(BIN)/python -m tools.readme
	$(BIN)/python -m tools.api

outputs: export
	$(BIN)/python -m tools.book.outputs

docs: $(READY)
	$(BIN)/python -m tools.site

benchmarks: $(READY)
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.tables
	$(BIN)/python -m benchmarks.audits
	$(BIN)/python -m benchmarks.checks
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.pictures
	$(BIN)/python -m benchmarks.tuning

$(READY): settings.ini constraints.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt \
		--editable ".[course,dask,dev,excel,minibatch,parquet,stats]"
	touch $@
